#pragma once

#include <gnuradio/rff/dsp/burst.h>

namespace gr::rff
{

//! Multiplies by exp(j 2 pi cycles_per_sample n), in place or not. VOLK's rotator
//! recurses on every sample and so is slower, and its phase wanders over a long frame.
RFF_API void mix(const Complex* input, int count, double cycles_per_sample,
                 Complex* output);

//! The burst's samples, shifted so that `cfo_hz` lies at 0 Hz.
Samples samples_at(const Burst& burst, double cfo_hz);

} // namespace gr::rff
