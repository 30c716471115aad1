#pragma once

#include "frame_fit.h"

namespace gr::rff
{

//! The terms from this one on are the ramp, and the power before and after the frame.
constexpr size_t first_power_term = 22;

/*! Sets a decoded frame's level, tilt and impairments. `fit` then holds its fit.
 *
 * Returns the settled carrier's offset in Hz. Squaring gives a mean that the turn-on and
 * an error in the modulation index move by up to 340 Hz, the more the shorter the frame.
 */
double measure_impairments(Burst& frame, FrameFit& fit);

} // namespace gr::rff
