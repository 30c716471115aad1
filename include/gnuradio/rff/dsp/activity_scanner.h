#pragma once

#include <gnuradio/rff/dsp/band_plan.h>

#include <memory>

namespace gr::rff
{

//! Signal plus noise over noise: a power ratio of 1.5. A frame at Eb/N0 = 8 dB gives 2,
//! and noise alone reaches 1.5 less than once a second.
constexpr double default_threshold_db = 1.761;

/*! Finds the cells in which each channel may hold a frame.
 *
 * Short FFTs over a fifth of the samples give the power at each channel's centre and in
 * the gaps between channels. A centre is compared with what would be there without a
 * frame: its noise floor, its neighbours' sidelobes, and any wideband signal (Wi-Fi) that
 * also fills a gap. A 420 us moving average that is `threshold_db` above that opens the
 * channel with long margins, because a weak frame's ends are uncertain. So does one of
 * twice the length with 0.58 of that excess. One cell that is 9 dB over the threshold
 * opens it with short margins.
 */
class RFF_API ActivityScanner
{
public:
    ActivityScanner(SampleFormat format, const BandPlan& plan,
                    double threshold_db = default_threshold_db);
    ~ActivityScanner();

    //! Reads one cell. The margin before a burst delays results by `delay_cells()`,
    //! but all are given at once when a strong frame ends and leaves the band silent.
    void scan(const void* cell, std::vector<Activity>& decided);
    //! Decides the delayed cells and one more, for the samples short of a whole cell.
    void finish(std::vector<Activity>& decided);
    void retune(double center_hz);
    const BandPlan& plan() const;
    int delay_cells() const;
    //! Each bin's highest power since the last call, from the lowest frequency up.
    std::vector<float> take_spectrum();

private:
    struct State;
    std::unique_ptr<State> d_state;
};

} // namespace gr::rff
