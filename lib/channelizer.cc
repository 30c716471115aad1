#include <gnuradio/rff/channelizer.h>

#include "burst_publisher.h"
#include "manual_tuning.h"
#include "stream_end.h"

#include <gnuradio/io_signature.h>

#include <thread>

namespace gr::rff
{
namespace
{

constexpr double live_step_s = BurstPublisher::live_step_s;
constexpr int buffered_cells = 128;

class channelizer_impl : public channelizer
{
public:
    channelizer_impl(SampleFormat format, const BandPlan& plan, bool live,
                     std::optional<double> threshold_db)
        : block("channelizer",
                io_signature::makev(1, 2, {bytes_per_sample(format), sizeof(Activity)}),
                io_signature::make(0, 0, 0)),
          d_plan(plan), d_sample_bytes(bytes_per_sample(format)), d_live(live),
          d_publisher(*this, format, plan, live)
    {
        if (threshold_db)
            d_publisher.detect(*threshold_db);
        // The scheduler gives the source a buffer of twice the history.
        d_lead = std::max(d_publisher.history(),
                          threshold_db ? buffered_cells * plan.cell_samples : 0);
        set_history(1 + d_lead);
    }

    bool start() override
    {
        d_publisher.start();
        return true;
    }

    //! A block that fails on the last messages must not leave the rest waiting either.
    bool stop() override
    {
        d_failed_block = d_publisher.failed_block();
        return true;
    }

    void set_center_hz(double center_hz) override { d_tuning.request(d_plan, center_hz); }
    void finish() override { d_finish_wanted = true; }
    std::string failed_block() const override { return d_failed_block; }

    void forecast(int, gr_vector_int& required) override
    {
        if (required.size() > 1) {
            required[0] = 0; // the detector has already seen the samples
            required[1] = d_lead + 1;
        } else {
            required[0] =
                source_done(*this) || d_finish_wanted ? 0 : d_lead + d_plan.cell_samples;
        }
    }

    int general_work(int, gr_vector_int& offered, gr_vector_const_void_star& inputs,
                     gr_vector_void_star&) override
    {
        const bool gated = inputs.size() > 1;
        const int available = offered[0] - d_lead;
        const bool all_input = d_finish_wanted || is_all_input(*this, offered[0]);
        if (d_live && !gated && !all_input && waited_for_more(available))
            return 0;
        // History applies to every input.
        const auto* activities =
            gated ? static_cast<const Activity*>(inputs[1]) + d_lead : nullptr;
        const char* samples =
            static_cast<const char*>(inputs[0]) + d_lead * d_sample_bytes;
        read_tags(available);
        if (d_live)
            d_publisher.follow_pc_clock(available);

        int cells = 0;
        for (; !gated || cells < offered[1] - d_lead; ++cells) {
            const int rest = available - cells * d_plan.cell_samples;
            const bool whole = rest >= d_plan.cell_samples;
            if (!whole && !all_input)
                break;
            const char* cell = samples + cells * d_plan.cell_samples * d_sample_bytes;
            const Activity activity =
                gated ? activities[cells] : Activity{0xffff, false, !whole, 0, {}, {}};
            const int count = std::min(rest, d_plan.cell_samples - activity.last);
            d_publisher.detects() ? d_publisher.scan(cell, count)
                                  : d_publisher.take(cell, count, activity);
            if (d_publisher.has_ended())
                return WORK_DONE;
        }
        consume(0, cells * d_plan.cell_samples);
        if (gated)
            consume(1, cells);
        return cells;
    }

private:
    //! A driver may deliver a packet every 20 us, and each would wake a thread that waits
    //! on it.
    bool waited_for_more(int available)
    {
        const double missing_s = live_step_s - available / d_plan.sample_rate_hz;
        d_has_waited = missing_s > live_step_s / 4 && !d_has_waited;
        if (d_has_waited)
            std::this_thread::sleep_for(std::chrono::duration<double>(missing_s));
        return d_has_waited;
    }

    void read_tags(int available)
    {
        const uint64_t end = nitems_read(0) + available;
        get_tags_in_range(d_tags, 0, d_marked, end);
        d_tuning.add_to(d_tags, d_marked, end, end);
        d_marked = end;
        for (const tag_t& tag : d_tags) {
            if (tag.key == d_rx_freq && pmt::is_real(tag.value) &&
                pmt::to_double(tag.value) > 0) {
                d_publisher.mark({tag.offset, {}, pmt::to_double(tag.value)});
            } else if (tag.key == d_rx_time && pmt::is_tuple(tag.value)) {
                const long double seconds = pmt::to_uint64(pmt::tuple_ref(tag.value, 0));
                d_publisher.mark({tag.offset,
                                  seconds + pmt::to_double(pmt::tuple_ref(tag.value, 1)),
                                  {}});
            }
        }
    }

    const BandPlan d_plan;
    const int d_sample_bytes;
    const bool d_live;
    const pmt::pmt_t d_rx_time = pmt::mp("rx_time"), d_rx_freq = pmt::mp("rx_freq");
    BurstPublisher d_publisher;
    int d_lead;
    ManualTuning d_tuning;
    std::string d_failed_block;
    std::vector<tag_t> d_tags;
    uint64_t d_marked = 0;
    std::atomic<bool> d_finish_wanted = false;
    bool d_has_waited = false;
};

} // namespace

channelizer::sptr channelizer::make(const std::string& sample_format,
                                    double sample_rate_hz, double center_hz, bool live,
                                    const std::vector<int>& channels)
{
    return gnuradio::make_block_sptr<channelizer_impl>(
        parse_format(sample_format), BandPlan(sample_rate_hz, center_hz, channels), live,
        std::nullopt);
}

channelizer::sptr channelizer::make_detecting(const std::string& sample_format,
                                              const BandPlan& plan, bool live,
                                              double threshold_db)
{
    return gnuradio::make_block_sptr<channelizer_impl>(parse_format(sample_format), plan,
                                                       live, threshold_db);
}

} // namespace gr::rff
