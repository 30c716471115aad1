#include <gnuradio/rff/channelizer.h>

#include "band_use.h"
#include "burst_handle.h"
#include "manual_tuning.h"
#include "stream_end.h"

#include <gnuradio/io_signature.h>
#include <gnuradio/rff/dsp/channel_extractor.h>
#include <gnuradio/rff/outlet.h>
#include <gnuradio/rff/pdu.h>

#include <boost/thread/thread.hpp>

#include <chrono>

namespace gr::rff
{
namespace
{

constexpr double status_interval_s = 0.5;
constexpr double most_lag_s = 0.25;
constexpr double most_clock_error = 100e-6; // of a radio against the PC

class channelizer_impl : public channelizer
{
public:
    channelizer_impl(SampleFormat format, const BandPlan& plan, bool live)
        : block("channelizer",
                io_signature::makev(1, 2, {bytes_per_sample(format), sizeof(Activity)}),
                io_signature::make(0, 0, 0)),
          d_plan(plan), d_sample_bytes(bytes_per_sample(format)), d_live(live),
          d_status_cells(plan.cells(status_interval_s)), d_extractor(format, plan),
          d_outlet(*this, live ? frame_queue : burst_queue)
    {
        // History also makes the scheduler give the source a buffer of several cells.
        set_history(1 + lead());
    }

    bool start() override
    {
        d_outlet.reset();
        return true;
    }

    //! A block that fails on the last messages must not leave the rest waiting either.
    bool stop() override
    {
        try {
            while (d_has_ended && !d_outlet.readers_have_ended())
                boost::this_thread::sleep_for(boost::chrono::milliseconds(2));
            d_failed_block = d_has_ended ? d_outlet.failed_block() : "";
        } catch (const boost::thread_interrupted&) {
        }
        return true;
    }

    void set_center_hz(double center_hz) override { d_tuning.request(d_plan, center_hz); }
    std::string failed_block() const override { return d_failed_block; }
    void publish_handles() override { d_publishes_handles = true; }

    void forecast(int, gr_vector_int& required) override
    {
        if (required.size() > 1) {
            required[0] = 0; // the detector has already seen the samples
            required[1] = lead() + 1;
        } else {
            required[0] = source_done(*this) ? 0 : lead() + d_plan.cell_samples;
        }
    }

    int general_work(int, gr_vector_int& offered, gr_vector_const_void_star& inputs,
                     gr_vector_void_star&) override
    {
        const bool gated = inputs.size() > 1;
        // History applies to every input.
        const auto* activities =
            gated ? static_cast<const Activity*>(inputs[1]) + lead() : nullptr;
        const int available = offered[0] - lead();
        const bool all_input = is_all_input(*this, offered[0]);
        const char* block = static_cast<const char*>(inputs[0]) +
                            (lead() - d_plan.overlap) * d_sample_bytes;
        get_tags_in_window(d_tags, 0, 0, available);
        d_tuning.add_to(d_tags, d_samples, d_samples + available, d_samples + available);
        d_next_tag = 0;
        if (d_live && !d_has_rx_time)
            follow_pc_clock(available);

        int cells = 0;
        for (; !gated || cells < offered[1] - lead(); ++cells) {
            const int rest = available - cells * d_plan.cell_samples;
            const bool whole = rest >= d_plan.cell_samples;
            if (!whole && !all_input)
                break;
            const Activity activity =
                gated ? activities[cells] : Activity{0xffff, false, !whole, 0, {}, {}};
            const int count = std::min(rest, d_plan.cell_samples - activity.last);
            advance(block + cells * d_plan.cell_samples * d_sample_bytes, count,
                    activity);
            if (d_has_ended)
                return WORK_DONE;
        }
        consume(0, cells * d_plan.cell_samples);
        if (gated)
            consume(1, cells);
        return cells;
    }

private:
    int lead() const { return 2 * d_plan.fft_size; }

    void advance(const char* block, int count, const Activity& activity)
    {
        read_tags(d_samples + count);
        d_bursts.clear();
        if (activity.last)
            d_extractor.finish(block, count, activity, d_bursts);
        else
            d_extractor.extract(block, activity, d_bursts);
        d_samples += count;
        d_clipped_samples += activity.clipped ? count : 0;
        d_power_sum += activity.power;
        d_band_use.add(activity.probe);

        for (Burst& burst : d_bursts) {
            if (d_live && !d_outlet.has_room())
                ++d_shed_count;
            else if (d_publishes_handles)
                d_outlet.publish(std::make_shared<BurstHandle>(std::move(burst)));
            else
                d_outlet.publish(to_pdu(burst));
        }
        const bool is_due =
            ++d_unreported_cells >= d_status_cells && (!d_live || d_outlet.has_room());
        d_has_ended = activity.last || (is_due && !d_outlet.failed_block().empty());
        if (is_due || d_has_ended)
            publish_status();
    }

