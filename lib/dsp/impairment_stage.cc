#include <gnuradio/rff/dsp/stages.h>

#include "frame_canceller.h"
#include "impairment_meter.h"
#include "simd.h"
#include <gnuradio/rff/dsp/mixer.h>

#include <algorithm>
#include <deque>
#include <numeric>

namespace gr::rff
{
namespace
{

constexpr int block_rows = 64;
// Another frame is looked for where the fit's error is within 24 dB of the frame, and
// twice the noise.
constexpr float least_error_share = 0.004f, least_over_noise = 2;
constexpr float noise_share_in_fit = 0.62f; // of the channel's 5.3 MHz
constexpr float most_kurtosis = 1.85f; // a frame at Eb/N0 = 15 dB gives 1.5, and Wi-Fi 2
// A gain that is averaged over n us takes up 1 / (2 n) of the other frame's power, so it
// is slow until that frame has been taken out.
constexpr int first_smoothing_us = 12, later_smoothing_us = 6, refinements = 2;
// The subtraction takes some noise with it, so the fit understates the terms' errors.
// Powers over a few microseconds also catch what is left of the other frame's edges.
constexpr float steady_widening = 2, power_widening = 6;
constexpr size_t remembered_frames = 64;

double end_index(const Burst& frame)
{
    return frame.start_index +
           (header_symbols + 2 * frame.psdu.size()) * symbol_s * frame.sample_rate_hz;
}

//! What tells one frame from any other.
struct Sighting {
    Sighting(const Burst& frame)
        : channel(frame.channel), sample(frame.sample), psdu(frame.psdu)
    {
    }

    bool is_of(const Burst& frame) const
    {
        return channel == frame.channel &&
               std::abs(double(sample) - frame.sample) < symbol_s * frame.input_rate_hz &&
               psdu == frame.psdu;
    }

    int channel;
    int64_t sample;
    std::vector<uint8_t> psdu;
};

bool is_among(const std::deque<Sighting>& sightings, const Burst& frame)
{
    return std::any_of(sightings.begin(), sightings.end(),
                       [&](const Sighting& other) { return other.is_of(frame); });
}

void remember(std::deque<Sighting>& sightings, const Burst& frame)
{
    sightings.emplace_back(frame);
    if (sightings.size() > remembered_frames)
        sightings.pop_front();
}

//! NaN unless all of the 32 us from `index` on were recorded.
float power_at(const Burst& burst, double index)
{
    const int count = 32e-6 * burst.sample_rate_hz;
    if (!(index >= 0 && index + count <= burst.samples.size))
        return NAN;
    return noise_share_in_fit * energy(burst.samples.data + int(index), count) / count;
}

bool may_hide_another(const Burst& frame, const FrameFit& fit)
{
    if (frame.clipped || !frame.fragment.empty())
        return false;
    std::vector<float> errors; // by block, after the turn-on
    for (int row = block_rows; row + block_rows <= fit.row_count - FrameFit::closing_rows;
         row += block_rows) {
        const float* eighths = &fit.error_power[row / 8];
        errors.push_back(std::accumulate(eighths, eighths + block_rows / 8, 0.f) * 8 /
                         block_rows);
    }
    const double per_us = 1e-6 * frame.sample_rate_hz;
    float noise = std::fmin(power_at(frame, 8 * per_us),
                            power_at(frame, frame.samples.size - 40 * per_us));
    for (float error : errors)
        noise = std::fmin(noise, error);
    const float least =
        std::max(least_error_share * fit.signal_power, least_over_noise * noise);

    float kurtosis_sum = 0;
    int loud_blocks = 0;
    for (size_t i = 0; i < errors.size(); ++i) {
        if (errors[i] > least) {
            kurtosis_sum += std::min(
                fit.error_kurtosis((i + 1) * block_rows, (i + 2) * block_rows), 2.2f);
            ++loud_blocks;
        }
    }
    if (loud_blocks > 3)
        return kurtosis_sum < most_kurtosis * loud_blocks;
    // The shortest frame is 5.5 blocks long, so one that fills fewer shows outside too.
    for (double index : {frame.start_index - 64 * per_us, end_index(frame) + 16 * per_us})
        if (const float power = power_at(frame, index);
            std::isnan(power) ? loud_blocks > 0 : power > least)
            return true;
    return false;
}

class ImpairmentStage : public Stage
{
public:
    explicit ImpairmentStage(bool keep_samples)
        : Stage({"collisions", "preambles", "frames_decoded", "duplicates"}),
          d_keep_samples(keep_samples)
    {
    }

