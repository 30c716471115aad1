#pragma once

#include <gnuradio/rff/dsp/band_plan.h>

namespace gr::rff
{

//! Converts input samples to floats with full scale 1. NaN and infinity become 0.
void load_samples(SampleFormat format, const void* input, int count, Complex* output);

//! The size of one count, or 0 for floats.
float quantum(SampleFormat format);

} // namespace gr::rff
