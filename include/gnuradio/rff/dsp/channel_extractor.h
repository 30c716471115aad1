#pragma once

#include <gnuradio/rff/dsp/band_plan.h>
#include <gnuradio/rff/dsp/burst.h>

namespace gr::rff
{

/*! Cuts the open channels out of a wideband stream by overlap-save filtering.
 *
 * The response is flat to 2.3 MHz from the channel's centre and zero from 3 MHz. A cell
 * with no open channel costs nothing. A channel that stays open is handed on in pieces
 * that overlap by the longest frame, so later stages keep no state between bursts.
 */
class RFF_API ChannelExtractor
{
public:
    ChannelExtractor(SampleFormat format, const BandPlan& plan);
    ~ChannelExtractor();

    //! The stream's earlier samples, up to the plan's `history()`, lie before `cell`.
    void extract(const void* cell, const Activity& activity, std::vector<Burst>& done);
    //! As extract(), for the stream's last `sample_count` samples: fewer than a cell.
    void finish(const void* rest, int sample_count, Activity activity,
                std::vector<Burst>& done);

    //! Declares the time and tuning from `sample` on; call in order, before its cell.
    //! No burst spans a jump in either.
    void mark(int64_t sample, long double time_s, double center_hz);
    //! The time of `sample` if nothing is lost after the latest mark.
    long double time_s(int64_t sample) const;
    double center_hz() const;
    const Counters& counters() const;

private:
    struct State;
    std::unique_ptr<State> d_state;
};

} // namespace gr::rff
