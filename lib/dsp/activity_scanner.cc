#include <gnuradio/rff/dsp/activity_scanner.h>

#include "fft.h"
#include "sample_loader.h"
#include "simd.h"
#include "trackers.h"

#include <cmath>
#include <numeric>
#include <stdexcept>

namespace gr::rff
{
namespace
{

// Bands alternate between channel centres (even) and the gaps between them (odd), from
// one channel below the first to one above the last.
constexpr int band_count = 2 * (channel_count + 2) - 1;
constexpr int center_band(int slot) { return 2 * (slot + 1); }
constexpr double band_half_width_hz = 0.65e6;
constexpr double widest_bin_hz = 0.5e6;
constexpr double snapshot_interval_s = 12e-6;

// Multiples of the threshold. One cell opens a channel at 8 times it, and no cell adds
// more than 4 times it to the moving average.
constexpr float strong_factor = 8, cell_limit_factor = 4;
constexpr double average_s = 420e-6;
// Of the threshold's excess over 1, for an average of twice the length. Noise then passes
// either about as often.
constexpr float long_average_share = 0.58f;
// A frame 4 times over the strong threshold has surely ended once its channel is back
// under 2.5 times the floor for three cells.
constexpr float loud_factor = 4, quiet_ratio = 2.5f;
constexpr int ending_cells = 3;
constexpr double weak_tail_s = 0.7e-3;
constexpr float taper_gain = 1.5f;
constexpr double warm_up_s = 6e-3;
constexpr int slow_cells = 3; // between looks at the level and at clipping

// A frame's power density at the next channel's centre, and in the gap, with margin.
constexpr float sidelobe_share = 1.5e-4f;
constexpr float gap_share = 0.03f;

using PerChannel = std::array<float, channel_count>;
using PerBand = std::array<float, band_count>;

uint16_t above(const PerChannel& values, float threshold)
{
    int channels = 0;
#pragma omp simd reduction(| : channels)
    for (int slot = 0; slot < channel_count; ++slot)
        channels |= int(values[slot] > threshold) << slot;
    return channels;
}

//! Clipping piles samples up on the extreme value, wherever the converter's limit lies.
RFF_HOT bool is_clipped(const Complex* samples, int count, float quantum)
{
    const float* parts = as_floats(samples);
    const float peak = largest(parts, 2 * count);
    int at_peak = 0;
    for (int i = 0; i < 2 * count; ++i)
        at_peak += parts[i] == peak;
    return peak > 100 * quantum && at_peak >= 6 + count / 16;
}

} // namespace

struct ActivityScanner::State {
    State(SampleFormat format, const BandPlan& plan, double threshold_db)
        : format(format), plan(plan), weak_ratio(std::pow(10, threshold_db / 10)),
          fft(std::max(16, 1 << int(std::ceil(
                               std::log2(plan.sample_rate_hz / widest_bin_hz)))),
              Direction::forward),
          snapshots(std::max(3l, std::lround(plan.cell_samples / plan.sample_rate_hz /
                                             snapshot_interval_s))),
          average_cells(plan.cells(average_s)), strong_lead(plan.cells(noise_lead_s) + 2),
          weak_lead(plan.cells(longest_lead_s)), weak_tail(plan.cells(weak_tail_s)),
          warm_up_cells(plan.cells(warm_up_s)), samples(std::max(256, fft.size())),
          taper(2 * fft.size()), spectrum(fft.size()), peaks(fft.size()),
          ratios(2 * average_cells)
    {
        for (int i = 0; i < fft.size(); ++i)
            taper[2 * i] = taper[2 * i + 1] =
                (1 - std::cos(2 * pi * (i + 0.5) / fft.size())) / fft.size();
        for (int to = 0; to < channel_count; ++to)
            for (int from = -1; from <= channel_count; ++from)
                sidelobes[from + 1][to] =
                    from == to ? 0 : sidelobe_share / std::pow(from - to, 4);
        tune(plan.center_hz);
    }

