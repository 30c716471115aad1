#pragma once

#include "line_fit.h"
#include <gnuradio/rff/dsp/interpolator.h>

namespace gr::rff
{

/*! Reads a frame's symbols one by one, following its phase and chip clock.
 *
 * Each symbol's chips are correlated with all 16 sequences. The winner is the one that
 * adds best to the recent symbols' correlations: as good as coherent detection while the
 * phase is steady, and as non-coherent detection where it is not.
 */
class Despreader
{
public:
    Despreader(const Interpolator& matched, const Burst& burst);

    //! Reads the next symbol, but tracks as though it were `known` if that is given.
    int next(int known = -1);
    int next_byte();

    //! Chip timing so far: the start's index, and indices per symbol.
    Line timing() const;
    //! How like each symbol its chips are when read two chips off: near 0 for a frame.
    float echo() const;
    //! The last symbol's correlation.
    Complex prompt() const { return d_prompt; }
    float level() const { return d_level_sum / d_symbol_count; }

private:
    const Interpolator& d_matched;
    const Samples& d_samples;
    const double d_start_index, d_chip_step;
    int d_symbol_count = 0;
    double d_drift_chips = 0;
    Complex d_prompt, d_reference;
    Complex d_turn = 1; // of the phase, per symbol
    float d_level_sum = 0;
    std::array<Complex, 2> d_echo_sums{};
    float d_power_sum = 0;
    LineFit d_timing;
};

//! From the burst's start to the samples' end.
inline int symbols_held(const Burst& burst)
{
    return (burst.samples.size - burst.start_index) / (symbol_s * burst.sample_rate_hz) +
           0.25;
}

} // namespace gr::rff
