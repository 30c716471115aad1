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

} // namespace gr::rff