    void tune(double center_hz)
    {
        plan = plan.retuned(center_hz);
        covered = plan.channel_mask();
        const double bin_hz = plan.sample_rate_hz / fft.size();
        const double half = fft.size() / 2;
        for (int band = 0; band < band_count; ++band) {
            const double middle_hz =
                plan.offset_hz(first_channel - 1) + band * channel_spacing_hz / 2;
            const auto bin = [&](double edge_hz) {
                return int(std::clamp(std::ceil(edge_hz / bin_hz), -half, half));
            };
            bins[band] = {bin(middle_hz - band_half_width_hz),
                          bin(middle_hz + band_half_width_hz)};
            band_scales[band] = 1.f / std::max(bins[band].second - bins[band].first, 1);
        }
        floors = {};
        block_power = {};
        dc = {};
        tuned_cell = cell;
    }

    Activity& at(int64_t index) { return ring[index & (ring.size() - 1)]; }

    void open(uint16_t channels, int64_t first_cell, int64_t last_cell)
    {
        if (!channels)
            return;
        int& late_cells = at(decided_cells).late_cells;
        late_cells =
            std::max<int>(late_cells, decided_cells - std::max<int64_t>(first_cell, 0));
        for (auto i = std::max(first_cell, decided_cells); i <= last_cell; ++i)
            at(i).open_channels |= channels;
    }

    PerBand measure(const char* input)
    {
        const int size = fft.size();
        const int stride = plan.cell_samples / snapshots * bytes_per_sample(format);
        const Complex offset = dc.value();
        const Float8 offsets = Float8{1, 0, 1, 0, 1, 0, 1, 0} * offset.real() +
                               Float8{0, 1, 0, 1, 0, 1, 0, 1} * offset.imag();
        Complex *const in = fft.in.data(), *const out = fft.out.data();
        const float* const weights = taper.data();
        float *const sums = spectrum.data(), *const tops = peaks.data();
        std::fill_n(sums, size, 0.f);
        for (int snapshot = 0; snapshot < snapshots; ++snapshot) {
            // The next cell is in no cache of ours, and too far on for the hardware.
            const char* next = input + plan.cell_bytes(format) + snapshot * stride;
            for (int byte = 0; byte < size * bytes_per_sample(format); byte += 64)
                __builtin_prefetch(next + byte);
            load_samples(format, input + snapshot * stride, size, in);
            for (int i = 0; i < size; i += 4)
                store(in + i, (as_float8(in + i) - offsets) * as_float8(weights + 2 * i));
            fft.execute();
            dc.add(out[0] + offset);
            for (int i = 0; i < size; i += 8)
                store(sums + i, as_float8(sums + i) + powers(out + i));
        }
        for (int i = 0; keeps_peaks && i < size; i += 8)
            store(tops + i, larger(as_float8(sums + i), as_float8(tops + i)));
        if (cell % slow_cells == 0) {
            Float8 whole{};
            for (int i = 0; i < size; i += 8)
                whole += as_float8(sums + i);
            band_power = total(whole) / (taper_gain * snapshots) + power(offset);
        }
        at(cell).power = band_power;

        PerBand density;
        for (int band = 0; band < band_count; ++band) {
            const auto [begin, end] = bins[band];
            float sum = 0;
            for (int bin = begin; bin < end; ++bin)
                sum += sums[bin & (size - 1)];
            density[band] = sum * band_scales[band];
        }
        return density;
    }

