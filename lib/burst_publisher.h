#pragma once

#include "band_use.h"
#include "spectrum_outlet.h"

#include <gnuradio/rff/dsp/channel_extractor.h>

#include <deque>

namespace gr::rff
{

//! The time or the tuning, or both, from a sample on.
struct StreamMark {
    uint64_t sample;
    std::optional<long double> time_s;
    std::optional<double> center_hz;
};

//! Turns cells into the bursts and statuses on a block's port "out".
class BurstPublisher
{
public:
    //! Live samples are taken in steps of this length; waking a thread costs up to 50 us.
    static constexpr double live_step_s = 0.4e-3;

    BurstPublisher(gr::block& owner, SampleFormat format, const BandPlan& plan,
                   bool live);

    //! Takes the burst detector's work on too, for scan(), and adds the port "spectrum".
    //! The only reader must then be the demodulator; see BurstHandle.
    void detect(double threshold_db);
    bool detects() const { return d_scanner.has_value(); }
    //! How many samples before those given must still be readable.
    int history() const;

    void start();
    //! Call in order, before the mark's cell.
    void mark(const StreamMark& mark);
    //! `count` is a whole cell, unless the activity is the last.
    void take(const char* cell, int count, const Activity& activity);
    //! Detects and takes. Less than a whole cell ends the stream.
    void scan(const char* cell, int count);
    //! For a live source without rx_time, before `waiting` new samples are given.
    void follow_pc_clock(int waiting);

    bool has_ended() const { return d_has_ended; }
    //! Waits for the readers to end, and returns the name of one that failed, or "".
    std::string failed_block();
    Outlet& outlet() { return d_outlet; }

private:
    void publish_status();

    gr::block& d_owner;
    const SampleFormat d_format;
    const BandPlan d_plan;
    const bool d_live;
    const int d_status_cells;
    ChannelExtractor d_extractor;
    Outlet d_outlet;
    BandUse d_band_use;
    std::deque<StreamMark> d_marks, d_retunes;
    std::vector<Burst> d_bursts;

    std::optional<ActivityScanner> d_scanner;
    std::optional<SpectrumOutlet> d_spectrum;
    std::vector<Activity> d_decided;
    int d_undecided_cells = 0;

    uint64_t d_samples = 0, d_clipped_samples = 0, d_shed_count = 0;
    bool d_has_rx_time = false, d_has_ended = false;
    int d_unreported_cells = 0;
    double d_power_sum = 0;
    long double d_usual_lag_s = 0, d_checked_s = 0;
};

} // namespace gr::rff
