#pragma once

#include "row_patterns.h"
#include <gnuradio/rff/dsp/interpolator.h>

namespace gr::rff
{

/*! A least-squares fit of a decoded frame's samples to its chips.
 *
 * The frame is read in rows of 1 us: two chips, four samples. Each row is regressed on
 * the chips around it, on products of three adjoining chips, and on a constant. The
 * weights spell out the pulse that each of those drives, with every linear filter
 * included.
 */
class FrameFit
{
public:
    static constexpr double row_s = 1e-6;
    static constexpr int row_samples = 4;
    static constexpr int lead_rows = 32, tail_rows = 8;
    //! The last rows see the turn-off, and are not fitted.
    static constexpr int closing_rows = 8;
    static constexpr int pulse_length = 12;
    using Pulse = std::array<Complex, pulse_length>;

    struct RailPulses {
        Pulse in_phase, quadrature; // the Q rail's is turned back by 90 degrees
        float variance;             // of one sample of their mean
    };

    FrameFit() = default;
    explicit FrameFit(double sample_rate_hz);
    void fit(const Burst& frame);

    //! Mean power of a row from -lead_rows to row_count + tail_rows; NaN if not recorded.
    float row_power(int row) const;
    //! The power that even a gain of its own leaves unexplained in a row.
    float misfit(int row) const;
    //! E|e|^4 / (E|e|^2)^2 of the error e over some rows: 2 for noise, 1 for another
    //! frame.
    float error_kurtosis(int begin, int end) const;
    Complex gain(int row) const { return {1 + gain_error[row], phase_error_rad[row]}; }

    int row_count = 0;
    RailPulses linear, cubic;
    Complex constant;
    float constant_variance = 0;
    float signal_power = 0, noise_power = 0;

    // By row.
    std::vector<uint16_t> patterns;
    std::vector<float> slow_phase;                  // taken out before the fit
    std::vector<float> gain_error, phase_error_rad; // against the fitted waveform
    std::vector<float> error_power;                 // for every 8 rows

private:
    using Row = std::array<Complex, row_samples>;
    template <class Value>
    using ByPattern = std::array<Value, RowPatterns::count>;

    void remove_slow_phase();
    void gather();
    void invert_gram();
    void solve();
    void compare();
    void read_pulses();
    Complex* row_at(int row) { return &d_samples[(lead_rows + row) * row_samples]; }

    Interpolator d_reader;
    std::vector<Complex> d_samples;
    int d_first_row = 0, d_end_row = 0;

    alignas(32) ByPattern<Row> d_sums, d_fitted, d_probes;
    ByPattern<float> d_counts;
    std::array<float, RowPatterns::term_count * RowPatterns::term_count> d_inverse_gram;
    std::array<Row, RowPatterns::term_count> d_weights;
};

} // namespace gr::rff
