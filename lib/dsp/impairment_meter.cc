#include <gnuradio/rff/dsp/stages.h>

#include "impairment_meter.h"
#include "line_fit.h"
#include "simd.h"

#include <Eigen/LU>

#include <algorithm>
#include <numeric>

namespace gr::rff
{
namespace
{

// Spans of the turn-on, the time before it and the time after the frame, in us.
constexpr std::array settling_edges{1, 3, 6, 11, 20, 36, 68, 132};
constexpr std::array ramp_edges{0, 1, 2, 4, 8, 16, 32, 64};
constexpr std::array lead_edges{-32, -16, -8, -3, -1};
constexpr std::array tail_edges{1, 3, 8};
static_assert(first_power_term == 16 + settling_edges.size() - 2);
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
void add_steady_terms(const FrameFit& fit, float index_error, Terms& terms)
{
    // What an index error of one does to each term of an otherwise ideal radio.
    constexpr std::array spills{0.65f, -0.28f, 1.71f, 0.57f, 0.25f, 1.39f, 0.41f};
    const float* spill = spills.data();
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
            terms.add(mix[i] - index_error * *spill++,
                      rails->variance * inverse(i, i).real());
    }
    const Complex dc_gain = wanted.sum() * float(pi / 8);
    const Complex leakage = fit.constant / dc_gain;
    // In a fade, the gain at the carrier is a small difference of the pulse's large
    // parts.
    const float gain_variance = 4e-4f * fit.signal_power;
    terms.add(leakage - index_error * *spill,
              (fit.constant_variance + power(leakage) * gain_variance) / power(dc_gain));
}

/*! The slope of the path's response across the channel.
 *
 * With P(f) the spectrum of the fitted chip pulse, it is 20 log10 |P(+0.5 MHz)| /
 * |P(-0.5 MHz)|. The half sine and the transmitter's filters are even in f, and cancel.
 */
double tilt_db_per_mhz(const FrameFit::RailPulses& pulses)
{
    constexpr double radians_per_sample =
        2 * pi * 0.5e6 * FrameFit::row_s / FrameFit::row_samples;
    const Complex step = std::polar(1.f, float(radians_per_sample));
    Complex above, below, phasor = 1;
    for (int i = 0; i < FrameFit::pulse_length; ++i, phasor *= step) {
        const Complex sample = pulses.in_phase[i] + pulses.quadrature[i];
        above += sample * std::conj(phasor);
        below += sample * phasor;
    }
    return 10 * std::log10((power(above) + 1e-30) / (power(below) + 1e-30));
}

struct Carrier {
    double turn_per_row;
    float index_error, index_variance;
    float phase_noise, phase_noise_variance;
};

/*! Regresses the phase's steps on the ideal phase's.
 *
 * The slope is the modulation index's error, and the intercept is the carrier's turn.
 * What is left, beyond the amplitude's steps, is phase noise.
 */
Carrier measure_carrier(const FrameFit& fit)
{
    constexpr int group_rows = 4, lag_groups = 6;
    struct Group {
        float ideal_phase, phase, amplitude;
    };
    const RowPatterns& table = RowPatterns::table();
    const int group_count = (fit.row_count - FrameFit::closing_rows) / group_rows;
    // Past the settling, as far as the frame's length allows.
    const int first_group = std::min(64, group_count / 3);
    std::vector<Group> groups(group_count - first_group);
    float quarter_turns = 0;
    int row = first_group * group_rows;
    for (Group& group : groups) {
        float ideal = 0, turned = 0, phase = 0, amplitude = 0;
        for (int i = 0; i < group_rows; ++i, ++row) {
            ideal += turned + table.mean_turns[fit.patterns[row]];
            turned += table.end_turns[fit.patterns[row]];
            phase += fit.slow_phase[row] + fit.phase_error_rad[row];
            amplitude += fit.gain_error[row];
        }
        group = {(quarter_turns + ideal / group_rows) * float(pi / 2), phase / group_rows,
                 amplitude / group_rows};
        quarter_turns += turned;
    }

    LineFit steps;
    float squares = 0, fourth_powers = 0;
    for (size_t i = lag_groups; i < groups.size(); ++i) {
        const Group &now = groups[i], &before = groups[i - lag_groups];
        steps.add(now.ideal_phase - before.ideal_phase, now.phase - before.phase);
        const float step = now.amplitude - before.amplitude;
        squares += step * step;
        fourth_powers += step * step * step * step;
    }

    // A step holds the variance of two groups.
    const float count = groups.size() - lag_groups, added = squares / count / 2;
    const float phase_noise = steps.error_variance() / 2 - added;
    // The frame's fit has already taken up the rest of an index error.
    constexpr float visible_share = 0.93f;
    return {steps.line().intercept / (lag_groups * group_rows),
            float(steps.line().slope) / visible_share,
            float(steps.slope_variance()) / (visible_share * visible_share), phase_noise,
            (fourth_powers / count / 2 + 6 * added * std::max(phase_noise, 0.f)) / count};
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

void add_settling(const FrameFit& fit, const Carrier& carrier, Terms& terms)
{
    // Each row's phase is followed through whole turns, from the settled end backwards.
    constexpr int guide_rows = 4, row_count = settling_edges.back();
    std::array<float, row_count> guides;
    std::array<Complex, row_count> rests;
    Complex later = 1;
    float guide = 0;
    for (int first = row_count - guide_rows; first >= 0; first -= guide_rows) {
        Complex sum;
        for (int row = first; row < first + guide_rows; ++row)
            sum += fit.gain(row);
        sum /= std::sqrt(power(sum) + 1e-30f);
        guide += angle(sum * std::conj(later));
        later = sum;
        for (int row = first; row < first + guide_rows; ++row) {
            guides[row] = guide + fit.slow_phase[row];
            rests[row] = fit.gain(row) * std::conj(sum);
        }
    }
    // Less what the carrier's offset and the modulation index would do anyway.
    const RowPatterns& table = RowPatterns::table();
    float quarter_turns = 0;
    for (int row = 0; row < row_count; ++row) {
        const float ideal = quarter_turns + table.mean_turns[fit.patterns[row]];
        guides[row] -= carrier.turn_per_row * row + carrier.index_error * pi / 2 * ideal;
        quarter_turns += table.end_turns[fit.patterns[row]];
    }

    float previous = 0, previous_variance = 0;
    for (size_t i = 0; i + 1 < settling_edges.size(); ++i) {
        const int begin = settling_edges[i], end = settling_edges[i + 1];
        const float count = end - begin;
        const Complex rest = std::reduce(&rests[begin], rests.data() + end) / count;
        const float phase =
            std::reduce(&guides[begin], guides.data() + end) / count + angle(rest);
        const float variance =
            mean_variance(local_noise(fit, begin, end), end - begin) / power(rest);
        if (i > 0)
            terms.add(phase - previous, variance + previous_variance);
        previous = phase;
        previous_variance = variance;
    }
}

void add_ramp(const FrameFit& fit, Terms& terms)
{
    for (size_t i = 0; i + 1 < ramp_edges.size(); ++i) {
        const int begin = ramp_edges[i], end = ramp_edges[i + 1];
        float sum = 0;
        for (int row = begin; row < end; ++row)
            sum += std::sqrt(power(fit.gain(row)));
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

} // namespace

double measure_impairments(Burst& frame, FrameFit& fit)
{
    frame.impairments.clear();
    frame.impairment_variance.clear();
    fit.fit(frame);

    const double level_dbfs = 10 * std::log10(fit.signal_power);
    const double tilt = tilt_db_per_mhz(fit.linear);
    if (std::isfinite(level_dbfs + tilt)) {
        frame.level_dbfs = level_dbfs;
        frame.tilt_db_per_mhz = tilt;
    }

    Terms terms(frame);
    const Carrier carrier = measure_carrier(fit);
    add_steady_terms(fit, carrier.index_error, terms);
    terms.add(carrier.index_error, carrier.index_variance);
    terms.add(carrier.phase_noise, carrier.phase_noise_variance);
    add_settling(fit, carrier, terms);
    add_ramp(fit, terms);
    add_powers(fit, lead_edges, 0, local_noise(fit, 0, 8), terms);
    add_powers(fit, tail_edges, fit.row_count,
               local_noise(fit, fit.row_count - 12, fit.row_count - 6), terms);
    const double left_hz = carrier.turn_per_row / (2 * pi * FrameFit::row_s);
    return frame.cfo_hz +
           (std::isfinite(left_hz) && frame.fragment.empty() ? left_hz : 0);
}

const std::vector<std::string>& impairment_names()
{
    static const auto names = [] {
        std::vector<std::string> made;
        for (std::string name : {"image", "image_slope", "image_curve", "cubic",
                                 "cubic_slope", "cubic_curve", "leakage"})
            made.insert(made.end(), {name + "_re", name + "_im"});
        made.insert(made.end(), {"modulation_index", "phase_noise"});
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
