/* Cooley and Tukey's FFT, with each of a vector's W lanes on a transform of its own.
 *
 * The N = W M samples are read as M rows of W columns. With Y[k, l] the M-point FFT
 * down column l, X[k + M j] is the W-point FFT over l of Y[k, l] exp(-2 pi i k l / N).
 */
#include "lane_fft.h"
#include "simd.h"

#include <utility>

namespace gr::rff
{

#ifdef RFF_AVX512
namespace
{

template <class Vector>
struct Lanes {
    Vector re, im;

    Lanes operator+(const Lanes& other) const { return {re + other.re, im + other.im}; }
    Lanes operator-(const Lanes& other) const { return {re - other.re, im - other.im}; }
    template <class Factor>
    Lanes times(const Factor& real, const Factor& imag) const
    {
        return {re * real - im * imag, re * imag + im * real};
    }
};

// AVX2 shuffles are cheap only within groups of four lanes, so zip() and unzip() stay in
// them. That permutes the columns: lane i holds column column_in(i).

//! In each group, the lanes of one half of `a` and of `b`, in turn.
template <int half, class Vector, size_t... i>
Vector zip(const Vector& a, const Vector& b, std::index_sequence<i...>)
{
    return __builtin_shufflevector(
        a, b, (i / 4 * 4 + 2 * half + i % 4 / 2 + i % 2 * sizeof...(i))...);
}

//! In each group, the even or the odd lanes of `a`, and then of `b`.
template <int parity, class Vector, size_t... i>
Vector unzip(const Vector& a, const Vector& b, std::index_sequence<i...>)
{
    return __builtin_shufflevector(
        a, b, (i / 4 * 4 + i % 2 * 2 + parity + i % 4 / 2 * sizeof...(i))...);
}

//! The even or the odd groups of `a`, and then of `b`.
template <int parity, class Vector, size_t... i>
Vector unzip_groups(const Vector& a, const Vector& b, std::index_sequence<i...>)
{
    return __builtin_shufflevector(a, b, (i / 4 * 8 + 4 * parity + i % 4)...);
}

constexpr int column_in(int lane, int width)
{
    return lane / 4 * 2 + lane % 2 + lane % 4 / 2 * width / 2;
}

template <class Vector, int width>
void transpose(Vector (&rows)[width])
{
    constexpr std::make_index_sequence<width> lanes;
#pragma GCC unroll 4
    for (int span = 1; span < width; span *= 2) {
        Vector mixed[width];
#pragma GCC unroll 8
        for (int i = 0; i < width / 2; ++i) {
            const Vector &a = rows[2 * i], &b = rows[2 * i + 1];
            mixed[i] = span < 4 ? unzip<0>(a, b, lanes) : unzip_groups<0>(a, b, lanes);
            mixed[i + width / 2] =
                span < 4 ? unzip<1>(a, b, lanes) : unzip_groups<1>(a, b, lanes);
        }
#pragma GCC unroll 16
        for (int i = 0; i < width; ++i)
            rows[i] = mixed[i];
    }
}

//! A forward FFT of up to 16 points, which unrolls into straight code.
template <int size, int stride = 1, class Point>
void small_fft(const Point* input, Point* output)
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
            Point odd = output[k + size / 2];
            if (turn == 4)
                odd = {odd.im, -odd.re};
            else if (turn != 0)
                odd = odd.times(cosines[turn], -cosines[turn < 4 ? 4 - turn : turn - 4]);
            output[k + size / 2] = output[k] - odd;
            output[k] = output[k] + odd;
        }
    }
}

//! The radix is W too, so that a butterfly fills the registers.
template <class Vector, int size>
class Transform
{
    static constexpr int width = sizeof(Vector) / sizeof(float), rows = size / width,
                         depth = rows / width;
    static constexpr std::make_index_sequence<width> lanes{};
    using Point = Lanes<Vector>;

public:
    explicit Transform(Direction direction) : d_is_backward(int(direction) > 0)
    {
        for (int k = 0; k < rows; ++k)
            d_down.emplace_back(std::polar(1.0, -2 * pi * k / rows));
        for (int i = 0; i < size; ++i) {
            const int column = column_in(i / width % width, width),
                      k = i / (width * width) * width + column_in(i % width, width);
            d_across_re.push_back(std::cos(2 * pi * k * column / size));
            d_across_im.push_back(-std::sin(2 * pi * k * column / size));
        }
    }

    //! A backward FFT is a forward one with the real and imaginary parts swapped.
    void operator()(const Complex* input, Complex* output, Upcoming upcoming) const
    {
        d_is_backward ? run<1>(input, output, upcoming) : run<0>(input, output, upcoming);
    }

private:
    static Vector load(const void* from)
    {
        Vector values;
        std::memcpy(&values, from, sizeof values);
        return values;
    }

