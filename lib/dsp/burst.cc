#include <gnuradio/rff/dsp/band_plan.h>
#include <gnuradio/rff/dsp/burst.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace gr::rff
{

std::pair<Samples, Complex*> Samples::allocate(int size)
{
    // As floats, which are not zeroed first.
    const std::shared_ptr<float[]> held(new float[2 * size]);
    Complex* room = reinterpret_cast<Complex*>(held.get());
    return {{held, room, size}, room};
}

Samples Samples::copy(const Complex* values, int size)
{
    const auto [samples, room] = allocate(size);
    std::copy_n(values, size, room);
    return samples;
}

Stage::Stage(std::initializer_list<const char*> counter_names)
{
    for (const char* name : counter_names)
        d_counters[name] = 0;
}

std::vector<Burst> Stage::process(const Burst& burst)
{
    const auto require = [](bool holds, const char* key) {
        if (!holds)
            throw std::invalid_argument(std::string("burst has no usable ") + key);
    };
    constexpr double max_index = 1e7;
    require(burst.sample_rate_hz >= min_burst_rate_hz &&
                burst.sample_rate_hz <= max_burst_rate_hz,
            "sample_rate_hz");
    require(burst.samples.size < max_index, "length");
    require(std::abs(burst.start_index) < max_index, "start_index");
    require(std::abs(burst.search_begin_index) < max_index, "search_begin_index");
    require(std::abs(burst.search_end_index) < max_index, "search_end_index");
    require(std::abs(burst.cfo_hz) < 1e6, "cfo_hz");
    require(std::abs(burst.clock_ppm) < 1e4, "clock_ppm");
    require(burst.psdu_bytes >= 0 && burst.psdu_bytes <= max_psdu_bytes, "psdu_bytes");

    if (burst.sample_rate_hz != d_sample_rate_hz)
        prepare(d_sample_rate_hz = burst.sample_rate_hz);
    return run(burst);
}

} // namespace gr::rff