    /*! Without rx_time, lost samples show only as a stream that falls behind the clock.
     *
     * The steady clock is used, since setting the date loses no sample. A lag that grows
     * by less than `most_clock_error` is the radio's crystal.
     */
    void follow_pc_clock(int available)
    {
        const auto seconds = [](auto time) {
            return std::chrono::duration<long double>(time.time_since_epoch()).count();
        };
        const long double now_s = seconds(std::chrono::steady_clock::now());
        const double waiting_s = available / d_plan.sample_rate_hz;
        if (d_checked_s == 0)
            d_extractor.mark(d_samples,
                             seconds(std::chrono::system_clock::now()) - waiting_s,
                             d_extractor.center_hz());
        const long double time_s = d_extractor.time_s(d_samples);
        const long double lag_s = now_s - waiting_s - time_s;
        const long double drift_s = most_clock_error * (now_s - d_checked_s);
        d_usual_lag_s = d_checked_s ? std::min(lag_s, d_usual_lag_s + drift_s) : lag_s;
        d_checked_s = now_s;
        if (lag_s - d_usual_lag_s > most_lag_s)
            d_extractor.mark(d_samples, time_s + lag_s - d_usual_lag_s,
                             d_extractor.center_hz());
    }

    void read_tags(uint64_t end_sample)
    {
        for (; d_next_tag < d_tags.size() && d_tags[d_next_tag].offset < end_sample;
             ++d_next_tag) {
            const uint64_t sample = d_tags[d_next_tag].offset;
            const pmt::pmt_t& value = d_tags[d_next_tag].value;
            const pmt::pmt_t& key = d_tags[d_next_tag].key;
            if (key == d_rx_freq && pmt::is_real(value) && pmt::to_double(value) > 0) {
                d_extractor.mark(sample, d_extractor.time_s(sample),
                                 pmt::to_double(value));
            } else if (key == d_rx_time && pmt::is_tuple(value)) {
                d_has_rx_time = true;
                const long double seconds = pmt::to_uint64(pmt::tuple_ref(value, 0));
                d_extractor.mark(sample,
                                 seconds + pmt::to_double(pmt::tuple_ref(value, 1)),
                                 d_extractor.center_hz());
            }
        }
    }

    void publish_status()
    {
        pmt::pmt_t meta = pmt::make_dict();
        const auto add = [&](const char* key, const pmt::pmt_t& value) {
            meta = pmt::dict_add(meta, pmt::mp(key), value);
        };
        add("event", pmt::mp("status"));
        add("counters", pmt::make_dict());
        add("time", pmt::from_double(d_extractor.time_s(d_samples)));
        add("time_estimated", pmt::from_bool(!d_has_rx_time));
        add("last", pmt::from_bool(d_has_ended));
        add("input_rate_hz", pmt::from_double(d_plan.sample_rate_hz));
        add("center_hz", pmt::from_double(d_extractor.center_hz()));
        add("level_dbfs",
            pmt::from_double(10 * std::log10(d_power_sum / d_unreported_cells + 1e-30)));
        add("band", d_band_use.take());
        Counters counters = d_extractor.counters();
        counters["samples"] = d_samples;
        counters["samples_clipped"] = d_clipped_samples;
        counters["bursts_shed"] = d_shed_count;
        d_outlet.publish(passed_on(meta, counters, true));
        d_unreported_cells = d_power_sum = 0;
    }

    const BandPlan d_plan;
    const int d_sample_bytes;
    const bool d_live;
    const int d_status_cells;
    const pmt::pmt_t d_rx_time = pmt::mp("rx_time"), d_rx_freq = pmt::mp("rx_freq");
    ChannelExtractor d_extractor;
    Outlet d_outlet;
    ManualTuning d_tuning;
    BandUse d_band_use;
    std::string d_failed_block;
    std::vector<tag_t> d_tags;
    size_t d_next_tag = 0;
    std::vector<Burst> d_bursts;
    uint64_t d_samples = 0, d_clipped_samples = 0, d_shed_count = 0;
    bool d_has_rx_time = false, d_has_ended = false, d_publishes_handles = false;
    int d_unreported_cells = 0;
    double d_power_sum = 0;
    long double d_usual_lag_s = 0, d_checked_s = 0;
};

} // namespace

channelizer::sptr channelizer::make(const std::string& sample_format,
                                    double sample_rate_hz, double center_hz, bool live,
                                    const std::vector<int>& channels)
{
    return gnuradio::make_block_sptr<channelizer_impl>(
        parse_format(sample_format), BandPlan(sample_rate_hz, center_hz, channels), live);
}

} // namespace gr::rff
