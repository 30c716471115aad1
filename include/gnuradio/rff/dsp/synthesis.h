// The simulator's per-sample work.
#pragma once

#include <gnuradio/rff/dsp/phy.h>

namespace gr::rff
{

//! Circular Gaussian noise of power rms^2. One seed always gives the same noise.
RFF_API void gaussian_noise(uint64_t seed, float rms, size_t count, Complex* output);

//! output[n] = sum of taps[k] input[n + early_taps - k], with zeros outside the input.
RFF_API void convolve(const Complex* input, int count, const std::vector<Complex>& taps,
                      int early_taps, Complex* output);

constexpr int samples_per_knot = 8;
//! Multiplies by exp(j phase), interpolated between count / samples_per_knot + 1 knots.
RFF_API void turn_phase(Complex* samples, int count, const float* knots_rad);

} // namespace gr::rff
