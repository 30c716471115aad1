#include "despreader.h"
#include "simd.h"

#include <algorithm>

namespace gr::rff
{
namespace
{

constexpr int margin = 2; // chips read on each side of the symbol
constexpr float phase_memory = 0.75f;
constexpr float turn_gain = 0.03f;
constexpr double timing_gain = 0.05;

struct Tables {
    // Symbols 8 to 15 are symbols 0 to 7 with the Q rail negated.
    float by_chip[chips_per_symbol][8];
    float by_symbol[16][2 * chips_per_symbol]; // each chip twice, for I and Q
};

constexpr Tables tables = [] {
    Tables made{};
    for (int symbol = 0; symbol < 16; ++symbol) {
        for (int i = 0; i < chips_per_symbol; ++i) {
            made.by_symbol[symbol][2 * i] = made.by_symbol[symbol][2 * i + 1] =
                chip(symbol, i);
            if (symbol < 8)
                made.by_chip[i][symbol] = chip(symbol, i);
        }
    }
    return made;
}();

RFF_HOT int best_symbol(const Complex* chips, Complex reference)
{
    Float8 even_real{}, even_imag{}, odd_real{}, odd_imag{};
    for (int i = 0; i < chips_per_symbol; i += 2) {
        even_real += chips[i].real() * as_float8(tables.by_chip[i]);
        even_imag += chips[i].imag() * as_float8(tables.by_chip[i]);
        odd_real += chips[i + 1].imag() * as_float8(tables.by_chip[i + 1]);
        odd_imag -= chips[i + 1].real() * as_float8(tables.by_chip[i + 1]);
    }
    float metrics[16];
    for (int half = 0; half < 2; ++half) {
        const float sign = half ? -1 : 1;
        const Float8 real = even_real + sign * odd_real + reference.real();
        const Float8 imag = even_imag + sign * odd_imag + reference.imag();
        const Float8 metric = real * real + imag * imag;
        std::memcpy(metrics + 8 * half, &metric, sizeof metric);
    }
    return std::max_element(metrics, metrics + 16) - metrics;
}

//! Correlations with `symbol`, from `margin` chips early to `margin` chips late.
RFF_HOT void correlate_around(const Complex* chips, int symbol, Complex* correlations)
{
    for (int lag = -margin; lag <= margin; ++lag) {
        Float8 sum{};
        for (int i = 0; i < chips_per_symbol; i += 4)
            sum +=
                as_float8(chips + lag + i) * as_float8(&tables.by_symbol[symbol][2 * i]);
        correlations[lag + margin] = {sum[0] + sum[4] + sum[3] + sum[7],
                                      sum[1] + sum[5] - sum[2] - sum[6]};
    }
}

} // namespace

Despreader::Despreader(const Interpolator& matched, const Burst& burst)
    : d_matched(matched), d_samples(burst.samples), d_start_index(burst.start_index),
      d_chip_step(burst.sample_rate_hz / chip_rate_hz)
{
}

int Despreader::next(int known)
{
    // A chip's pulse peaks one chip after it starts.
    const double first_chip = d_symbol_count * chips_per_symbol + 1 + d_drift_chips;
    Complex chips[chips_per_symbol + 2 * margin];
    d_matched.read(d_samples, d_start_index + (first_chip - margin) * d_chip_step,
                   d_chip_step, std::size(chips), chips);

    const Complex expected = d_reference * d_turn;
    const int heard = best_symbol(chips + margin, expected);
    Complex around[2 * margin + 1];
    correlate_around(chips + margin, known < 0 ? heard : known, around);
    const Complex prompt = d_prompt = around[margin];

    const Complex turned = prompt * std::conj(d_reference);
    const float level = std::sqrt(power(prompt));
    d_reference = phase_memory * expected + prompt;
    const float reference_level = std::sqrt(power(d_reference));
    const Complex slope = around[margin + 1] - around[margin - 1];
    const float lateness = (slope * std::conj(d_reference)).real() / reference_level;
    // A bad sample just outside the symbol spoils the slope alone.
    if (level > 0 && std::isfinite(reference_level) && std::isfinite(lateness)) {
        const float unit = 1 / (level * reference_level);
        const float error = (turned * std::conj(d_turn)).imag() * unit;
        d_turn *= Complex(1, turn_gain * error);
        d_turn /= std::sqrt(power(d_turn));

        d_level_sum += level;
        const float mean_level = d_level_sum / (d_symbol_count + 1);
        const float late_chips = std::clamp(lateness / mean_level, -1.f, 1.f);
        d_timing.add(d_symbol_count + 0.5, d_drift_chips + late_chips, level);
        d_drift_chips += timing_gain * late_chips;

        d_echo_sums[0] += around[0] * std::conj(prompt);
        d_echo_sums[1] += around[2 * margin] * std::conj(prompt);
        d_power_sum += power(prompt);
    }
    ++d_symbol_count;
    return heard;
}

int Despreader::next_byte()
{
    const int low = next();
    return low | next() << 4;
}

Line Despreader::timing() const
{
    const Line drift = d_timing.line();
    return {d_start_index + drift.intercept * d_chip_step,
            (chips_per_symbol + drift.slope) * d_chip_step};
}

float Despreader::echo() const
{
    return std::max(d_echo_sums[0].real(), d_echo_sums[1].real()) / d_power_sum;
}

} // namespace gr::rff
