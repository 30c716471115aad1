#include <gnuradio/rff/dsp/stages.h>

#include "frame_fit.h"
#include "line_fit.h"
#include "simd.h"

#include <Eigen/LU>

#include <algorithm>

namespace gr::rff
{
namespace
{

// Spans of the turn-on, the time before it and the time after the frame, in us.
constexpr std::array settling_edges{1, 3, 6, 11, 20, 36, 68, 132};
constexpr std::array ramp_edges{0, 1, 2, 4, 8, 16, 32, 64};
constexpr std::array lead_edges{-32, -16, -8, -3, -1};
constexpr std::array tail_edges{1, 3, 8};
constexpr float unknown_variance = 1e6;

class Terms
{
public:
    explicit Terms(Burst& frame) : d_frame(frame) {}

    void add(float value, float variance)
    {
        const bool known = std::isfinite(value) && variance < unknown_variance;
        d_frame.impairments.push_back(known ? value : 0);
        d_frame.impairment_variance.push_back(known ? std::max(variance, 1e-12f)
                                                    : unknown_variance);
    }

    void add(Complex value, float variance)
    {
        add(value.real(), variance / 2);
        add(value.imag(), variance / 2);
    }

private:
    Burst& d_frame;
};

/*! Image, cubic and leakage terms.
 *
 * The room filters a transmitter's faults just as it filters its signal. So each faulty
 * pulse is written as a mix of the wanted pulse and that pulse's first two derivatives,
 * and the room cancels.
 */
void add_steady_terms(const FrameFit& fit, Terms& terms)
{
    using Pulse = Eigen::Matrix<Complex, FrameFit::pulse_length, 1>;
    constexpr int inner = FrameFit::pulse_length - 2;
    const auto combine = [](const FrameFit::RailPulses& rails, float sign) -> Pulse {
        return (Pulse(rails.in_phase.data()) + sign * Pulse(rails.quadrature.data())) / 2;
    };
    const Pulse wanted = combine(fit.linear, 1);
    const auto early = wanted.head<inner>(), late = wanted.tail<inner>();
    const auto middle = wanted.segment<inner>(1);
    Eigen::Matrix<Complex, inner, 3> basis;
    // 1.65 in place of 2 makes the curvature orthogonal to an undistorted pulse.
    basis << middle, (late - early) / 2, late + early - 1.65f * middle;
    const Eigen::Matrix3cf inverse = (basis.adjoint() * basis).inverse();

    for (const auto& [rails, sign] : {std::pair{&fit.linear, -1.f}, {&fit.cubic, 1.f}}) {
        const Pulse faulty = combine(*rails, sign);
        const Eigen::Vector3cf mix =
            inverse * basis.adjoint().lazyProduct(faulty.segment<inner>(1));
        for (int i = 0; i < 3; ++i)
            terms.add(mix[i], rails->variance * inverse(i, i).real());
    }
    const Complex dc_gain = wanted.sum() * float(pi / 8);
    const Complex leakage = fit.constant / dc_gain;
    // In a fade, the gain at the carrier is a small difference of the pulse's large
    // parts.
    const float gain_variance = 4e-4f * fit.signal_power;
    terms.add(leakage,
              (fit.constant_variance + power(leakage) * gain_variance) / power(dc_gain));
}

/*! Regresses the phase's steps on the ideal phase's.
 *
 * The slope is the modulation index's error, and the intercept is the carrier's turn per
 * row, which is returned.
 */
double add_modulation_index(const FrameFit& fit, Terms& terms)
{
    constexpr int group_rows = FrameFit::group_rows, lag_groups = 3;
    const int group_count = fit.group_gains.size();
    std::vector<std::pair<float, float>> groups; // ideal phase, and phase error
    // Past the settling, as far as the frame's length allows.
    const int first_group = std::min(32, group_count / 3);
    groups.reserve(group_count);
    float quarter_turns = 0;
    for (int group = first_group; group < group_count; ++group) {
        float ideal = 0, slow = 0;
        for (int row = group * group_rows; row < (group + 1) * group_rows; ++row) {
            const float* chip = &fit.chips[2 * row];
            const float first_step = -chip[-1] * chip[0], second_step = chip[0] * chip[1];
            ideal += quarter_turns + 0.75f * first_step + 0.25f * second_step;
            quarter_turns += first_step + second_step;
            slow += fit.slow_phase[row];
        }
        groups.emplace_back(ideal * float(pi / 2) / group_rows,
                            slow / group_rows + fit.group_gains[group].imag());
    }
    LineFit steps;
    for (size_t i = lag_groups; i < groups.size(); ++i)
        steps.add(groups[i].first - groups[i - lag_groups].first,
                  groups[i].second - groups[i - lag_groups].second);
    terms.add(float(steps.line().slope), steps.slope_variance());
    return steps.line().intercept / (lag_groups * group_rows);
}

//! Noise over signal around some rows. Interference there raises it above the frame's.
float local_noise(const FrameFit& fit, int begin, int end)
{
    begin = std::max(begin - 4, 2);
    end += 4;
    float sum = 0;
    for (int row = begin; row < end; ++row)
        sum += fit.misfit(row);
    return std::max(sum / (end - begin), fit.noise_power) / fit.signal_power;
}

float mean_variance(float noise, int row_count)
{
    return noise / (2 * FrameFit::row_samples * row_count);
}

void add_settling(const FrameFit& fit, double turn_per_row, Terms& terms)
{
    Complex previous;
    float previous_variance = 0;
    for (size_t i = 0; i + 1 < settling_edges.size(); ++i) {
        const int begin = settling_edges[i], end = settling_edges[i + 1];
        Complex mean;
        for (int row = begin; row < end; ++row)
            mean += fit.early_gains[row] *
                    std::polar(1.f, float(fit.slow_phase[row] - turn_per_row * row));
        mean /= end - begin;
        const float variance =
            mean_variance(local_noise(fit, begin, end), end - begin) / power(mean);
        if (i > 0)
            terms.add(std::arg(mean * std::conj(previous)), variance + previous_variance);
        previous = mean;
        previous_variance = variance;
    }
}

void add_ramp(const FrameFit& fit, Terms& terms)
{
    for (size_t i = 0; i + 1 < ramp_edges.size(); ++i) {
        const int begin = ramp_edges[i], end = ramp_edges[i + 1];
        float sum = 0;
        for (int row = begin; row < end; ++row)
            sum += std::sqrt(power(fit.early_gains[row]));
        terms.add(sum / (end - begin),
                  mean_variance(local_noise(fit, begin, end), end - begin));
    }
}

//! Power outside the frame, where there is no waveform to fit.
template <class Edges>
void add_powers(const FrameFit& fit, const Edges& edges, int origin, float noise,
                Terms& terms)
{
    for (size_t i = 0; i + 1 < edges.size(); ++i) {
        const int count = edges[i + 1] - edges[i];
        float mean = 0;
        for (int row = edges[i]; row < edges[i + 1]; ++row)
            mean += fit.row_power(origin + row) / fit.signal_power / count;
        terms.add(mean - noise, mean_variance(4 * noise * std::max(mean, noise), count));
    }
}

class ImpairmentStage : public Stage
{
public:
    ImpairmentStage() : Stage({}) {}

private:
    void prepare(double sample_rate_hz) override { d_fit = FrameFit(sample_rate_hz); }

