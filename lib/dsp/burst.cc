#include <gnuradio/rff/dsp/band_plan.h>
#include <gnuradio/rff/dsp/burst.h>

#include <algorithm>
#include <cmath>
#include <mutex>
#include <stdexcept>

namespace gr::rff
{

namespace
{

//! Buffers this large would otherwise go back to the kernel, and fault in again.
class Pool
{
public:
    Complex* take()
    {
        std::scoped_lock lock(d_mutex);
        if (d_spare.empty())
            return make(Samples::pooled_size);
        Complex* buffer = d_spare.back();
        d_spare.pop_back();
        return buffer;
    }

    void give_back(Complex* buffer)
    {
        std::scoped_lock lock(d_mutex);
        if (d_spare.size() < most_spare)
            d_spare.push_back(buffer);
        else
            destroy(buffer);
    }

    static Complex* make(int size)
    {
        return static_cast<Complex*>(::operator new(size * sizeof(Complex), alignment));
    }
    static void destroy(Complex* buffer) { ::operator delete(buffer, alignment); }

private:
    static constexpr size_t most_spare = 256;
    static constexpr std::align_val_t alignment{64};
    std::mutex d_mutex;
    std::vector<Complex*> d_spare;
};

Pool& pool = *new Pool; // never destroyed: bursts may outlive static objects

} // namespace

std::pair<Samples, Complex*> Samples::allocate(int size)
{
    const auto held = size > pooled_size
                          ? std::shared_ptr<Complex>(Pool::make(size), Pool::destroy)
                          : std::shared_ptr<Complex>(pool.take(), [](Complex* buffer) {
                                pool.give_back(buffer);
                            });
    return {{held, held.get(), size}, held.get()};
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

Pipeline::Pipeline(std::vector<std::shared_ptr<Stage>> stages)
    : d_stages(std::move(stages))
{
}

std::vector<Burst> Pipeline::process(const Burst& burst)
{
    if (d_stages.empty())
        return {burst};
    std::vector<Burst> results;
    descend(burst, 0, results);
    return results;
}

void Pipeline::descend(const Burst& burst, size_t depth, std::vector<Burst>& results)
{
    for (Burst& next : d_stages[depth]->process(burst)) {
        if (depth + 1 < d_stages.size())
            descend(next, depth + 1, results);
        else
            results.push_back(std::move(next));
    }
}

Counters Pipeline::counters() const
{
    Counters all;
    for (const auto& stage : d_stages)
        for (const auto& [name, count] : stage->counters())
            all[name] += count;
    return all;
}

} // namespace gr::rff
