#include <gnuradio/rff/burst_detector.h>

#include "manual_tuning.h"
#include "spectrum_outlet.h"
#include "stream_end.h"

#include <gnuradio/io_signature.h>

#include <atomic>

namespace gr::rff
{
namespace
{

constexpr int batch_cells = 128;

class burst_detector_impl : public burst_detector
{
public:
    burst_detector_impl(SampleFormat format, const BandPlan& plan, double threshold_db)
        : block("burst_detector", io_signature::make(1, 1, bytes_per_sample(format)),
                io_signature::make(1, 1, sizeof(Activity))),
          d_plan(plan), d_cell_samples(plan.cell_samples),
          d_cell_bytes(plan.cell_bytes(format)), d_spectrum(*this, "out", plan),
          d_scanner(format, plan, threshold_db)
    {
        // The scheduler sizes the source's buffer from these. It has to span our delay,
        // or the channelizer, which waits for us, would stall the source.
        set_relative_rate(1, plan.cell_samples);
        set_output_multiple(batch_cells);
        set_tag_propagation_policy(TPP_DONT);
    }

    bool start() override
    {
        d_spectrum.reset();
        return true;
    }

    void set_center_hz(double center_hz) override { d_tuning.request(d_plan, center_hz); }
    void finish() override { d_finish_wanted = true; }

    void forecast(int, gr_vector_int& required) override
    {
        required[0] = source_done(*this) || d_finish_wanted ? 0 : 8 * d_cell_samples;
    }

    int general_work(int room, gr_vector_int& offered, gr_vector_const_void_star& inputs,
                     gr_vector_void_star& outputs) override
    {
        if (d_finished)
            return WORK_DONE;
        const int whole_cells = offered[0] / d_cell_samples;
        const int cells = std::min(whole_cells, room - d_scanner.delay_cells() - 1);
        const uint64_t first = nitems_read(0);
        get_tags_in_window(d_retunes, 0, 0, cells * d_cell_samples, d_rx_freq);
        d_tuning.add_to(d_retunes, first, first + cells * d_cell_samples,
                        first + offered[0]);
        auto retune = d_retunes.begin();

        d_decided.clear();
        for (int cell = 0; cell < cells; ++cell) {
            for (; retune != d_retunes.end() &&
                   retune->offset < first + (cell + 1) * d_cell_samples;
                 ++retune)
                if (pmt::is_real(retune->value) && pmt::to_double(retune->value) > 0)
                    d_scanner.retune(pmt::to_double(retune->value));
            d_scanner.scan(static_cast<const char*>(inputs[0]) + cell * d_cell_bytes,
                           d_decided);
            d_spectrum.after_cell(d_scanner);
        }
        d_finished =
            cells == whole_cells && (d_finish_wanted || is_all_input(*this, offered[0]));
        if (d_finished)
            d_scanner.finish(d_decided);

        std::copy(d_decided.begin(), d_decided.end(), static_cast<Activity*>(outputs[0]));
        consume_each(cells * d_cell_samples);
        return d_decided.size();
    }

private:
    const BandPlan d_plan;
    const int d_cell_samples, d_cell_bytes;
    const pmt::pmt_t d_rx_freq = pmt::mp("rx_freq");
    SpectrumOutlet d_spectrum;
    ManualTuning d_tuning;
    ActivityScanner d_scanner;
    std::vector<tag_t> d_retunes;
    std::vector<Activity> d_decided;
    std::atomic<bool> d_finish_wanted = false;
    bool d_finished = false;
};

} // namespace

burst_detector::sptr burst_detector::make(const std::string& sample_format,
                                          double sample_rate_hz, double center_hz,
                                          const std::vector<int>& channels,
                                          double threshold_db)
{
    return gnuradio::make_block_sptr<burst_detector_impl>(
        parse_format(sample_format), BandPlan(sample_rate_hz, center_hz, channels),
        threshold_db);
}

} // namespace gr::rff