    std::vector<Burst> run(const Burst& burst) override
    {
        if (burst.psdu.size() < min_psdu_bytes || burst.psdu.size() > max_psdu_bytes)
            throw std::invalid_argument("burst has no usable PSDU");
        std::vector<Burst> frames{burst};
        Burst& frame = frames.front();
        frame.impairments.clear();
        frame.impairment_variance.clear();
        d_fit.fit(frame);

        Terms terms(frame);
        add_steady_terms(d_fit, terms);
        add_settling(d_fit, add_modulation_index(d_fit, terms), terms);
        add_ramp(d_fit, terms);
        add_powers(d_fit, lead_edges, 0, local_noise(d_fit, 0, 8), terms);
        add_powers(d_fit, tail_edges, d_fit.row_count,
                   local_noise(d_fit, d_fit.row_count - 12, d_fit.row_count - 6), terms);
        return frames;
    }

    FrameFit d_fit;
};

} // namespace

std::unique_ptr<Stage> make_impairment_stage()
{
    return std::make_unique<ImpairmentStage>();
}

const std::vector<std::string>& impairment_names()
{
    static const auto names = [] {
        std::vector<std::string> made;
        for (std::string name : {"image", "image_slope", "image_curve", "cubic",
                                 "cubic_slope", "cubic_curve", "leakage"})
            made.insert(made.end(), {name + "_re", name + "_im"});
        made.push_back("modulation_index");
        const auto add_spans = [&](std::string name, const auto& edges, size_t first) {
            for (size_t i = first; i + 1 < edges.size(); ++i)
                made.push_back(name + "_" + std::to_string(std::abs(edges[i])) + "us");
        };
        add_spans("settling", settling_edges, 1);
        add_spans("ramp", ramp_edges, 0);
        add_spans("lead", lead_edges, 0);
        add_spans("tail", tail_edges, 0);
        return made;
    }();
    return names;
}

} // namespace gr::rff
