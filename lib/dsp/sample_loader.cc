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

template <class Word>
static void deal(const char* input, int count, char* __restrict even,
                 char* __restrict odd)
{
    for (int i = 0; i < count / 2; ++i) {
        std::memcpy(even + i * sizeof(Word), input + 2 * i * sizeof(Word), sizeof(Word));
        std::memcpy(odd + i * sizeof(Word), input + (2 * i + 1) * sizeof(Word),
                    sizeof(Word));
    }
}

RFF_HOT static void deal(const char* input, int width, int count, char* even, char* odd)
{
    width == 2   ? deal<uint16_t>(input, count, even, odd)
    : width == 4 ? deal<uint32_t>(input, count, even, odd)
                 : deal<uint64_t>(input, count, even, odd);
}

void load_alternately(SampleFormat format, const void* input, int count, Complex* even,
                      Complex* odd)
{
    // Dealt before they are widened, which moves fewer bytes.
    const int run = std::min(count, 512), width = bytes_per_sample(format);
    alignas(64) char evens[2048], odds[2048];
    for (int i = 0; i < count; i += run) {
        deal(static_cast<const char*>(input) + i * width, width, run, evens, odds);
        load_samples(format, evens, run / 2, even + i / 2);
        load_samples(format, odds, run / 2, odd + i / 2);
    }
}

} // namespace gr::rff
