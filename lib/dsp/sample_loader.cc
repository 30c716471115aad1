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
    const char* __restrict bytes = static_cast<const char*>(input);
    // A file's header may leave the values unaligned.
    const auto load = [&](auto value, auto convert) {
        for (int i = 0; i < 2 * count; ++i) {
            std::memcpy(&value, bytes + i * sizeof value, sizeof value);
            parts[i] = convert(value);
        }
    };
    switch (format) {
    case SampleFormat::cf32:
        // Anything this large is damage, and would overflow when squared.
        return load(float(),
                    [](float value) { return std::abs(value) < 1e12f ? value : 0.f; });
    case SampleFormat::ci16:
        return load(int16_t(), [=](float value) { return value * scale; });
    case SampleFormat::ci8:
        return load(int8_t(), [=](float value) { return value * scale; });
    case SampleFormat::cu8:
        return load(uint8_t(), [=](float value) { return (value - 127.5f) * scale; });
    }
}

} // namespace gr::rff
