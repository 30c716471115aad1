#include <gnuradio/rff/dsp/mixer.h>

#include "simd.h"

namespace gr::rff
{

RFF_HOT static void mix_runs(const Complex* input, int count, double cycles_per_sample,
                             Complex* output)
{
    constexpr int run = 128;
    const auto step = std::polar(1.0, 2 * pi * cycles_per_sample);
    std::complex<double> turn = 1, phase = 1;
    Complex table[run];
    for (Complex& entry : table) {
        entry = turn;
        turn *= step;
    }
    for (int begin = 0; begin < count; begin += run, phase *= turn) {
        const Complex base(phase);
        const int length = std::min(run, count - begin);
        int i = 0;
        for (; i + 4 <= length; i += 4) {
            const Float8 phasors = scaled(as_float8(table + i), base);
            store(output + begin + i,
                  complex_product(as_float8(input + begin + i), phasors));
        }
        for (; i < length; ++i)
            output[begin + i] = input[begin + i] * table[i] * base;
    }
}

void mix(const Complex* input, int count, double cycles_per_sample, Complex* output)
{
    mix_runs(input, count, cycles_per_sample, output);
}

Samples samples_at(const Burst& burst, double cfo_hz)
{
    const auto [shifted, room] = Samples::allocate(burst.samples.size);
    mix(burst.samples.data, shifted.size, (burst.cfo_hz - cfo_hz) / burst.sample_rate_hz,
        room);
    return shifted;
}

} // namespace gr::rff
