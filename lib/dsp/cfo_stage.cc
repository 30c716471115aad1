#include <gnuradio/rff/dsp/stages.h>

#include "fft.h"
#include "simd.h"
#include "tone_canceller.h"
#include <gnuradio/rff/dsp/interpolator.h>
#include <gnuradio/rff/dsp/mixer.h>

#include <algorithm>

namespace gr::rff
{
namespace
{

// At this rate the squared signal's lines fit, and lie a whole number of bins apart.
constexpr double search_rate_hz = 3.2e6;
constexpr int fft_size = 2048;
constexpr int hop = fft_size / 2;
constexpr int line_bin = 640; // 1 MHz
constexpr int reach_bins = 332;
constexpr int grid_size = 4 * reach_bins; // half-bin steps, both ways

// The product of the two lines' powers, each over its surroundings. Noise passes in about
// one window of 300, which costs one preamble search.
constexpr float line_threshold = 50;
constexpr float filled_line = 0.3f * fft_size; // a clean frame throughout gives 0.35
constexpr float filled_power = filled_line * filled_line * filled_line * filled_line;
constexpr double same_carrier_hz = 1e3;
constexpr int most_tones = 3;

struct Carrier {
    double offset_hz;
    double weight;
    int first_window, last_window;
};

//! Squares in place at a steady level, so that a weak frame shows beside a strong one.
//! Whole runs are done, so zeros must follow.
RFF_HOT void square_levelled(Complex* samples, int count)
{
    constexpr int run = 64;
    for (int begin = 0; begin < count; begin += run) {
        const float gain =
            std::min(run, count - begin) / (energy(samples + begin, run) + 1e-30f);
        for (Complex* at = samples + begin; at < samples + begin + run; at += 4)
            store(at, complex_product(as_float8(at), as_float8(at)) * gain);
    }
}

//! The product of the two lines' powers, on the bins and then half-way between them.
//! Returns what that is for noise.
RFF_HOT float pair_powers(const Complex* spectrum, float* grid)
{
    const Complex* upper = spectrum + line_bin - reach_bins;
    const Complex* lower = spectrum + fft_size - line_bin - reach_bins;
    constexpr int count = 2 * reach_bins;
    // Neighbouring bins' difference is nearly the spectrum half-way between them.
    const auto between = [](const Complex* at) {
        return powers(as_float8(at) - as_float8(at + 1),
                      as_float8(at + 4) - as_float8(at + 5));
    };
    for (int i = 0; i < count; i += 8) {
        store(grid + i, powers(upper + i) * powers(lower + i));
        store(grid + count + i, between(upper + i) * between(lower + i) / 4);
    }
    return (energy(upper, count) * energy(lower, count) + 1e-9f) / (count * count);
}

//! The strongest pair's power and its bin, from 0. Clears the grid around it.
RFF_HOT std::pair<float, double> take_strongest(float* grid)
{
    constexpr int count = 2 * reach_bins;
    const float top = largest(grid, grid_size);
    const int at = largest_at(grid, grid_size, top), bin = at % count;
    for (float* half : {grid, grid + count})
        std::fill(half + std::max(bin - 4, 0), half + std::min(bin + 5, count), 0.f);
    return {top, bin - reach_bins + 0.5 * (at / count)};
}

//! The peak of the two lines' joint power near `bin`.
RFF_HOT double refine(const Complex* spectrum, double bin)
{
    constexpr int span = 24;
    const int first = std::floor(bin) - span / 2 + 1;
    const auto line_power = [&](float from_first) {
        // Between bins, a DFT is the sum of its bins weighted by 1 / distance.
        Float8 upper{}, lower{};
        for (int k = 0; k < span; k += 4) {
            const Float8 weights = 1 / (from_first - k - Float8{0, 0, 1, 1, 2, 2, 3, 3});
            upper += as_float8(spectrum + line_bin + first + k) * weights;
            lower += as_float8(spectrum + fft_size - line_bin + first + k) * weights;
        }
        const float taper = std::sin(float(pi) * (from_first - std::round(from_first)));
        return std::sqrt(power(complex_sum(upper)) * power(complex_sum(lower))) * taper *
               taper;
    };
    float at = bin - first + 1e-3f;
    for (float reach : {0.25f, 0.1f}) {
        const float below = line_power(at - reach), above = line_power(at + reach);
        const float bend = 2 * line_power(at) - below - above;
        if (bend > 0)
            at += reach * std::clamp((above - below) / (2 * bend), -2.f, 2.f);
    }
    return first + double(at);
}

class CfoStage : public Stage
{
public:
    CfoStage()
        : Stage({"bursts_not_oqpsk", "bursts_oqpsk", "carriers", "tones_cancelled"})
    {
    }

private:
    void prepare(double sample_rate_hz) override
    {
        d_matched = Interpolator::matched(sample_rate_hz);
    }

