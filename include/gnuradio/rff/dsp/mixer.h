#pragma once

#include <gnuradio/rff/dsp/phy.h>

namespace gr::rff
{

//! Multiplies by exp(j 2 pi cycles_per_sample n), in place or not. VOLK's rotator
//! recurses on every sample and so is slower, and its phase wanders over a long frame.
RFF_API void mix(const Complex* input, int count, double cycles_per_sample,
                 Complex* output);

} // namespace gr::rff
