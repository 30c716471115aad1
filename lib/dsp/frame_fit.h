#pragma once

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
    static constexpr int early_rows = 132, group_rows = 8;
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

    int row_count = 0;
    std::vector<float> chips;
    RailPulses linear, cubic;
    Complex constant;
    float constant_variance = 0;
    float signal_power = 0, noise_power = 0;

    std::vector<float> slow_phase; // by row; taken out before the fit
    // Of the samples against the fitted waveform: by row at first, then by group of rows.
    std::vector<Complex> early_gains, group_gains;

private:
    struct Match {
        Complex gain;
        float fitted_energy, error_energy;

        float misfit() const
        {
            return (error_energy - std::norm(gain - 1.f) * fitted_energy) /
                   (row_samples - 1);
        }
    };

    Match match(int first_row, int end_row) const;
    void remove_slow_phase();
    void solve();
    void compare();
    Complex* row_at(int row) { return &d_samples[(lead_rows + row) * row_samples]; }

    Interpolator d_reader;
    std::vector<Complex> d_samples;
    std::vector<float> d_padded_chips, d_products;
    std::array<float, early_rows> d_early_misfits;
    std::array<float, 16 * 8> d_weights;
    int d_first_row = 0, d_end_row = 0;
};

} // namespace gr::rff
