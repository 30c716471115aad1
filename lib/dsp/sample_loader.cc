#include "sample_loader.h"
#include "simd.h"

namespace gr::rff
{

float quantum(SampleFormat format)
{
    return format == SampleFormat::cf32   ? 0.f
           : format == SampleFormat::ci16 ? 1.f / 32768
                                          : 1.f / 128;
}

RFF_HOT void load_samples(SampleFormat format, const void* input, int count,
                          Complex* output)
{
    float* __restrict parts = as_floats(output);
    const float scale = quantum(format);
    const auto load = [&](const auto* __restrict values, auto convert) {
        for (int i = 0; i < 2 * count; ++i)
            parts[i] = convert(values[i]);
    };
    switch (format) {
    case SampleFormat::cf32:
        // Anything this large is damage, and would overflow when squared.
        return load(static_cast<const float*>(input),
                    [](float value) { return std::abs(value) < 1e12f ? value : 0.f; });
    case SampleFormat::ci16:
        return load(static_cast<const int16_t*>(input),
                    [=](float value) { return value * scale; });
    case SampleFormat::ci8:
        return load(static_cast<const int8_t*>(input),
                    [=](float value) { return value * scale; });
    case SampleFormat::cu8:
        return load(static_cast<const uint8_t*>(input),
                    [=](float value) { return (value - 127.5f) * scale; });
    }
}

RFF_HOT static void deal(const Complex* samples, int count, Complex* even, Complex* odd)
{
    for (int i = 0; i < count; i += 8) {
        const Float8 a = as_float8(samples + i), b = as_float8(samples + i + 4);
        store(even + i / 2, __builtin_shufflevector(a, b, 0, 1, 4, 5, 8, 9, 12, 13));
        store(odd + i / 2, __builtin_shufflevector(a, b, 2, 3, 6, 7, 10, 11, 14, 15));
    }
}

void load_alternately(SampleFormat format, const void* input, int count, Complex* even,
                      Complex* odd)
{
    constexpr int run = 128;
    alignas(64) float parts[2 * run];
    Complex* samples = reinterpret_cast<Complex*>(parts);
    const int width = bytes_per_sample(format);
    for (int i = 0; i < count; i += run) {
        const char* from = static_cast<const char*>(input) + i * width;
        for (int byte = 0; byte < run * width; byte += 64)
            __builtin_prefetch(from + count * width + byte, 0, 2); // for the next block
        load_samples(format, from, run, samples);
        deal(samples, run, even + i / 2, odd + i / 2);
    }
}

} // namespace gr::rff
