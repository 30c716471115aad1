#include <gnuradio/rff/dsp/channel_extractor.h>

#include "fft.h"
#include "sample_loader.h"
#include "simd.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>
#include <tuple>

namespace gr::rff
{
namespace
{

constexpr double pass_hz = 2.3e6;
constexpr double stop_hz = 3e6;
constexpr double edge_hz = 0.28e6; // a sheer edge to the band would ring past the overlap
constexpr double piece_search_s = 3e-3; // bounds the delay on a channel that stays open
constexpr double guard_s = 10e-6;
static_assert((piece_search_s + noise_lead_s + max_frame_s + 0.2e-3) * max_burst_rate_hz <
              Samples::pooled_size);

int burst_fft_size(const BandPlan& plan)
{
    for (int size : {192, 224, 256, 288, 320})
        if (size * plan.sample_rate_hz / plan.fft_size >= min_burst_rate_hz)
            return size;
    return 384;
}

double roll_off(double hz, double from_hz, double to_hz)
{
    if (hz <= from_hz || hz >= to_hz)
        return hz <= from_hz;
    return (1 + std::cos(pi * (hz - from_hz) / (to_hz - from_hz))) / 2;
}

struct Mark {
    int64_t sample;
    long double time_s;
    double center_hz;
};

struct Channel {
    int center_bin = 0;
    std::vector<float> response; // from the lowest frequency up; each twice, for I and Q
    Burst burst;                 // what has been gathered so far
    Complex* room = nullptr;     // where its samples are written; null while closed
    int clipped_cells = 0;
    float peak_power = 0; // of a cell
};

struct Ended {
    Burst burst;
    float peak_power;
};

} // namespace

struct ChannelExtractor::State {
    State(SampleFormat format, const BandPlan& plan)
        : format(format), plan(plan), wide(plan.fft_size, Direction::forward),
          narrow(burst_fft_size(plan), Direction::backward),
          decimation(double(plan.fft_size) / narrow.size()),
          rate_hz(plan.sample_rate_hz / decimation), cell_outputs(narrow.size() / 8 * 7),
          current{0, 0, plan.center_hz}, latest(current)
    {
        tune(plan.center_hz);
    }

    long double time_s(const Mark& from, double sample) const
    {
        return from.time_s + (sample - from.sample) / (long double)plan.sample_rate_hz;
    }

    void tune(double center_hz)
    {
        plan = plan.retuned(center_hz);
        covered = plan.channel_mask();
        const double bin_hz = plan.sample_rate_hz / plan.fft_size;
        for (int number : plan.channels()) {
            Channel& channel = channels[number - first_channel];
            channel.center_bin = std::lround(plan.offset_hz(number) / bin_hz);
            channel.response.resize(2 * narrow.size());
            for (int i = 0; i < narrow.size(); ++i) {
                const int bin = channel.center_bin + i - narrow.size() / 2;
                const double away_hz = std::abs(bin * bin_hz - plan.offset_hz(number));
                const double outside_hz =
                    std::abs(bin * bin_hz) - plan.sample_rate_hz / 2;
                channel.response[2 * i] = channel.response[2 * i + 1] =
                    roll_off(away_hz, pass_hz, stop_hz) *
                    roll_off(outside_hz, -edge_hz, edge_hz) / plan.fft_size;
            }
            channel.burst.channel = number;
            channel.burst.sample_rate_hz = rate_hz;
            channel.burst.input_rate_hz = plan.sample_rate_hz;
            channel.burst.cfo_hz = channel.center_bin * bin_hz - plan.offset_hz(number);
        }
    }

    //! The input sample at the present cell's output `index`.
    double input_sample(int index) const
    {
        return double(cell * plan.cell_samples - plan.overlap / 2) + index * decimation;
    }

    int output_index(double sample) const
    {
        return std::clamp(std::ceil((sample - input_sample(0)) / decimation), 0.0,
                          double(cell_outputs));
    }

