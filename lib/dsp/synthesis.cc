#include <gnuradio/rff/dsp/synthesis.h>

#include "simd.h"

#include <algorithm>
#include <cmath>

namespace gr::rff
{
namespace
{

// These two vectorise, which the standard library's do not. Both are right to 1e-6.

//! ln x, for x > 0. With x = 2^e m, ln m = 2 atanh((m - 1) / (m + 1)).
inline float natural_log(float x)
{
    constexpr int32_t root_half = 0x3f3504f3;
    int32_t bits;
    std::memcpy(&bits, &x, sizeof bits);
    const int32_t exponent = (bits - root_half) >> 23;
    bits -= exponent * (1 << 23);
    std::memcpy(&x, &bits, sizeof bits);
    const float s = (x - 1) / (x + 1), ss = s * s;
    return exponent * 0.69314718f + s * (2 + ss * (2.f / 3 + ss * (0.4f + ss * 2 / 7)));
}

//! Writes size exp(j 2 pi turns), for turns within +-1/2, by doubling the angle twice.
inline void write_polar(float size, float turns, float* parts)
{
    const float x = turns * float(pi / 2), xx = x * x;
    const float s = x * (1 - xx * (1.f / 6 - xx * (1.f / 120 - xx * (1.f / 5040))));
    const float c =
        1 - xx * (0.5f - xx * (1.f / 24 - xx * (1.f / 720 - xx * (1.f / 40320))));
    const float s2 = 2 * s * c, c2 = c * c - s * s;
    parts[0] = size * (c2 * c2 - s2 * s2);
    parts[1] = size * 2 * s2 * c2;
}

//! Output `index` of Steele, Lea and Flood's SplitMix64, which needs no earlier output.
inline uint64_t split_mix(uint64_t seed, uint64_t index)
{
    uint64_t z = seed + index * 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

RFF_HOT void box_muller(uint64_t seed, float rms, size_t count, float* __restrict parts)
{
    for (size_t i = 0; i < count; ++i) {
        const uint64_t bits = split_mix(seed, i);
        const float uniform = (int32_t(bits >> 33) + 0.5f) * 0x1p-31f;
        write_polar(rms * std::sqrt(std::abs(natural_log(uniform))),
                    int32_t(bits) * 0x1p-32f, parts + 2 * i);
    }
}

constexpr int run_parts = 64;

RFF_HOT void convolve_runs(const float* padded, int count,
                           const std::vector<Complex>& taps, Complex* output)
{
    for (int begin = 0; begin < count; begin += run_parts / 2) {
        float by_real[run_parts] = {}, by_imag[run_parts] = {};
        const float* from = padded + 2 * begin;
        for (auto tap = taps.rbegin(); tap != taps.rend(); ++tap, from += 2) {
            const float real = tap->real(), imag = tap->imag();
#pragma omp simd
            for (int i = 0; i < run_parts; ++i) {
                by_real[i] += real * from[i];
                by_imag[i] += imag * from[i];
            }
        }
        for (int i = 0; i < run_parts; i += 8)
            store(by_real + i, as_float8(by_real + i) + times_j(as_float8(by_imag + i)));
        std::memcpy(as_floats(output + begin), by_real,
                    std::min(run_parts / 2, count - begin) * sizeof(Complex));
    }
}

RFF_HOT void turn_runs(Complex* samples, int run_count, const float* knots_rad)
{
    std::vector<Complex> knots(run_count + 1);
    for (int i = 0; i <= run_count; ++i) {
        const float turns = knots_rad[i] * float(0.5 / pi);
        write_polar(1, turns - std::nearbyint(turns), as_floats(knots.data()) + 2 * i);
    }
    static_assert(samples_per_knot == 8);
    for (int i = 0; i < run_count; ++i, samples += samples_per_knot) {
        const Complex step = (knots[i + 1] - knots[i]) / 8.f;
        for (int half : {0, 4}) {
            const Float8 values = as_float8(samples + half);
            const Float8 places = Float8{0, 0, 1, 1, 2, 2, 3, 3} + float(half);
            store(samples + half,
                  scaled(values, knots[i]) + scaled(values, step) * places);
        }
    }
}

} // namespace

void gaussian_noise(uint64_t seed, float rms, size_t count, Complex* output)
{
    box_muller(seed, rms, count, as_floats(output));
}

void convolve(const Complex* input, int count, const std::vector<Complex>& taps,
              int early_taps, Complex* output)
{
    std::vector<Complex> padded(count + taps.size() + run_parts / 2);
    std::copy_n(input, count, padded.begin() + (taps.size() - 1 - early_taps));
    convolve_runs(as_floats(padded.data()), count, taps, output);
}

void turn_phase(Complex* samples, int count, const float* knots_rad)
{
    turn_runs(samples, count / samples_per_knot, knots_rad);
}

} // namespace gr::rff
