#pragma once

#include <complex>
#include <cstring>

// Hot loops are compiled for AVX2 and AVX-512 too, and picked at load time. Arm always
// has NEON. Vectors are passed differently for each target, so that needs inlining, which
// a debug build lacks.
#if defined(__SANITIZE_ADDRESS__) || defined(__NO_INLINE__)
#define RFF_HOT
#elif defined(__x86_64__) && defined(__linux__) && __GNUC__ >= 12
#define RFF_HOT                                                                          \
    __attribute__((flatten, target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define RFF_HOT __attribute__((flatten))
#endif

namespace gr::rff
{

#if defined(__x86_64__) && !defined(__NO_INLINE__)
//! For code that is written for one width, and called only if the CPU has it.
#define RFF_AVX512 __attribute__((flatten, target("avx512f,avx512dq,fma")))
#define RFF_AVX2 __attribute__((flatten, target("avx2,fma")))
using Float16 = float __attribute__((vector_size(64)));

inline Float16 load_float16(const void* from)
{
    Float16 values;
    std::memcpy(&values, from, sizeof values);
    return values;
}

inline bool has_avx512() { return __builtin_cpu_supports("avx512dq"); }
inline bool has_avx2()
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}
#endif

// Unaligned, and free to alias the complex arrays that they are read from.
using Float8 = float __attribute__((vector_size(32), aligned(4), may_alias));
using Float4 = float __attribute__((vector_size(16), aligned(4), may_alias));

inline const Float8& as_float8(const void* at) { return *static_cast<const Float8*>(at); }

inline const float* as_floats(const std::complex<float>* values)
{
    return reinterpret_cast<const float*>(values);
}

inline float* as_floats(std::complex<float>* values)
{
    return reinterpret_cast<float*>(values);
}

inline void store(void* at, const Float8& values) { *static_cast<Float8*>(at) = values; }

inline Float8 times_j(const Float8& values)
{
    return __builtin_shufflevector(values, values, 1, 0, 3, 2, 5, 4, 7, 6) *
           Float8{-1, 1, -1, 1, -1, 1, -1, 1};
}

inline Float8 scaled(const Float8& values, std::complex<float> factor)
{
    return values * factor.real() + times_j(values) * factor.imag();
}

inline Float8 complex_product(const Float8& a, const Float8& b)
{
    return a * __builtin_shufflevector(b, b, 0, 0, 2, 2, 4, 4, 6, 6) +
           times_j(a) * __builtin_shufflevector(b, b, 1, 1, 3, 3, 5, 5, 7, 7);
}

//! Adds up four interleaved complex numbers.
inline std::complex<float> complex_sum(const Float8& values)
{
    Float4 halves[2];
    std::memcpy(halves, &values, sizeof halves);
    const Float4 pair = halves[0] + halves[1];
    return {pair[0] + pair[2], pair[1] + pair[3]};
}

//! |value|^2. std::norm goes through a square root in some standard libraries.
inline float power(std::complex<float> value)
{
    return value.real() * value.real() + value.imag() * value.imag();
}

//! Far quicker than std::arg for the small steps that are usual.
inline float angle(std::complex<float> value)
{
    if (!(std::abs(value.imag()) < 0.2f * value.real()))
        return std::arg(value);
    const float x = value.imag() / value.real(), xx = x * x;
    return x * (1 - xx * (1.f / 3 - xx * (1.f / 5 - xx / 7)));
}

inline float total(const Float8& values)
{
    const std::complex<float> halves = complex_sum(values);
    return halves.real() + halves.imag();
}

//! Adds neighbours within each half: a0+a1, a2+a3, b0+b1, b2+b3, a4+a5, ...
inline Float8 pair_sums(const Float8& a, const Float8& b)
{
    return __builtin_shufflevector(a, b, 0, 2, 8, 10, 4, 6, 12, 14) +
           __builtin_shufflevector(a, b, 1, 3, 9, 11, 5, 7, 13, 15);
}

//! The total of each of eight vectors.
inline Float8 totals(const Float8* eight)
{
    const auto quad = [](const Float8* four) -> Float8 {
        return pair_sums(pair_sums(four[0], four[1]), pair_sums(four[2], four[3]));
    };
    const Float8 low = quad(eight), high = quad(eight + 4);
    return __builtin_shufflevector(low, high, 0, 1, 2, 3, 8, 9, 10, 11) +
           __builtin_shufflevector(low, high, 4, 5, 6, 7, 12, 13, 14, 15);
}

//! The powers of eight complex numbers, four in `a` and four in `b`.
inline Float8 powers(const Float8& a, const Float8& b)
{
    const Float8 sums = pair_sums(a * a, b * b);
    return __builtin_shufflevector(sums, sums, 0, 1, 4, 5, 2, 3, 6, 7);
}

inline Float8 powers(const std::complex<float>* values)
{
    return powers(as_float8(values), as_float8(values + 4));
}

inline Float8 larger(const Float8& a, const Float8& b) { return a > b ? a : b; }

//! `count` is a multiple of 8. NaN never wins.
inline float largest(const float* values, int count)
{
    Float8 tops{};
    for (int i = 0; i < count; i += 8)
        tops = larger(as_float8(values + i), tops);
    float top = 0;
    for (int i = 0; i < 8; ++i)
        top = tops[i] > top ? tops[i] : top;
    return top;
}

//! Where the first of the largest values is; `count` is a multiple of 8.
inline int largest_at(const float* values, int count, float top)
{
    int at = 0;
    while (at + 64 < count && largest(values + at, 64) < top)
        at += 64;
    while (at + 1 < count && !(values[at] >= top))
        ++at;
    return at;
}

inline float energy(const std::complex<float>* values, int count)
{
    Float8 first{}, second{};
    int i = 0;
    for (; i + 8 <= count; i += 8) {
        first += as_float8(values + i) * as_float8(values + i);
        second += as_float8(values + i + 4) * as_float8(values + i + 4);
    }
    float sum = total(first + second);
    for (; i < count; ++i)
        sum += power(values[i]);
    return sum;
}

} // namespace gr::rff
