#include "burst_publisher.h"

#include <gnuradio/rff/burst_handle.h>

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

} // namespace

BurstPublisher::BurstPublisher(gr::block& owner, SampleFormat format,
                               const BandPlan& plan, bool live)
    : d_owner(owner), d_format(format), d_plan(plan), d_live(live),
      d_status_cells(plan.cells(status_interval_s)), d_extractor(format, plan),
      d_outlet(owner, live ? frame_queue : burst_queue)
{
}

void BurstPublisher::detect(double threshold_db)
{
    d_scanner.emplace(d_format, d_plan, threshold_db);
    d_spectrum.emplace(d_owner, "spectrum", d_plan);
}

int BurstPublisher::history() const
{
    return d_plan.history() +
           (d_scanner ? d_scanner->delay_cells() * d_plan.cell_samples : 0);
}

void BurstPublisher::start()
{
    d_outlet.reset();
    if (d_spectrum)
        d_spectrum->reset();
}

void BurstPublisher::mark(const StreamMark& mark)
{
    d_marks.push_back(mark);
    if (d_scanner && mark.center_hz)
        d_retunes.push_back(mark);
}

void BurstPublisher::scan(const char* cell, int count)
{
    const uint64_t end_sample = d_samples + (d_undecided_cells + 1) * d_plan.cell_samples;
    d_decided.clear();
    if (count < d_plan.cell_samples) {
        d_scanner->finish(d_decided);
    } else {
        for (; !d_retunes.empty() && d_retunes.front().sample < end_sample;
             d_retunes.pop_front())
            d_scanner->retune(*d_retunes.front().center_hz);
        d_scanner->scan(cell, d_decided);
        d_spectrum->after_cell(*d_scanner);
    }
    ++d_undecided_cells;
    for (const Activity& activity : d_decided)
        if (!d_has_ended)
            take(cell - --d_undecided_cells * d_plan.cell_bytes(d_format),
                 activity.last ? count : d_plan.cell_samples, activity);
}

void BurstPublisher::take(const char* cell, int count, const Activity& activity)
{
    for (; !d_marks.empty() && d_marks.front().sample < d_samples + count;
         d_marks.pop_front()) {
        const auto& [sample, time_s, center_hz] = d_marks.front();
        d_has_rx_time |= time_s.has_value();
        d_extractor.mark(sample, time_s.value_or(d_extractor.time_s(sample)),
                         center_hz.value_or(d_extractor.center_hz()));
    }
    d_bursts.clear();
    if (activity.last)
        d_extractor.finish(cell, count, activity, d_bursts);
    else
        d_extractor.extract(cell, activity, d_bursts);
    d_samples += count;
    d_clipped_samples += activity.clipped ? count : 0;
    d_power_sum += activity.power;
    d_band_use.add(activity.probe);

    for (Burst& burst : d_bursts) {
        if (d_live && !d_outlet.has_room())
            ++d_shed_count;
        else if (detects())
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

std::string BurstPublisher::failed_block()
{
    try {
        while (d_has_ended && !d_outlet.readers_have_ended())
            boost::this_thread::sleep_for(boost::chrono::milliseconds(2));
        return d_has_ended ? d_outlet.failed_block() : "";
    } catch (const boost::thread_interrupted&) {
        return "";
    }
}

/*! Without rx_time, lost samples show only as a stream that falls behind the clock.
 *
 * The steady clock is used, since setting the date loses no sample. A lag that grows
 * by less than `most_clock_error` is the radio's crystal.
 */
void BurstPublisher::follow_pc_clock(int waiting)
{
    if (d_has_rx_time)
        return;
    const auto seconds = [](auto time) {
        return std::chrono::duration<long double>(time.time_since_epoch()).count();
    };
    const long double now_s = seconds(std::chrono::steady_clock::now());
    const double waiting_s =
        (waiting + d_undecided_cells * d_plan.cell_samples) / d_plan.sample_rate_hz;
    if (d_checked_s == 0)
        d_extractor.mark(d_samples, seconds(std::chrono::system_clock::now()) - waiting_s,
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

void BurstPublisher::publish_status()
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

} // namespace gr::rff
