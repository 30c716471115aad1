/* Cooley and Tukey's FFT, with each vector lane on a transform of its own.
 *
 * The N = 16 M samples are read as M rows of 16 columns. With Y[k, l] the M-point FFT
 * down column l, X[k + M j] is the 16-point FFT over l of Y[k, l] exp(-2 pi i k l / N).
 */
#include "lane_fft.h"
#include "simd.h"

#include <utility>

namespace gr::rff
{

#ifdef RFF_AVX512
namespace
{

constexpr int columns = 16;

constexpr std::make_index_sequence<columns> lanes;

struct Lanes {
    Float16 re, im;

    Lanes operator+(const Lanes& other) const { return {re + other.re, im + other.im}; }
    Lanes operator-(const Lanes& other) const { return {re - other.re, im - other.im}; }
    template <class Factor>
    Lanes times(const Factor& real, const Factor& imag) const
    {
        return {re * real - im * imag, re * imag + im * real};
    }
};

//! Lanes of one half of `a` and of `b`, in turn.
template <int half, size_t... i>
Float16 zip(const Float16& a, const Float16& b, std::index_sequence<i...>)
{
    return __builtin_shufflevector(a, b,
                                   (half * columns / 2 + i / 2 + i % 2 * columns)...);
}

//! The even or the odd lanes of `a`, and then of `b`.
template <int parity, size_t... i>
Float16 unzip(const Float16& a, const Float16& b, std::index_sequence<i...>)
{
    return __builtin_shufflevector(a, b, (2 * i + parity)...);
}

void transpose(Float16 (&rows)[columns])
{
#pragma GCC unroll 4
    for (int span = 1; span < columns; span *= 2) {
        Float16 zipped[columns];
#pragma GCC unroll 8
        for (int i = 0; i < columns / 2; ++i) {
            zipped[2 * i] = zip<0>(rows[i], rows[i + columns / 2], lanes);
            zipped[2 * i + 1] = zip<1>(rows[i], rows[i + columns / 2], lanes);
        }
#pragma GCC unroll 16
        for (int i = 0; i < columns; ++i)
            rows[i] = zipped[i];
    }
}

//! A forward FFT of up to 16 points, which unrolls into straight code.
template <int size, int stride = 1>
void small_fft(const Lanes* input, Lanes* output)
{
    constexpr float cosines[] = {1, 0.92387953f,  0.70710678f,  0.38268343f,
                                 0, -0.38268343f, -0.70710678f, -0.92387953f};
    if constexpr (size == 1) {
        *output = *input;
    } else {
        small_fft<size / 2, 2 * stride>(input, output);
        small_fft<size / 2, 2 * stride>(input + stride, output + size / 2);
#pragma GCC unroll 8
        for (int k = 0; k < size / 2; ++k) {
            const int turn = k * 16 / size;
            Lanes odd = output[k + size / 2];
            if (turn == 4)
                odd = {odd.im, -odd.re};
            else if (turn != 0)
                odd = odd.times(cosines[turn], -cosines[turn < 4 ? 4 - turn : turn - 4]);
            output[k + size / 2] = output[k] - odd;
            output[k] = output[k] + odd;
        }
    }
}

struct Twiddles {
    Twiddles(int size, Direction direction) : sign(-int(direction))
    {
        const int rows = size / columns;
        for (int k = 0; k < rows; ++k)
            down.emplace_back(std::polar(1.0, -2 * pi * k / rows));
        for (int i = 0; i < size; ++i) {
            const int column = i / 16 % columns, k = i / 256 * 16 + i % 16;
            across_re.push_back(std::cos(2 * pi * k * column / size));
            across_im.push_back(-std::sin(2 * pi * k * column / size));
        }
    }

    float sign; // a backward FFT is the conjugate of the conjugate's forward FFT
    std::vector<Complex> down;
    volk::vector<float> across_re, across_im; // by k / 16, column and k % 16
};

//! M = 16 `depth`, so the FFT down a column is 16 points and then `depth`.
template <int depth>
RFF_AVX512 void transform(const Twiddles& twiddles, const Complex* input, Complex* output)
{
    const float sign = twiddles.sign;
    // The spare row keeps strides off multiples of the cache's ways.
    alignas(64) Lanes work[16][depth + (depth > 1)];
    Lanes points[16], bins[16];

    for (int b = 0; b < depth; ++b) {
#pragma GCC unroll 16
        for (int a = 0; a < 16; ++a) {
            const Complex* from = input + (a * depth + b) * columns;
            const Float16 low = load_float16(from),
                          high = load_float16(from + columns / 2);
            points[a] = {unzip<0>(low, high, lanes), unzip<1>(low, high, lanes) * sign};
        }
        small_fft<16>(points, bins);
#pragma GCC unroll 16
        for (int k = 0; k < 16; ++k) {
            const Complex turn = twiddles.down[b * k];
            work[k][b] =
                depth > 1 && k ? bins[k].times(turn.real(), turn.imag()) : bins[k];
        }
    }
    for (int k = 0; depth > 1 && k < 16; ++k) {
        small_fft<depth>(work[k], bins);
#pragma GCC unroll 16
        for (int b = 0; b < depth; ++b)
            work[k][b] = bins[b];
    }

    for (int b = 0; b < depth; ++b) {
        Float16 re[16], im[16];
#pragma GCC unroll 16
        for (int k = 0; k < 16; ++k) {
            re[k] = work[k][b].re;
            im[k] = work[k][b].im;
        }
        transpose(re);
        transpose(im);
#pragma GCC unroll 16
        for (int column = 0; column < columns; ++column) {
            const int at = (b * columns + column) * 16;
            points[column] = Lanes{re[column], im[column]}.times(
                load_float16(&twiddles.across_re[at]),
                load_float16(&twiddles.across_im[at]));
        }
        small_fft<16>(points, bins);
#pragma GCC unroll 16
        for (int j = 0; j < 16; ++j) {
            const Float16 real = bins[j].re, imag = bins[j].im * sign;
            const Float16 low = zip<0>(real, imag, lanes),
                          high = zip<1>(real, imag, lanes);
            float* const to = as_floats(output + 16 * (b + depth * j));
            std::memcpy(to, &low, sizeof low);
            std::memcpy(to + columns, &high, sizeof high);
        }
    }
}

template <int depth = 16>
Fft::Plan plan_for(int size, Direction direction)
{
    if constexpr (depth == 0) {
        return {};
    } else if (size != 256 * depth) {
        return plan_for<depth / 2>(size, direction);
    } else {
        return [twiddles = Twiddles(size, direction)](const Complex* input,
                                                      Complex* output) {
            transform<depth>(twiddles, input, output);
        };
    }
}

} // namespace
#endif

Fft::Plan lane_fft_plan([[maybe_unused]] int size, [[maybe_unused]] Direction direction)
{
#ifdef RFF_AVX512
    if (has_avx512())
        return plan_for(size, direction);
#endif
    return {};
}

} // namespace gr::rff
