#include <gnuradio/rff/dsp/stages.h>

#include "despreader.h"

#include <algorithm>
#include <deque>

namespace gr::rff
{
namespace
{

// A frame's far sidelobes, 10 MHz away, carry its chips with an equal echo 1 us apart.
// No room echoes that late and that strongly, and a fade looks like a negative echo.
constexpr float ghost_echo = 0.6f;
constexpr size_t remembered_frames = 256;

struct Decoded {
    int64_t sample;
    int channel;
    float level;
    std::vector<uint8_t> psdu;
};

class DecoderStage : public Stage
{
public:
    DecoderStage()
        : Stage({"frames_decoded", "bad_fcs", "truncated", "duplicates", "ghosts"})
    {
    }

    void restart() override { d_recent.clear(); }

private:
    void prepare(double sample_rate_hz) override
    {
        d_matched = Interpolator::matched(sample_rate_hz);
    }

    std::vector<Burst> run(const Burst& burst) override
    {
        const int symbol_count = header_symbols + 2 * burst.psdu_bytes;
        const double symbol_step = symbol_s * burst.sample_rate_hz;
        const double end_index = burst.start_index + symbol_count * symbol_step;
        if (is_duplicate(burst))
            return reject("duplicates");
        if (end_index - symbol_step / 2 > burst.samples.size)
            return reject("truncated");

        Burst frame = burst;
        Despreader symbols(d_matched, burst);
        for (int known : shr)
            symbols.next(known);
        symbols.next_byte();
        frame.psdu.resize(burst.psdu_bytes);
        for (uint8_t& byte : frame.psdu)
            byte = symbols.next_byte();
        if (burst.psdu_bytes < min_psdu_bytes || crc16(frame.psdu) != 0)
            return reject("bad_fcs");
        if (!(symbols.echo() < ghost_echo) || is_harmonic(frame, symbols.level()))
            return reject("ghosts");

        const Line timing = symbols.timing();
        frame.start_index = timing.intercept;
        frame.clock_ppm = std::clamp((symbol_step / timing.slope - 1) * 1e6, -1e3, 1e3);
        for (size_t i = 0; i + 1 < burst.tone_spans.size(); i += 2)
            frame.interference |=
                burst.tone_spans[i + 1] > burst.start_index + symbol_step &&
                burst.tone_spans[i] < end_index - symbol_step;
        d_recent.push_back({frame.sample, frame.channel, symbols.level(), frame.psdu});
        if (d_recent.size() > remembered_frames)
            d_recent.pop_front();
        count("frames_decoded");
        return {std::move(frame)};
    }

    template <class Test>
    bool any_simultaneous(const Burst& burst, Test test) const
    {
        return std::any_of(d_recent.begin(), d_recent.end(), [&](const Decoded& other) {
            return std::abs(double(other.sample) - burst.sample) <
                       symbol_s * burst.input_rate_hz &&
                   test(other);
        });
    }

    //! Overlapping pieces, or two estimates of one carrier, find a frame twice.
    bool is_duplicate(const Burst& burst) const
    {
        return any_simultaneous(
            burst, [&](const Decoded& other) { return other.channel == burst.channel; });
    }

    //! An overdriven receiver copies a frame, weaker and misshapen, onto other channels.
    //! The channelizer sees to it that the original comes first.
    bool is_harmonic(const Burst& frame, float level) const
    {
        const auto is_original = [&](const Decoded& other) {
            return other.level > 2 * level && other.psdu == frame.psdu;
        };
        return frame.correlation < 0.8 && any_simultaneous(frame, is_original);
    }

    std::vector<Burst> reject(const char* reason)
    {
        count(reason);
        return {};
    }

    Interpolator d_matched;
    std::deque<Decoded> d_recent;
};

} // namespace

std::unique_ptr<Stage> make_decoder_stage() { return std::make_unique<DecoderStage>(); }

} // namespace gr::rff
