#include "paper_window.h"
#include "simd.h"

#include <gnuradio/rff/dsp/mixer.h>
#include <volk/volk.h>

#include <algorithm>

namespace gr::rff
{
namespace
{

constexpr double cutoff_hz = 2e6;
// The paper aligns after filtering, and the filter delays the correlation peak by this.
constexpr double filter_delay_s = 0.188e-6;
constexpr int settling = 30;
constexpr int run = settling + window_length + 1;
constexpr float padding_share =
    1e-5f; // anything quieter is taken for zeros that were added
constexpr int symbol_length = symbol_s * window_rate_hz + 0.5;

//! Filters two runs at once by a causal fourth-order Butterworth low-pass.
RFF_HOT void butterworth(Complex* first, Complex* second, int count)
{
    const double warped = std::tan(pi * cutoff_hz / window_rate_hz);
    struct Section {
        float b0, a1, a2;
        Float4 state1{}, state2{};
    } sections[2];
    for (int i = 0; i < 2; ++i) {
        const double damping = 2 * std::cos(pi * (2 * i + 1) / 8) * warped;
        const double square = warped * warped, scale = 1 / (1 + damping + square);
        sections[i].b0 = square * scale;
        sections[i].a1 = 2 * (square - 1) * scale;
        sections[i].a2 = (1 - damping + square) * scale;
    }
    for (int i = 0; i < count; ++i) {
        // The offset keeps the state off denormals in digital silence.
        Float4 value =
            Float4{first[i].real(), first[i].imag(), second[i].real(), second[i].imag()} +
            1e-18f;
        for (Section& section : sections) {
            const Float4 fed = section.b0 * value;
            value = fed + section.state1;
            section.state1 = (2 * fed + section.state2) - section.a1 * value;
            section.state2 = fed - section.a2 * value;
        }
        first[i] = {value[0], value[1]};
        second[i] = {value[2], value[3]};
    }
}

Complex inner_product(const Complex* a, const Complex* b, int count)
{
    Complex sum;
    volk_32fc_x2_conjugate_dot_prod_32fc(&sum, a, b, count);
    return sum;
}

//! What does not repeat between the preamble's last three symbols is noise.
float noise_within(const Complex* window)
{
    const Complex* early = window + 5 * symbol_length;
    const Complex* late = early + symbol_length;
    constexpr int count = 2 * symbol_length - 10;
    return ((energy(early, count) + energy(late, count)) / 2 -
            std::abs(inner_product(early, late, count))) /
           count;
}

//! For samples that begin just before their frame: the power until it rises by 6 dB, or
//! 0.
float noise_before_turn_on(const Complex* lead, int count)
{
    constexpr int edge = 3, block = 10; // the filter's rise, and 1 us
    lead += edge;
    count = std::min(count, window_length) - edge;
    if (count < 2 * block)
        return 0;
    int used = 2 * block;
    float sum = energy(lead, used);
    for (; used + block <= count; used += block) {
        const float next = energy(lead + used, block);
        if (next / block > 4 * sum / used)
            break;
        sum += next;
    }
    return sum / used;
}

} // namespace

PaperWindow::PaperWindow(double sample_rate_hz)
    : d_resampler(Interpolator::resampler(sample_rate_hz, window_rate_hz, 4.5)),
      d_ideal(shr_waveform(window_rate_hz)), d_filtered(2 * run)
{
}

void PaperWindow::measure(Burst& burst)
{
    const double step = burst.sample_rate_hz / window_rate_hz;
    const double signal_index = burst.start_index + filter_delay_s * burst.sample_rate_hz;
    const double noise_index = signal_index - (window_length + window_gap) * step;
    Complex* signal = d_filtered.data();
    Complex* noise = signal + run;
    d_resampler.read(burst.samples, signal_index - settling * step, step, run, signal);
    d_resampler.read(burst.samples, std::max(noise_index, 0.0) - settling * step, step,
                     run, noise);
    butterworth(signal, noise, run);
    signal += settling;
    noise += settling;

    float signal_and_noise = energy(signal, window_length) / window_length;
    float noise_power = energy(noise, window_length) / window_length;
    // Another transmission in the noise window says nothing about this frame's noise.
    const float noise_in_frame = noise_within(signal);
    burst.snr_estimated = noise_index < 0 || noise_power > 2 * noise_in_frame ||
                          noise_power > signal_and_noise;
    if (burst.snr_estimated) {
        noise_power = noise_in_frame;
        signal_and_noise =
            energy(signal + 5 * symbol_length, 5 * symbol_length) / (5 * symbol_length);
    }
    if (noise_index < 0) {
        // Clipping and a settling carrier keep the symbols from repeating, and are no
        // noise.
        const float lead_power = noise_before_turn_on(noise, burst.start_index / step);
        if (lead_power < noise_in_frame / 4 &&
            lead_power > padding_share * signal_and_noise)
            noise_power = lead_power;
    }
    const float ratio = (signal_and_noise - noise_power) / noise_power;
    burst.snr_db =
        10 * std::log10(noise_power > 0 ? std::clamp(ratio, 0.01f, 1e10f) : 1e10f);
}

std::vector<Complex> PaperWindow::preamble(double offset_hz)
{
    mix(d_filtered.data(), run, -offset_hz / window_rate_hz, d_filtered.data());
    const Complex* signal = d_filtered.data() + settling;
    const float window_power = energy(signal, window_length) / window_length;
    // What is left of the timing error is a few nanoseconds, so a first-order shift will
    // do.
    const Complex peak = inner_product(signal, d_ideal.data(), window_length);
    const float early =
        std::abs(inner_product(signal - 1, d_ideal.data(), window_length));
    const float late = std::abs(inner_product(signal + 1, d_ideal.data(), window_length));
    const float shift = (late - early) / (2 * (2 * std::abs(peak) - early - late));
    const float slope_weight = std::abs(shift) < 0.3f ? shift / 2 : 0;
    const Complex correction = std::polar(1.f, -std::arg(peak)) / std::sqrt(window_power);
    std::vector<Complex> window(window_length);
    for (int i = 0; i < window_length; ++i)
        window[i] =
            (signal[i] + slope_weight * (signal[i + 1] - signal[i - 1])) * correction;
    return window;
}

} // namespace gr::rff