    //! One pass of decimation in frequency, over `count` points.
    template <int count, int stride, class Read>
    void split(const Read& read, Point* work) const
    {
        constexpr int radix = std::min(count, width), parts = count / radix;
        for (int b = 0; b < parts; ++b) {
            Point points[radix], bins[radix];
#pragma GCC unroll 16
            for (int a = 0; a < radix; ++a)
                points[a] = read(a * parts + b);
            small_fft<radix>(points, bins);
#pragma GCC unroll 16
            for (int k = 0; k < radix; ++k) {
                const Complex turn = d_down[b * k * (rows / count)];
                work[k * stride + b] =
                    parts > 1 && k ? bins[k].times(turn.real(), turn.imag()) : bins[k];
            }
        }
    }

    //! In place, which leaves bin k at place(k).
    template <int count>
    void finish(Point* work) const
    {
        constexpr int parts = std::max(count / width, 1);
        split<count, parts>([=](int i) { return work[i]; }, work);
        if constexpr (parts > 1)
            for (int k = 0; k < width; ++k)
                finish<parts>(work + k * parts);
    }

    static int place(int k)
    {
        static_assert(depth <= width * width);
        return depth > width ? k % width * (depth / width) + k / width : k;
    }

    template <int real_part>
    void run(const Complex* input, Complex* output, Upcoming upcoming) const
    {
        // The spare point keeps strides off multiples of the cache's ways.
        alignas(64) Point work[width][depth + (depth > 1)];
        const auto read = [=](int row) {
            const Vector low = load(input + row * width),
                         high = load(input + row * width + width / 2);
            return Point{unzip<real_part>(low, high, lanes),
                         unzip<1 - real_part>(low, high, lanes)};
        };
        split<rows, depth + (depth > 1)>(read, work[0]);
        for (int k = 0; depth > 1 && k < width; ++k)
            finish<depth>(work[k]);

        for (int b = 0, byte = 0; b < depth; ++b) {
            for (; byte * depth < (b + 1) * upcoming.count; byte += 64)
                __builtin_prefetch(upcoming.bytes + byte, 0, 2);
            Vector re[width], im[width];
#pragma GCC unroll 16
            for (int lane = 0; lane < width; ++lane) {
                re[lane] = work[column_in(lane, width)][place(b)].re;
                im[lane] = work[column_in(lane, width)][place(b)].im;
            }
            transpose(re);
            transpose(im);
            Point points[width], bins[width];
#pragma GCC unroll 16
            for (int lane = 0; lane < width; ++lane) {
                const int at = (b * width + lane) * width;
                points[column_in(lane, width)] = Point{re[lane], im[lane]}.times(
                    load(&d_across_re[at]), load(&d_across_im[at]));
            }
            small_fft<width>(points, bins);
#pragma GCC unroll 16
            for (int j = 0; j < width; ++j) {
                const Vector &real = real_part ? bins[j].im : bins[j].re,
                             &imag = real_part ? bins[j].re : bins[j].im;
                const Vector low = zip<0>(real, imag, lanes),
                             high = zip<1>(real, imag, lanes);
                float* const to = as_floats(output + width * (b + depth * j));
                std::memcpy(to, &low, sizeof low);
                std::memcpy(to + width, &high, sizeof high);
            }
        }
    }

    bool d_is_backward;
    std::vector<Complex> d_down;
    volk::vector<float> d_across_re, d_across_im; // by k / W, column and k % W
};

template <int size>
RFF_AVX512 void execute(const Transform<Float16, size>& transform, const Complex* input,
                        Complex* output, Upcoming upcoming)
{
    transform(input, output, upcoming);
}

using Float8Register = float __attribute__((vector_size(32)));

template <int size>
RFF_AVX2 void execute(const Transform<Float8Register, size>& transform,
                      const Complex* input, Complex* output, Upcoming upcoming)
{
    transform(input, output, upcoming);
}

template <class Vector, int largest = 4096>
Fft::Plan plan_for(int size, Direction direction)
{
    if constexpr (largest < 256) {
        return {};
    } else if (size != largest) {
        return plan_for<Vector, largest / 2>(size, direction);
    } else {
        return [transform = Transform<Vector, largest>(direction)](
                   const Complex* input, Complex* output, Upcoming upcoming) {
            execute(transform, input, output, upcoming);
        };
    }
}

} // namespace
#endif

Fft::Plan lane_fft_plan([[maybe_unused]] int size, [[maybe_unused]] Direction direction)
{
#ifdef RFF_AVX512
    if (has_avx512())
        return plan_for<Float16>(size, direction);
    if (has_avx2())
        return plan_for<Float8Register>(size, direction);
#endif
    return {};
}

} // namespace gr::rff
