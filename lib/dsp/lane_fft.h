#pragma once

#include "fft.h"

namespace gr::rff
{

//! For 256 to 4096 points, in powers of two, with AVX2 or AVX-512; otherwise empty. It
//! takes 0.8 of the time of FFTW's estimated plan, or half with AVX-512, which
//! distributions leave out of FFTW.
Fft::Plan lane_fft_plan(int size, Direction direction);

} // namespace gr::rff
