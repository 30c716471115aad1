#pragma once

#include "fft.h"

namespace gr::rff
{

//! For 256 to 4096 points, in powers of two, on a CPU with AVX-512; otherwise empty.
//! Distributions build FFTW without it, and this takes half of FFTW's time.
Fft::Plan lane_fft_plan(int size, Direction direction);

} // namespace gr::rff
