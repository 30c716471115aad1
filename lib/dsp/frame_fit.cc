#include "frame_fit.h"
#include "simd.h"

#include <Eigen/Cholesky>

#include <algorithm>

namespace gr::rff
{
namespace
{

constexpr int symbol_rows = RowPatterns::symbol_rows;
constexpr int term_count = RowPatterns::term_count;
// The turn-on stays out of the fit, where it would bias short frames more than long ones.
constexpr int settling_rows = 64;

using Square = Eigen::Matrix<float, term_count, term_count>;

//! exp(-j x), for x under 0.2.
Complex small_turn_back(float x)
{
    const float xx = x * x;
    return {1 - xx * (0.5f - xx / 24), -x * (1 - xx * (1.f / 6 - xx / 120))};
}

/*! Error that a room leaves in the terms, as the noise-to-signal ratio that does as much.
 *
 * It is nothing until a notch in the channel leaves the pulse far from a half sine.
 */
float notch_error(const FrameFit::RailPulses& pulses)
{
    Complex along;
    float energy = 1e-30f;
    for (int i = 0; i < FrameFit::pulse_length; ++i) {
        const Complex sample = pulses.in_phase[i] + pulses.quadrature[i];
        if (i >= 4 && i < 8)
            along += sample * (i == 4 || i == 7 ? 0.2706f : 0.6533f);
        energy += power(sample);
    }
    const float distortion = 1 - power(along) / energy;
    return 0.6f * distortion * distortion;
}

} // namespace

FrameFit::FrameFit(double sample_rate_hz)
    : d_reader(Interpolator::low_pass(sample_rate_hz, 1.7e6, 0.55e-6, 4))
{
}

//! The phase is measured over each symbol, and runs straight from middle to middle.
RFF_HOT void FrameFit::remove_slow_phase()
{
    const RowPatterns& table = RowPatterns::table();
    const int symbol_count = row_count / symbol_rows;
    slow_phase.resize(row_count);
    Complex* rows = row_at(0);
    const uint16_t* pattern = patterns.data();
    float* removed = slow_phase.data();

    std::vector<Complex> phasors(symbol_count);
    for (int symbol = 0; symbol < symbol_count; ++symbol) {
        Float8 straight{}, crossed{};
        for (int row = symbol * symbol_rows; row < (symbol + 1) * symbol_rows; ++row) {
            const Float8 samples = as_float8(rows + row * row_samples);
            const Float8 ideal = as_float8(table.ideal[pattern[row]]);
            straight += samples * ideal;
            crossed += samples * times_j(ideal);
        }
        const Complex sum(total(straight), total(crossed));
        phasors[symbol] = sum / std::sqrt(power(sum) + 1e-30f);
    }

    // The first and last stretches run on to the frame's ends.
    double phase = std::arg(phasors[0]);
    for (int symbol = 0; symbol + 1 < symbol_count; ++symbol) {
        Complex back = std::conj(phasors[symbol]);
        const float step = angle(phasors[symbol + 1] * back) / symbol_rows;
        const int middle = symbol * symbol_rows + symbol_rows / 2;
        const int begin = symbol == 0 ? 0 : middle;
        const int end = symbol + 2 == symbol_count ? row_count : middle + symbol_rows;
        if (symbol == 0)
            back *= std::polar(1.f, step * middle);
        Row first;
        for (int i = 0; i < row_samples; ++i)
            first[i] = back * small_turn_back(step * (i + 0.5f) / row_samples);
        // Four rows at a time, so that no product waits for the one before.
        const Complex turn = small_turn_back(step), two_turns = turn * turn;
        Float8 undo[4] = {as_float8(&first), scaled(as_float8(&first), turn)};
        undo[2] = scaled(undo[0], two_turns);
        undo[3] = scaled(undo[1], two_turns);
        for (int row = begin; row < end; row += 4) {
            for (int i = 0; i < 4; ++i) {
                Complex* samples = rows + (row + i) * row_samples;
                store(samples, complex_product(as_float8(samples), undo[i]));
                undo[i] = scaled(undo[i], two_turns * two_turns);
            }
        }
        for (int row = begin; row < end; ++row)
            removed[row] = float(phase) + step * (row - middle + 0.5f);
        phase += step * symbol_rows;
    }
}

RFF_HOT void FrameFit::gather()
{
    for (int pattern : RowPatterns::table().possible) {
        d_sums[pattern] = {};
        d_counts[pattern] = 0;
    }
    const Complex* rows = row_at(0);
    const uint16_t* pattern = patterns.data();
    for (int row = settling_rows, end = row_count - closing_rows; row < end; ++row) {
        Row* sum = &d_sums[pattern[row]];
        d_counts[pattern[row]] += 1;
        store(sum, as_float8(sum) + as_float8(rows + row * row_samples));
    }
}

RFF_HOT void FrameFit::invert_gram()
{
    const RowPatterns& table = RowPatterns::table();
    Square gram;
    for (int half = 0; half < term_count; half += 8) {
        Float8 sums[term_count] = {};
        for (int pattern : table.possible) {
            const float* terms = table.terms[pattern];
            const Float8 weighted = d_counts[pattern] * as_float8(terms + half);
            // Only the lower triangle is read.
            for (int i = 0; i < 8; ++i)
                sums[i] += terms[i] * weighted;
            for (int i = 8; i < term_count && half; ++i)
                sums[i] += terms[i] * weighted;
        }
        for (int i = 0; i < term_count; ++i)
            store(&gram(half, i), sums[i]);
    }
    // A frame of repeated symbols leaves some weights open; their variance then says so.
    gram.diagonal().array() += 0.05f;
    Eigen::Map<Square>(d_inverse_gram.data()) = gram.llt().solve(Square::Identity());
}

RFF_HOT void FrameFit::solve()
{
    const RowPatterns& table = RowPatterns::table();
    Float8 moments[term_count];
    for (int half = 0; half < term_count; half += 8) {
        Float8 sums[8] = {};
        for (int pattern : table.possible)
            for (int i = 0; i < 8; ++i)
                sums[i] += table.terms[pattern][half + i] * as_float8(&d_sums[pattern]);
        std::memcpy(moments + half, sums, sizeof sums);
    }
    for (int term = 0; term < term_count; ++term) {
        Float8 weight{};
        for (int i = 0; i < term_count; ++i)
            weight += d_inverse_gram[term * term_count + i] * moments[i];
        store(&d_weights[term], weight);
    }
}

RFF_HOT void FrameFit::compare()
{
    const RowPatterns& table = RowPatterns::table();
    float signal = 0;
    for (int pattern : table.possible) {
        Float8 fitted{};
        for (int i = 0; i < term_count; ++i)
            fitted += table.terms[pattern][i] * as_float8(&d_weights[i]);
        const float fitted_energy = total(fitted * fitted);
        store(&d_fitted[pattern], fitted);
        store(&d_probes[pattern], fitted * (1 / (fitted_energy + 1e-30f)));
        signal += d_counts[pattern] * fitted_energy;
    }

    const int end = row_count - closing_rows;
    gain_error.resize(row_count);
    phase_error_rad.resize(row_count);
    error_power.resize(row_count / 8);
    const Complex* rows = row_at(0);
    const uint16_t* pattern = patterns.data();
    Float8 squares{};
    for (int first = 0; first < row_count; first += 8) {
        Float8 along[8], across[8], errors{};
        for (int i = 0; i < 8; ++i) {
            const Float8 error = as_float8(rows + (first + i) * row_samples) -
                                 as_float8(&d_fitted[pattern[first + i]]);
            const Float8 probe = as_float8(&d_probes[pattern[first + i]]);
            along[i] = error * probe;
            across[i] = error * times_j(probe);
            errors += error * error;
        }
        store(&gain_error[first], totals(along));
        store(&phase_error_rad[first], totals(across));
        error_power[first / 8] = total(errors) / (8 * row_samples);
        if (first >= settling_rows && first < end)
            squares += errors;
    }
    const int count = (end - settling_rows) * row_samples;
    signal_power = signal / count;
    noise_power = total(squares) / count;
}

void FrameFit::read_pulses()
{
    const Eigen::Map<const Square> inverse(d_inverse_gram.data());
    const auto pulses = [&](int own_term) {
        RailPulses rails;
        for (int i = 0; i < pulse_length; ++i) {
            // A later sample of the pulse belongs to an earlier chip.
            const int even_chip = 2 - 2 * (i / 4), odd_chip = 3 - 2 * ((i + 2) / 4);
            rails.in_phase[i] = d_weights[own_term + even_chip][i % 4];
            rails.quadrature[i] =
                d_weights[own_term + odd_chip][(i + 2) % 4] * Complex(0, -1);
        }
        rails.variance = inverse.diagonal().segment<3>(own_term - 1).mean() / 2;
        return rails;
    };
    linear = pulses(RowPatterns::chips_before);
    cubic = pulses(8 + RowPatterns::products_before);
    noise_power += signal_power * notch_error(linear);
    linear.variance *= noise_power;
    cubic.variance *= noise_power;
    constexpr int last = RowPatterns::constant_term;
    constant = complex_sum(as_float8(&d_weights[last])) / float(row_samples);
    constant_variance = noise_power * inverse(last, last) / row_samples;
}

void FrameFit::fit(const Burst& frame)
{
    RowPatterns::of_symbols(
        frame.fragment.empty() ? packet_symbols(frame.psdu) : frame.fragment, patterns);
    row_count = patterns.size();

    const double row_step = row_s * frame.sample_rate_hz / (1 + frame.clock_ppm * 1e-6);
    const double step = row_step / row_samples;
    d_samples.resize((lead_rows + row_count + tail_rows) * row_samples);
    d_reader.read(frame.samples, frame.start_index - lead_rows * row_step + step / 2,
                  step, d_samples.size(), d_samples.data());
    d_first_row = std::ceil(0.5 - frame.start_index / row_step);
    d_end_row = std::floor((frame.samples.size - frame.start_index) / row_step - 0.5);

    if (!frame.fragment.empty())
        d_end_row = std::min(d_end_row, row_count);
    remove_slow_phase();
    gather();
    invert_gram();
    solve();
    compare();
    read_pulses();
}

float FrameFit::misfit(int row) const
{
    const Float8 error = as_float8(&d_samples[(lead_rows + row) * row_samples]) -
                         scaled(as_float8(&d_fitted[patterns[row]]), gain(row));
    return total(error * error) / (row_samples - 1);
}

float FrameFit::error_kurtosis(int begin, int end) const
{
    float squares = 0, fourth_powers = 0;
    for (int row = begin; row < end; ++row) {
        for (int i = 0; i < row_samples; ++i) {
            const float square = power(d_samples[(lead_rows + row) * row_samples + i] -
                                       d_fitted[patterns[row]][i]) /
                                 signal_power;
            squares += square;
            fourth_powers += square * square;
        }
    }
    return fourth_powers * (end - begin) * row_samples / (squares * squares);
}

float FrameFit::row_power(int row) const
{
    if (row < d_first_row || row >= d_end_row)
        return NAN;
    return energy(&d_samples[(lead_rows + row) * row_samples], row_samples) / row_samples;
}

} // namespace gr::rff
