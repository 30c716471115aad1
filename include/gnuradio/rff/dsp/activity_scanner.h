#pragma once

#include <gnuradio/rff/dsp/band_plan.h>

#include <memory>

namespace gr::rff
{

/*! Finds the cells in which each channel may hold a frame.
 *
 * Short FFTs over a fifth of the samples give the power at each channel's centre and in
 * the gaps between channels. A centre is compared with what would be there without a
 * frame: its noise floor, its neighbours' sidelobes, and any wideband signal (Wi-Fi) that
 * also fills a gap. One cell far above that opens the channel with short margins. A
 * moving average slightly above it opens the channel with long margins, because a weak
 * frame's ends are uncertain.
 */
class RFF_API ActivityScanner
{
public:
    ActivityScanner(SampleFormat format, const BandPlan& plan);
    ~ActivityScanner();

    //! Reads one cell. The margin before a burst delays results by `delay_cells()`.
    void scan(const void* cell, std::vector<Activity>& decided);
    //! Decides the delayed cells and one more, for the samples short of a whole cell.
    void finish(std::vector<Activity>& decided);
    void retune(double center_hz);
    int delay_cells() const;
    //! Each bin's highest power since the last call, from the lowest frequency up.
    std::vector<float> take_spectrum();

private:
    struct State;
    std::unique_ptr<State> d_state;
};

} // namespace gr::rff
