#pragma once

#include <complex>
#include <cstring>

// Hot loops are compiled for AVX2 as well and picked at load time. Arm always has NEON.
#if defined(__x86_64__) && defined(__linux__) && __GNUC__ >= 12
#define RFF_HOT __attribute__((flatten, target_clones("arch=x86-64-v3", "default")))
#else
#define RFF_HOT __attribute__((flatten))
#endif

namespace gr::rff
{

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

inline float energy(const std::complex<float>* values, int count)
{
    const float* parts = as_floats(values);
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int i = 0; i < 2 * count; ++i)
        sum += parts[i] * parts[i];
    return sum;
}

} // namespace gr::rff
