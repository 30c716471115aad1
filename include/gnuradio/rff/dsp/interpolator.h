#pragma once

#include <gnuradio/rff/dsp/burst.h>

#include <volk/volk_alloc.hh>

#include <functional>

namespace gr::rff
{

//! Reads samples at any instants through a real filter, given as a function of time.
class RFF_API Interpolator
{
public:
    Interpolator() = default;
    Interpolator(double sample_rate_hz, double half_span_s,
                 const std::function<double(double)>& kernel);

    //! The receive filter matched to one chip's half-sine pulse.
    static Interpolator matched(double sample_rate_hz);
    //! A Kaiser-windowed low-pass with unit gain.
    static Interpolator low_pass(double sample_rate_hz, double cutoff_hz,
                                 double half_span_s, double beta);
    //! Passes all that the slower rate holds, over 16 of its samples.
    static Interpolator resampler(double from_hz, double to_hz, double beta);

    //! Writes the values at indices first, first + step, ... Outside `samples` lie zeros.
    void read(const Samples& samples, double first, double step, int count,
              Complex* output) const;

private:
    int d_tap_count = 0;
    volk::vector<float> d_taps; // by phase; each tap twice, for I and Q
};

} // namespace gr::rff
