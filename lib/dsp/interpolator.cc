#include "simd.h"
#include <gnuradio/rff/dsp/interpolator.h>

#include <cmath>
#include <utility>

namespace gr::rff
{
namespace
{

constexpr int phase_bits = 7; // timing is right to 0.6 ns
constexpr int phase_count = 1 << phase_bits;
constexpr int fraction_bits = 32;

struct Cursor {
    int64_t position, step; // fixed point; `position` is at the first tap

    int64_t index() const { return position >> fraction_bits; }
    int phase() const
    {
        return position >> (fraction_bits - phase_bits) & (phase_count - 1);
    }
};

RFF_HOT void read_inside(const Complex* samples, const float* taps, int tap_count,
                         Cursor cursor, int count, Complex* __restrict output)
{
    const auto loop = [&](int length) {
        const auto products = [&]() -> Float8 {
            const Complex* from = samples + cursor.index();
            const float* weights = taps + 2 * length * cursor.phase();
            cursor.position += cursor.step;
            Float8 sum = as_float8(from) * as_float8(weights);
            for (int i = 4; i < length; i += 4)
                sum += as_float8(from + i) * as_float8(weights + 2 * i);
            return sum;
        };
        const auto fold = [](const Float8& a, const Float8& b) -> Float8 {
            return __builtin_shufflevector(a, b, 0, 1, 8, 9, 4, 5, 12, 13) +
                   __builtin_shufflevector(a, b, 2, 3, 10, 11, 6, 7, 14, 15);
        };
        // Four outputs share the work of adding across a vector.
        int i = 0;
        for (; i + 4 <= count; i += 4) {
            const Float8 a = products(), b = products(), c = products(), d = products();
            const Float8 ab = fold(a, b), cd = fold(c, d);
            store(output + i,
                  __builtin_shufflevector(ab, cd, 0, 1, 2, 3, 8, 9, 10, 11) +
                      __builtin_shufflevector(ab, cd, 4, 5, 6, 7, 12, 13, 14, 15));
        }
        for (; i < count; ++i)
            output[i] = complex_sum(products());
    };
    // Constant lengths unroll.
    tap_count == 8 ? loop(8) : tap_count == 16 ? loop(16) : loop(tap_count);
}

#ifdef RFF_AVX512
//! Halves the lanes of each of two vectors, by adding neighbouring complex numbers.
template <size_t... i>
Float16 fold(const Float16& a, const Float16& b, std::index_sequence<i...>)
{
    return __builtin_shufflevector(a, b, (i / 2 * 4 + i % 2)...) +
           __builtin_shufflevector(a, b, (i / 2 * 4 + i % 2 + 2)...);
}

//! As read_inside(), for a multiple of 8 outputs.
template <int tap_count>
RFF_AVX512 void read_by_eights(const Complex* samples, const float* taps, int,
                               Cursor cursor, int count, Complex* output)
{
    constexpr std::make_index_sequence<16> lanes;
    for (int i = 0; i < count; i += 8) {
        Float16 sums[8];
#pragma GCC unroll 8
        for (Float16& sum : sums) {
            const Complex* from = samples + cursor.index();
            const float* weights = taps + 2 * tap_count * cursor.phase();
            cursor.position += cursor.step;
            sum = load_float16(from) * load_float16(weights);
            for (int tap = 8; tap < tap_count; tap += 8)
                sum += load_float16(from + tap) * load_float16(weights + 2 * tap);
        }
        const auto four = [&](const Float16* from) {
            return fold(fold(from[0], from[1], lanes), fold(from[2], from[3], lanes),
                        lanes);
        };
        const Float16 values = fold(four(sums), four(sums + 4), lanes);
        std::memcpy(as_floats(output + i), &values, sizeof values);
    }
}
#endif

} // namespace

Interpolator::Interpolator(double sample_rate_hz, double half_span_s,
                           const std::function<double(double)>& kernel)
    : d_tap_count(4 * std::ceil(half_span_s * sample_rate_hz / 2))
{
    for (int phase = 0; phase < phase_count; ++phase) {
        for (int tap = 0; tap < d_tap_count; ++tap) {
            const double time_s =
                (tap - (d_tap_count / 2 - 1) - (phase + 0.5) / phase_count) /
                sample_rate_hz;
            const double weight = std::abs(time_s) < half_span_s ? kernel(time_s) : 0;
            d_taps.insert(d_taps.end(), 2, weight / sample_rate_hz);
        }
    }
}

Interpolator Interpolator::matched(double sample_rate_hz)
{
    return {sample_rate_hz, 1 / chip_rate_hz, [](double time_s) {
                return chip_rate_hz * std::cos(pi / 2 * chip_rate_hz * time_s);
            }};
}

Interpolator Interpolator::low_pass(double sample_rate_hz, double cutoff_hz,
                                    double half_span_s, double beta)
{
    Interpolator filter(sample_rate_hz, half_span_s, [=](double time_s) {
        const double edge = time_s / half_span_s;
        return std::sin(2 * pi * cutoff_hz * time_s) / time_s *
               std::cyl_bessel_i(0, beta * std::sqrt(1 - edge * edge));
    });
    const int stride = 2 * filter.d_tap_count;
    for (auto taps = filter.d_taps.begin(); taps != filter.d_taps.end(); taps += stride) {
        float gain = 0;
        for (int i = 0; i < stride; i += 2)
            gain += taps[i];
        for (int i = 0; i < stride; ++i)
            taps[i] /= gain;
    }
    return filter;
}

Interpolator Interpolator::resampler(double from_hz, double to_hz, double beta)
{
    // Just under eight samples each way, so that rounding cannot add four more taps.
    const double slower_hz = std::min(from_hz, to_hz);
    return low_pass(from_hz, slower_hz / 2, 7.99 / slower_hz, beta);
}

void Interpolator::read(const Samples& samples, double first, double step, int count,
                        Complex* output) const
{
    constexpr double one = 1ll << fraction_bits;
    Cursor cursor{int64_t((first - (d_tap_count / 2 - 1)) * one), int64_t(step * one)};
    const int64_t limit = int64_t(samples.size - d_tap_count + 1) * int64_t(one);
    while (count > 0) {
        int run = 1;
        if (cursor.position >= 0 && cursor.position < limit) {
            const bool all = cursor.position + (count - 1) * cursor.step < limit;
            run = all ? count : (limit - 1 - cursor.position) / cursor.step + 1;
            auto* read_run = read_inside;
#ifdef RFF_AVX512
            if (run >= 8 && (d_tap_count == 8 || d_tap_count == 16) && has_avx512()) {
                run -= run % 8;
                read_run = d_tap_count == 8 ? read_by_eights<8> : read_by_eights<16>;
            }
#endif
            read_run(samples.data, d_taps.data(), d_tap_count, cursor, run, output);
        } else {
            const float* taps = &d_taps[2 * d_tap_count * cursor.phase()];
            const int64_t index = cursor.index();
            const int64_t end = std::min<int64_t>(d_tap_count, samples.size - index);
            *output = 0;
            for (int64_t tap = std::max<int64_t>(0, -index); tap < end; ++tap)
                *output += samples.data[index + tap] * taps[2 * tap];
        }
        cursor.position += run * cursor.step;
        output += run;
        count -= run;
    }
}

} // namespace gr::rff
