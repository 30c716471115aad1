#pragma once

#include <gnuradio/rff/dsp/phy.h>

#include <map>
#include <memory>
#include <optional>
#include <string>

namespace gr::rff
{

using Counters = std::map<std::string, uint64_t>;

//! A read-only run of samples that stages share without copying.
struct RFF_API Samples {
    std::shared_ptr<const void> owner;
    const Complex* data = nullptr;
    int size = 0;

    static constexpr int pooled_size = 60'000; // holds the channelizer's longest piece

    //! New samples, and where to write them.
    static std::pair<Samples, Complex*> allocate(int size);
    static Samples copy(const Complex* values, int size);
};

//! One channel's active stretch; each stage fills in more. docs/messages.md has the keys.
//! An "index" counts `samples`; a "sample" counts the wideband input.
struct Burst {
    Samples samples;
    double sample_rate_hz = 0;
    double input_rate_hz = 0;
    double first_sample = 0;
    double first_time_s = 0;
    int channel = 0;
    double cfo_hz = 0; // what lies at 0 Hz, counted from the channel's centre
    bool clipped = false;
    double search_begin_index = 0; // frames may start in this range
    double search_end_index = 0;

    std::vector<float> tone_spans; // pairs of indices, between which a tone was taken out

    double start_index = 0;
    int64_t sample = 0;
    double time_s = 0;
    double correlation = 0;
    double snr_db = 0;
    bool snr_estimated = false;
    bool partial_preamble = false;
    int psdu_bytes = 0;
    std::vector<Complex> preamble;

    std::vector<uint8_t> psdu;
    std::vector<uint8_t> fragment; // all its symbols, if the samples end within the frame
    double clock_ppm = 0;
    bool interference = false;
    bool collision = false;

    std::optional<double> level_dbfs, tilt_db_per_mhz;
    std::vector<float> impairments;
    std::vector<float> impairment_variance;

    //! Calls visit(key, field) for what outlives `samples`.
    template <class Self, class Visit>
    static void frame_fields(Self& burst, Visit&& visit)
    {
        visit("time", burst.time_s);
        visit("sample", burst.sample);
        visit("channel", burst.channel);
        visit("snr_db", burst.snr_db);
        visit("cfo_hz", burst.cfo_hz);
        visit("clock_ppm", burst.clock_ppm);
        visit("correlation", burst.correlation);
        visit("clipped", burst.clipped);
        visit("interference", burst.interference);
        visit("collision", burst.collision);
        visit("partial_preamble", burst.partial_preamble);
        visit("snr_estimated", burst.snr_estimated);
        visit("preamble", burst.preamble);
        visit("level_dbfs", burst.level_dbfs);
        visit("tilt_db_per_mhz", burst.tilt_db_per_mhz);
        visit("impairments", burst.impairments);
        visit("impairment_variance", burst.impairment_variance);
    }

    //! Calls visit(key, field) for what describes `samples`.
    template <class Self, class Visit>
    static void sample_fields(Self& burst, Visit&& visit)
    {
        visit("sample_rate_hz", burst.sample_rate_hz);
        visit("input_rate_hz", burst.input_rate_hz);
        visit("first_sample", burst.first_sample);
        visit("first_time_s", burst.first_time_s);
        visit("search_begin_index", burst.search_begin_index);
        visit("search_end_index", burst.search_end_index);
        visit("tone_spans", burst.tone_spans);
        visit("start_index", burst.start_index);
        visit("psdu_bytes", burst.psdu_bytes);
    }
};

//! A step that turns one burst into none, one or several.
class RFF_API Stage
{
public:
    virtual ~Stage() = default;
    //! Throws std::invalid_argument on a burst that no earlier stage could have made.
    std::vector<Burst> process(const Burst& burst);
    //! Forgets earlier bursts, before a stream whose sample numbers start again.
    virtual void restart() {}
    const Counters& counters() const { return d_counters; }

protected:
    explicit Stage(std::initializer_list<const char*> counter_names);
    void count(const char* name, int change = 1) { d_counters.at(name) += change; }

private:
    //! Called before the first burst, and when the bursts' sample rate changes.
    virtual void prepare(double sample_rate_hz) = 0;
    virtual std::vector<Burst> run(const Burst& burst) = 0;

    Counters d_counters;
    double d_sample_rate_hz = 0;
};

//! Stages in series.
class RFF_API Pipeline
{
public:
    explicit Pipeline(std::vector<std::shared_ptr<Stage>> stages);
    //! What the last stage gives. Depth first, so that a burst stays in the cache.
    std::vector<Burst> process(const Burst& burst);
    Counters counters() const;

private:
    void descend(const Burst& burst, size_t depth, std::vector<Burst>& results);

    std::vector<std::shared_ptr<Stage>> d_stages;
};

} // namespace gr::rff