    std::vector<Burst> run(const Burst& input) override
    {
        Burst burst = input;
        const double step = burst.sample_rate_hz / search_rate_hz;
        for (int tones = 0;; ++tones) {
            d_filtered.resize(burst.samples.size / step);
            d_matched.read(burst.samples, 0, step, d_filtered.size(), d_filtered.data());
            const auto tone_hz = d_tones.find(d_filtered, search_rate_hz);
            if (!tone_hz || tones == most_tones ||
                !ToneCanceller::cancel(burst, *tone_hz))
                break;
            count("tones_cancelled");
        }

        std::vector<Burst> corrected;
        for (const Carrier& carrier : find_carriers(burst.search_end_index / step)) {
            // A weak frame may show only from its second or third window on.
            const double begin = (carrier.first_window - 2) * hop * step;
            const double end = (carrier.last_window * hop + fft_size) * step;
            if (end < burst.search_begin_index)
                continue;
            Burst& output = corrected.emplace_back(burst);
            output.search_begin_index = std::max(burst.search_begin_index, begin);
            output.search_end_index = std::min(burst.search_end_index, end);
            output.cfo_hz += carrier.offset_hz;
            output.samples = samples_at(burst, output.cfo_hz);
            count("carriers");
        }
        count(corrected.empty() ? "bursts_not_oqpsk" : "bursts_oqpsk");
        return corrected;
    }

    //! Strongest first: of two estimates of one carrier, the decoder keeps the first.
    std::vector<Carrier> find_carriers(double search_end)
    {
        const int count = d_filtered.size();
        d_filtered.resize(count + fft_size);
        square_levelled(d_filtered.data(), count);

        std::vector<Carrier> carriers;
        const int last_begin =
            std::min<double>(std::max(count - 3 * hop / 2, 0), search_end + hop);
        for (int window = 0; window * hop <= last_begin; ++window) {
            d_fft.execute(&d_filtered[window * hop]);
            const float noise = pair_powers(d_fft.out.data(), d_grid.data());
            float strongest = 0;
            // A second pair can be another radio's frame, before or after the first.
            for (int pair = 0; pair < 2; ++pair) {
                const auto [top, bin] = take_strongest(d_grid.data());
                if (!(top > std::max(line_threshold * noise, strongest / 16)))
                    break;
                strongest = std::max(strongest, top);
                const double offset_hz =
                    refine(d_fft.out.data(), bin) * search_rate_hz / fft_size / 2;
                merge(carriers, {offset_hz, top, window, window});
            }
            // No other frame can hide in a window that one fills, so it needs no overlap.
            // A short frame keeps the overlap, for a finer estimate.
            window += window >= 4 && strongest > filled_power &&
                      (window + 2) * hop <= last_begin;
        }
        std::stable_sort(
            carriers.begin(), carriers.end(),
            [](const auto& a, const auto& b) { return a.weight > b.weight; });
        return carriers;
    }

    static void merge(std::vector<Carrier>& carriers, const Carrier& found)
    {
        for (Carrier& carrier : carriers) {
            const double apart_hz = found.offset_hz - carrier.offset_hz;
            if (std::abs(apart_hz) < same_carrier_hz &&
                found.first_window - carrier.last_window <= 3) {
                carrier.weight += found.weight;
                carrier.offset_hz += apart_hz * found.weight / carrier.weight;
                carrier.last_window = found.last_window;
                return;
            }
        }
        carriers.push_back(found);
    }

    Interpolator d_matched;
    ToneCanceller d_tones;
    Fft d_fft{fft_size, Direction::forward};
    std::vector<Complex> d_filtered;
    std::array<float, grid_size> d_grid;
};

} // namespace

std::unique_ptr<Stage> make_cfo_stage() { return std::make_unique<CfoStage>(); }

} // namespace gr::rff
