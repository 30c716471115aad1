#pragma once

#include <gnuradio/rff/dsp/interpolator.h>

namespace gr::rff
{

//! The paper's view of a burst: its preamble behind the Butterworth filter, and its SNR.
class PaperWindow
{
public:
    PaperWindow() = default;
    explicit PaperWindow(double sample_rate_hz);

    //! Sets the SNR of a burst whose start is known.
    void measure(Burst& burst);
    //! That burst's window, less a further offset, at zero phase and unit power.
    std::vector<Complex> preamble(double offset_hz);

private:
    Interpolator d_resampler;
    std::vector<Complex> d_ideal, d_filtered;
};

} // namespace gr::rff
