#include "tone_canceller.h"
#include "simd.h"
#include <gnuradio/rff/dsp/mixer.h>

#include <algorithm>

namespace gr::rff
{
namespace
{

// Even a repeated symbol puts under a quarter of its power on one line.
constexpr float tone_share = 0.3f;
constexpr int step_samples = 16;
constexpr int side_steps = 24; // about 60 us
// Anything shorter may be the carrier that some radios send before their preamble.
constexpr int fewest_steps = 44;
constexpr double least_over_spread = 0.5;

//! Means over steps of the burst, with the tone moved to 0 Hz.
std::vector<Complex> step_means(const Samples& samples, double cycles_per_sample)
{
    std::vector<Complex> shifted(samples.size);
    mix(samples.data, samples.size, -cycles_per_sample, shifted.data());
    std::vector<Complex> means(samples.size / step_samples);
    for (size_t i = 0; i < means.size() * step_samples; ++i)
        means[i / step_samples] += shifted[i] / float(step_samples);
    return means;
}

//! The mean of the steps just before or just after each step, whichever are steadier. One
//! of the two sides never holds the tone's start or end. Zero where a frame far outweighs
//! it.
std::vector<Complex> steady_amplitudes(const std::vector<Complex>& means)
{
    const int count = means.size();
    std::vector<std::complex<double>> sums(count + 1);
    std::vector<double> energies(count + 1);
    for (int i = 0; i < count; ++i) {
        sums[i + 1] = sums[i] + std::complex<double>(means[i]);
        energies[i + 1] = energies[i] + std::norm(std::complex<double>(means[i]));
    }
    std::vector<Complex> amplitudes(count);
    for (int i = 0; i < count; ++i) {
        double least_spread = INFINITY;
        for (int begin : {i + 1 - side_steps, i}) {
            begin = std::clamp(begin, 0, count - side_steps);
            const auto mean =
                (sums[begin + side_steps] - sums[begin]) / double(side_steps);
            const double spread =
                (energies[begin + side_steps] - energies[begin]) / side_steps -
                std::norm(mean);
            if (spread < least_spread) {
                least_spread = spread;
                amplitudes[i] = std::norm(mean) > least_over_spread * spread ? mean : 0.0;
            }
        }
    }
    return amplitudes;
}

} // namespace

RFF_HOT static std::pair<float, int> strongest_line(const Complex* spectrum)
{
    constexpr int size = ToneCanceller::fft_size;
    float bins[size];
    for (int i = 0; i < size; i += 8)
        store(bins + i, powers(spectrum + i));
    const float top = largest(bins, size), total = energy(spectrum, size);
    // Half-way between two bins, a line puts 40% of its power in each.
    if (!(top > 0.4f * tone_share * total))
        return {0, 0};
    const int bin = largest_at(bins, size, top);
    const float beside = std::max(bins[(bin + 1) % size], bins[(bin + size - 1) % size]);
    return {(top + beside) / total, bin};
}

std::optional<double> ToneCanceller::find(const std::vector<Complex>& samples,
                                          double rate_hz)
{
    const int size = d_fft.size();
    std::optional<double> tone_hz;
    float best_share = tone_share;
    for (size_t begin = 0; begin + size <= samples.size(); begin += 2 * size) {
        d_fft.execute(&samples[begin]);
        const auto [share, bin] = strongest_line(d_fft.out.data());
        if (share > best_share) {
            best_share = share;
            tone_hz = (bin < size / 2 ? bin : bin - size) * rate_hz / size;
        }
    }
    return tone_hz;
}

bool ToneCanceller::cancel(Burst& burst, double tone_hz)
{
    const Samples& samples = burst.samples;
    if (samples.size < fewest_steps * step_samples)
        return false;

    double cycles_per_sample = tone_hz / burst.sample_rate_hz;
    const auto coarse = step_means(samples, cycles_per_sample);
    constexpr int lag = 15; // unambiguous over an FFT bin of find()
    std::complex<double> turn;
    for (size_t i = lag; i < coarse.size(); ++i)
        turn += coarse[i] * std::conj(coarse[i - lag]);
    if (std::abs(turn) > 0)
        cycles_per_sample += std::arg(turn) / (2 * pi * lag * step_samples);

    const auto amplitudes = steady_amplitudes(step_means(samples, cycles_per_sample));
    std::vector<Complex> tone(samples.size), cleaned(samples.size);
    const size_t spans_before = burst.tone_spans.size();
    for (auto begin = amplitudes.begin(), end = begin; end != amplitudes.end();) {
        begin = std::find_if(end, amplitudes.end(),
                             [](Complex value) { return value != 0.f; });
        end = std::find(begin, amplitudes.end(), 0.f);
        if (end - begin < fewest_steps)
            continue;
        const int first = (begin - amplitudes.begin()) * step_samples;
        const int last = end == amplitudes.end()
                             ? samples.size
                             : (end - amplitudes.begin()) * step_samples;
        for (int i = first; i < last; ++i)
            tone[i] = amplitudes[std::min<int>(i / step_samples, amplitudes.size() - 1)];
        burst.tone_spans.insert(burst.tone_spans.end(), {float(first), float(last)});
    }
    if (burst.tone_spans.size() == spans_before)
        return false;
    mix(tone.data(), samples.size, cycles_per_sample, cleaned.data());
    for (int i = 0; i < samples.size; ++i)
        cleaned[i] = samples.data[i] - cleaned[i];
    burst.samples = Samples::copy(cleaned.data(), cleaned.size());
    return true;
}

} // namespace gr::rff