    PerChannel ratio_to_background(const PerBand& density) const
    {
        Float8 leakage[2] = {};
        for (int from = -1; from <= channel_count; ++from)
            for (int half = 0; half < 2; ++half)
                leakage[half] += as_float8(&sidelobes[from + 1][8 * half]) *
                                 density[center_band(from)];

        PerChannel ratio;
        for (int slot = 0; slot < channel_count; ++slot) {
            const int own = center_band(slot);
            float wideband = 0;
            for (int side : {-1, 1}) {
                const float beyond = density[own + 2 * side];
                const float gap = density[own + side] -
                                  1.5f * floors[own + side].value() -
                                  gap_share * (beyond + density[own]);
                // A narrow interferer in the gap does not reach the next channel too.
                wideband = std::max(wideband, std::min(gap, 3 * beyond));
            }
            // A spur or weak traffic lifts the centre's floor but not the gaps'.
            const float floor =
                std::min(floors[own].value(), 1.08f * std::max(floors[own - 1].value(),
                                                               floors[own + 1].value()));
            ratio[slot] =
                density[own] / (floor + leakage[slot / 8][slot % 8] + 1.6f * wideband);
        }
        return ratio;
    }

    void track_background(const PerBand& density)
    {
        for (int band = 0; band < band_count; ++band)
            block_power[band] += density[band];
        if ((cell - tuned_cell + 1) % average_cells != 0)
            return;
        for (int band = 0; band < band_count; ++band)
            floors[band].update(block_power[band] / average_cells);
        block_power = {};
        dc.end_block();
    }

    ChannelProbe probe(int slot, float density) const
    {
        const float floor = floors[center_band(slot)].value();
        const float bins_in_2_mhz = 2e6 * fft.size() / plan.sample_rate_hz;
        return {uint8_t(first_channel + slot), density > 4 * floor,
                floor * bins_in_2_mhz / (taper_gain * snapshots)};
    }

    uint16_t weak_channels() const
    {
        Float8 sums[2][2] = {}; // of the last `average_cells`, and of as many before them
        size_t row = cell % ratios.size();
        for (auto& sum : sums) {
            for (int i = 0; i < average_cells; ++i, row = (row ? row : ratios.size()) - 1)
                for (int half = 0; half < 2; ++half)
                    sum[half] += as_float8(&ratios[row][8 * half]);
        }
        const float long_ratio = 1 + long_average_share * (weak_ratio - 1);
        PerChannel excess;
        for (int half = 0; half < 2; ++half)
            store(&excess[8 * half],
                  larger(sums[0][half] - weak_ratio * average_cells,
                         sums[0][half] + sums[1][half] - long_ratio * 2 * average_cells));
        return above(excess, 0);
    }

    //! Whether the loud frames have just ended, and nothing else is under way.
    bool has_fallen_silent(const PerChannel& ratio, const PerBand& density)
    {
        if (const uint16_t loud =
                above(ratio, loud_factor * strong_factor * weak_ratio)) {
            loud_channels |= loud;
            loud_cell = cell;
        } else if (!loud_channels || cell - loud_cell > weak_lead) {
            loud_channels = 0;
            return false;
        }
        ++quiet_cells;
        for (int slot = 0; slot < channel_count; ++slot)
            if (const int band = center_band(slot);
                loud_channels >> slot & 1 &&
                !(density[band] < quiet_ratio * floors[band].value()))
                quiet_cells = 0;
        if (quiet_cells < ending_cells || at(cell).open_channels)
            return false;
        loud_channels = 0;
        return true;
    }