    void restart() override
    {
        d_decoded.clear();
        d_recovered.clear();
    }

private:
    void prepare(double sample_rate_hz) override
    {
        d_fit = FrameFit(sample_rate_hz);
        d_canceller.reset();
    }

    std::vector<Burst> run(const Burst& burst) override
    {
        if ((burst.psdu.size() < min_psdu_bytes && burst.fragment.empty()) ||
            burst.psdu.size() > max_psdu_bytes)
            throw std::invalid_argument("burst has no usable PSDU");
        if (is_among(
                d_recovered,
                burst)) { // the decoder has now found it too, and has counted it again
            count("frames_decoded", -1);
            count("duplicates");
            return {};
        }
        std::vector<Burst> frames{burst};
        const double settled_hz = measure_impairments(frames[0], d_fit);
        remember(d_decoded, burst);
        if (may_hide_another(frames[0], d_fit))
            separate(frames);
        if (!frames[0].collision) // separate() measures both frames again
            move_carrier(frames[0], settled_hz);
        return frames;
    }

    void move_carrier(Burst& frame, double cfo_hz) const
    {
        frame.samples = d_keep_samples ? samples_at(frame, cfo_hz) : Samples{};
        frame.cfo_hz = cfo_hz;
    }

    //! The frames in `burst`'s samples that start in a range.
    std::vector<Burst> decode(Burst burst, double begin_index, double end_index)
    {
        burst.search_begin_index =
            std::max(begin_index, -6.1 * symbol_s * burst.sample_rate_hz);
        burst.search_end_index = end_index;
        burst.psdu.clear();
        burst.interference = false;
        d_decoder->restart();
        return d_pipeline.process(burst);
    }

    //! With its carrier, timing, SNR and window taken from `cleaned`, and then measured.
    Burst measured_again(const Burst& frame, const Burst& cleaned)
    {
        const double reach = symbol_s * frame.sample_rate_hz;
        Burst result = frame;
        result.samples = samples_at(cleaned, frame.cfo_hz);
        for (Burst& found :
             decode(cleaned, frame.start_index - reach, frame.start_index + reach))
            if (Sighting(frame).is_of(found))
                result = std::move(found);
        result.collision = true;
        move_carrier(result, measure_impairments(result, d_fit));
        for (size_t i = 0; i < result.impairment_variance.size(); ++i)
            result.impairment_variance[i] *=
                i < first_power_term ? steady_widening : power_widening;
        return result;
    }

    //! Subtracts the one frame in `frames`, and adds any that lay under it.
    void separate(std::vector<Burst>& frames)
    {
        const Burst mixture = frames[0];
        if (!d_canceller)
            d_canceller.emplace(mixture.sample_rate_hz);
        Burst rest = d_canceller->without(mixture, first_smoothing_us, mixture);
        std::vector<Burst> others;
        for (Burst& other :
             decode(rest, mixture.start_index - max_frame_s * mixture.sample_rate_hz,
                    end_index(mixture)))
            if (end_index(other) > mixture.start_index && !is_among(d_decoded, other) &&
                !is_among(d_recovered, other))
                others.push_back(std::move(other));
        if (others.empty())
            return;

        Burst alone;
        for (int round = 0; round < refinements; ++round) {
            alone = mixture;
            for (Burst& other : others) {
                other.samples = samples_at(rest, other.cfo_hz);
                alone = d_canceller->without(other, later_smoothing_us, alone);
            }
            rest = d_canceller->without(alone, later_smoothing_us, mixture);
        }
        frames[0] = measured_again(mixture, alone);
        for (const Burst& other : others) {
            frames.push_back(measured_again(other, rest));
            for (const char* name : {"collisions", "preambles", "frames_decoded"})
                count(name);
            remember(d_recovered, other);
        }
        for (Burst& frame : frames)
            if (mixture.preamble.empty())
                frame.preamble.clear();
        std::sort(frames.begin(), frames.end(),
                  [](const Burst& a, const Burst& b) { return a.sample < b.sample; });
    }

    const bool d_keep_samples;
    FrameFit d_fit;
    std::optional<FrameCanceller> d_canceller;
    const std::shared_ptr<Stage> d_decoder = make_decoder_stage();
    Pipeline d_pipeline{{make_cfo_stage(), make_preamble_stage(true), d_decoder}};
    std::deque<Sighting> d_decoded, d_recovered;
};

} // namespace

std::unique_ptr<Stage> make_impairment_stage(bool keep_samples)
{
    return std::make_unique<ImpairmentStage>(keep_samples);
}

} // namespace gr::rff