    void filter(const Channel& channel)
    {
        // Blocks start 7/8 of an FFT apart, so the mixer's phase is an eighth root of 1.
        const int eighths = (channel.center_bin & 7) * (cell & 7) & 7;
        constexpr float root = 0.70710678f;
        constexpr float cosines[] = {1, root, 0, -root, -1, -root, 0, root};
        const Complex mixer{cosines[eighths], cosines[(eighths + 6) & 7]};
        const int half = narrow.size() / 2;
        for (int i = 0; i < narrow.size();) {
            const int from = (channel.center_bin + i - half) & (wide.size() - 1);
            const int to = i < half ? i + half : i - half;
            const int run = std::min(wide.size() - from, narrow.size() - std::max(to, i));
            const Complex* bins = &wide.out[from];
            const float* response = &channel.response[2 * i];
            Complex* target = &narrow.in[to];
            int k = 0;
            for (; k + 4 <= run; k += 4)
                store(target + k,
                      scaled(as_float8(bins + k), mixer) * as_float8(response + 2 * k));
            for (; k < run; ++k)
                target[k] = bins[k] * mixer * response[2 * k];
            i += run;
        }
        narrow.execute();
    }

    void begin(Channel& channel, double first_sample, double search_begin_s)
    {
        std::tie(channel.burst.samples, channel.room) =
            Samples::allocate(Samples::pooled_size);
        channel.burst.samples.size = 0;
        channel.burst.first_sample = first_sample;
        channel.burst.first_time_s = time_s(current, first_sample);
        channel.burst.search_begin_index = search_begin_s * rate_hz;
        channel.clipped_cells = channel.peak_power = 0;
    }

    void hand_on(Channel& channel, double search_end_index)
    {
        Burst& burst = ended.emplace_back(Ended{channel.burst, channel.peak_power}).burst;
        burst.search_end_index = search_end_index;
        burst.clipped = channel.clipped_cells > 1;
        ++counters["bursts_detected"];
    }

    void close(Channel& channel)
    {
        if (channel.room)
            hand_on(channel, channel.burst.samples.size);
        channel.room = nullptr;
        channel.burst.samples = {};
    }

    static void append(Channel& channel, const Complex* values, int count)
    {
        std::memcpy(channel.room + channel.burst.samples.size, values,
                    count * sizeof(Complex));
        channel.burst.samples.size += count;
    }

    void cut_piece(Channel& channel)
    {
        const double lead_s = noise_lead_s + 2 * guard_s;
        const int advance = piece_search_s * rate_hz;
        const double search_end = advance + (lead_s + guard_s) * rate_hz;
        if (channel.burst.samples.size <
            search_end + (max_frame_s + 2 * guard_s) * rate_hz)
            return;
        const int clipped_cells = channel.clipped_cells;
        hand_on(channel, search_end);
        const Samples whole = channel.burst.samples;
        begin(channel, channel.burst.first_sample + advance * decimation, lead_s);
        append(channel, whole.data + advance, whole.size - advance);
        channel.clipped_cells = clipped_cells / 8;
    }

    RFF_HOT void gather(const Activity& activity, int from, int to)
    {
        for (int slot = 0; slot < channel_count && from < to; ++slot) {
            Channel& channel = channels[slot];
            if (!((activity.open_channels & covered) >> slot & 1)) {
                if (channel.room)
                    close(channel);
                continue;
            }
            // A frame whose preamble began before the burst can still be read.
            if (!channel.room)
                begin(channel, input_sample(from), -6.1 * symbol_s);
            filter(channel);
            const Complex* valid = narrow.out.data() + narrow.size() / 16;
            append(channel, valid + from, to - from);
            channel.clipped_cells += activity.clipped;
            channel.peak_power =
                std::max(channel.peak_power, energy(valid, cell_outputs));
            cut_piece(channel);
        }
    }

    //! A burst that may be a far stronger one's harmonic waits for that one to go first.
    void release(std::vector<Burst>& done)
    {
        std::stable_sort(ended.begin(), ended.end(), [](const Ended& a, const Ended& b) {
            return a.peak_power > b.peak_power;
        });
        const auto must_wait = [this](const Ended& weaker) {
            const Burst& burst = weaker.burst;
            const double end_sample =
                burst.first_sample + burst.search_end_index * decimation;
            return std::any_of(
                channels.begin(), channels.end(), [&](const Channel& other) {
                    return other.room && other.burst.channel != burst.channel &&
                           other.burst.first_sample + noise_lead_s * plan.sample_rate_hz <
                               end_sample &&
                           other.peak_power >
                               (burst.clipped ? 4 : 300) * weaker.peak_power;
                });
        };
        const auto ready = std::stable_partition(ended.begin(), ended.end(), must_wait);
        for (auto next = ready; next != ended.end(); ++next)
            done.push_back(std::move(next->burst));
        ended.erase(ready, ended.end());
    }