    RFF_HOT void scan(const char* input)
    {
        const PerBand density = measure(input);
        const bool warming_up = cell - tuned_cell < warm_up_cells;
        PerChannel ratio = ratio_to_background(density);
        if (cell - tuned_cell < average_cells)
            ratio.fill(1);
        track_background(density);
        if (const int slot = cell % channel_count; covered >> slot & 1 && !warming_up)
            at(cell).probe = probe(slot, density[center_band(slot)]);

        const uint16_t strong = above(ratio, strong_factor * weak_ratio);
        open(strong & covered, cell - strong_lead, cell + 3);

        // Cells at a strong frame's edges stay out of the average, or every frame would
        // get a weak one's margins. That is known one cell late.
        const uint16_t near_strong = strong | strong_before[0] | strong_before[1];
        PerChannel& entry = ratios[cell % ratios.size()];
        for (int slot = 0; slot < channel_count; ++slot)
            entry[slot] =
                near_strong >> slot & 1
                    ? 1.f
                    : std::min(ratio_before[slot], cell_limit_factor * weak_ratio);
        strong_before = {strong, strong_before[0]};
        ratio_before = ratio;

        open(weak_channels() & covered, cell - weak_lead, cell + weak_tail);
        if (warming_up)
            open(covered, cell, cell);

        if (!strong && !warming_up) {
            clipped = false;
        } else if (cell % slow_cells == 0) {
            const int count = std::min<int>(samples.size(), plan.cell_samples);
            load_samples(format, input, count, samples.data());
            clipped = is_clipped(samples.data(), count, quantum(format));
        }
        at(cell).clipped = clipped;
        is_silent = has_fallen_silent(ratio, density);
        ++cell;
    }

    void decide(std::vector<Activity>& decided)
    {
        Activity& oldest = at(decided_cells++);
        oldest.dc = dc.value();
        decided.push_back(oldest);
        oldest = {};
    }

    const SampleFormat format;
    BandPlan plan;
    const float weak_ratio;
    Fft fft;
    const int snapshots, average_cells, strong_lead, weak_lead, weak_tail, warm_up_cells;
    std::vector<Complex> samples;
    std::vector<float> taper, spectrum, peaks;
    std::array<std::pair<int, int>, band_count> bins;
    std::array<PerChannel, channel_count + 2> sidelobes;
    uint16_t covered = 0;

    std::array<NoiseFloor, band_count> floors;
    PerBand band_scales, block_power;
    DcOffset dc;
    float band_power = 0;
    bool clipped = false, keeps_peaks = false, is_silent = false;
    uint16_t loud_channels = 0;
    int quiet_cells = 0;
    std::vector<PerChannel> ratios;
    PerChannel ratio_before{};
    std::array<uint16_t, 2> strong_before{};
    std::array<Activity, 128> ring; // spans the longest lead and tail
    int64_t cell = 0, tuned_cell = 0, loud_cell = 0, decided_cells = 0;
};

ActivityScanner::ActivityScanner(SampleFormat format, const BandPlan& plan,
                                 double threshold_db)
    : d_state(std::make_unique<State>(format, plan, threshold_db))
{
    if (!(threshold_db >= 0 && threshold_db <= 100))
        throw std::invalid_argument("threshold_db must be 0 to 100");
}

ActivityScanner::~ActivityScanner() = default;

void ActivityScanner::scan(const void* cell, std::vector<Activity>& decided)
{
    d_state->scan(static_cast<const char*>(cell));
    const int delay = d_state->is_silent ? 0 : delay_cells();
    while (d_state->cell - d_state->decided_cells > delay)
        d_state->decide(decided);
}

void ActivityScanner::finish(std::vector<Activity>& decided)
{
    State& state = *d_state;
    if (state.cell > state.decided_cells)
        state.at(state.cell).open_channels |= state.at(state.cell - 1).open_channels;
    while (state.decided_cells <= state.cell)
        state.decide(decided);
    decided.back().last = true;
}

void ActivityScanner::retune(double center_hz)
{
    if (center_hz != d_state->plan.center_hz)
        d_state->tune(center_hz);
}

std::vector<float> ActivityScanner::take_spectrum()
{
    std::vector<float> peaks(d_state->peaks.size());
    d_state->keeps_peaks = true;
    peaks.swap(d_state->peaks);
    std::rotate(peaks.begin(), peaks.begin() + peaks.size() / 2, peaks.end());
    return peaks;
}

const BandPlan& ActivityScanner::plan() const { return d_state->plan; }

int ActivityScanner::delay_cells() const { return d_state->weak_lead; }

} // namespace gr::rff