    //! Of the cell at `samples`, whose first `count` exist, and the overlap before it.
    void transform(const char* samples, int count, Complex dc)
    {
        const int64_t before = std::min<int64_t>(cell * plan.cell_samples, plan.overlap);
        const int first = plan.overlap - before,
                  end = std::max(plan.overlap + count, first);
        std::fill_n(wide.in.begin(), first, dc);
        load_samples(format, samples - before * bytes_per_sample(format), end - first,
                     &wide.in[first]);
        std::fill(wide.in.begin() + end, wide.in.end(), dc);
        wide.execute({samples + plan.cell_bytes(format), int(plan.cell_bytes(format))});
        wide.out[0] -= dc * float(wide.size());
    }

    void extract(const char* samples, int count, const Activity& activity,
                 std::vector<Burst>& done)
    {
        cell -= activity.late_cells;
        for (int back = activity.late_cells; back > 0; --back, ++cell) {
            transform(samples - back * plan.cell_bytes(format), plan.cell_samples,
                      activity.dc);
            gather(activity, output_index(current.sample), cell_outputs);
        }
        if (activity.open_channels)
            transform(samples, count, activity.dc);
        int from = output_index(0);
        while (!marks.empty() && marks.front().sample < input_sample(cell_outputs)) {
            const int to = output_index(marks.front().sample);
            gather(activity, from, to);
            for (Channel& channel : channels)
                close(channel);
            current = marks.front();
            marks.pop_front();
            if (current.center_hz != plan.center_hz)
                tune(current.center_hz);
            from = to;
        }
        gather(activity, from, output_index(end_sample));
        if (!ended.empty())
            release(done);
        ++cell;
    }

    const SampleFormat format;
    BandPlan plan;
    Fft wide, narrow;
    const double decimation, rate_hz;
    const int cell_outputs;
    uint16_t covered = 0;
    std::array<Channel, channel_count> channels;
    Mark current, latest;
    std::deque<Mark> marks;
    std::vector<Ended> ended;
    int64_t cell = 0;
    double end_sample = std::numeric_limits<double>::infinity();
    Counters counters{
        {"bursts_detected", 0}, {"gaps", 0}, {"samples_lost", 0}, {"retunes", 0}};
};

ChannelExtractor::ChannelExtractor(SampleFormat format, const BandPlan& plan)
    : d_state(std::make_unique<State>(format, plan))
{
}

ChannelExtractor::~ChannelExtractor() = default;

void ChannelExtractor::extract(const void* cell, const Activity& activity,
                               std::vector<Burst>& done)
{
    d_state->extract(static_cast<const char*>(cell), d_state->plan.cell_samples, activity,
                     done);
}

void ChannelExtractor::finish(const void* rest, int sample_count, Activity activity,
                              std::vector<Burst>& done)
{
    State& state = *d_state;
    const BandPlan& plan = state.plan;
    const char* const samples = static_cast<const char*>(rest);
    state.end_sample = state.cell * plan.cell_samples + sample_count;
    state.extract(samples, sample_count, activity, done);
    // The filter lags, so the very last samples come out of one more cell.
    activity.late_cells = 0;
    state.extract(samples + plan.cell_bytes(state.format),
                  sample_count - plan.cell_samples, activity, done);
    for (Channel& channel : state.channels)
        state.close(channel);
    state.release(done);
}

void ChannelExtractor::mark(int64_t sample, long double time_s, double center_hz)
{
    State& state = *d_state;
    const double jump_s = time_s - state.time_s(state.latest, sample);
    const bool jumped = std::abs(jump_s) > 1e-6;
    const bool retuned = center_hz != state.latest.center_hz;
    if (!jumped && !retuned)
        return;
    state.marks.push_back(state.latest = {sample, time_s, center_hz});
    if (sample == 0)
        return;
    state.counters["retunes"] += retuned;
    state.counters["gaps"] += jumped;
    if (jump_s > 1e-6)
        state.counters["samples_lost"] +=
            std::llround(jump_s * state.plan.sample_rate_hz);
}

long double ChannelExtractor::time_s(int64_t sample) const
{
    return d_state->time_s(d_state->latest, sample);
}

double ChannelExtractor::center_hz() const { return d_state->latest.center_hz; }

const Counters& ChannelExtractor::counters() const { return d_state->counters; }

} // namespace gr::rff
