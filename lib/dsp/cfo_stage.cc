#include <gnuradio/rff/dsp/stages.h>

#include "fft.h"
#include "simd.h"
#include "tone_canceller.h"
#include <gnuradio/rff/dsp/interpolator.h>
#include <gnuradio/rff/dsp/mixer.h>

#include <algorithm>
#include <numeric>

namespace gr::rff
{
namespace
{

// At this rate the squared signal's lines fit, and lie a whole number of bins apart.
constexpr double search_rate_hz = 3.2e6;
constexpr int fft_size = 2048;
constexpr int hop = fft_size / 2;
constexpr int line_bin = 640; // 1 MHz
constexpr int reach_bins = 330;
constexpr int grid_size = 4 * reach_bins; // half-bin steps, both ways
constexpr double grid_step_hz = search_rate_hz / fft_size / 4;

// The product of the two lines' powers, each over its surroundings. Noise passes in about
// one window of 300, which costs one preamble search.
constexpr float line_threshold = 50;
constexpr double same_carrier_hz = 1e3;
constexpr int most_tones = 3;

struct Carrier {
    double offset_hz;
    double weight;
    int first_window, last_window;
};

//! Squares at a steady level, so that a weak frame shows beside a strong one.
RFF_HOT void square_levelled(const std::vector<Complex>& input,
                             std::vector<Complex>& output)
{
    constexpr int run = 64;
    const int count = input.size();
    output.resize(count + fft_size);
    for (int begin = 0; begin < count; begin += run) {
        const int length = std::min(run, count - begin);
        const Complex* __restrict from = &input[begin];
        Complex* __restrict to = &output[begin];
        const float gain = length / (energy(from, length) + 1e-30f);
        for (int i = 0; i < length; ++i)
            to[i] = from[i] * from[i] * gain;
    }
    std::fill(output.begin() + count, output.end(), Complex());
}

//! Fills `grid` with the strength of the line pair at each offset; returns the greatest.
RFF_HOT float pair_strengths(const Complex* spectrum, float* __restrict grid)
{
    const Complex* upper = spectrum + line_bin - reach_bins;
    const Complex* lower = spectrum + fft_size - line_bin - reach_bins;
    constexpr int count = 2 * reach_bins;
    const float scale =
        count * count / (energy(upper, count) * energy(lower, count) + 1e-9f);
    for (int i = 0; i < count; ++i) {
        grid[2 * i] = power(upper[i]) * power(lower[i]) * scale;
        // Neighbouring bins' difference is nearly the spectrum half-way between them.
        grid[2 * i + 1] =
            power(upper[i] - upper[i + 1]) * power(lower[i] - lower[i + 1]) * (scale / 4);
    }
    float top = 0;
#pragma omp simd reduction(max : top)
    for (int i = 0; i < grid_size; ++i)
        top = grid[i] > top ? grid[i] : top;
    return top;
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
        square_levelled(d_filtered, d_squared);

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
            remove_offset(output, carrier.offset_hz);
            count("carriers");
        }
        count(corrected.empty() ? "bursts_not_oqpsk" : "bursts_oqpsk");
        return corrected;
    }

    static void remove_offset(Burst& burst, double offset_hz)
    {
        std::vector<Complex> shifted(burst.samples.size);
        mix(burst.samples.data, burst.samples.size, -offset_hz / burst.sample_rate_hz,
            shifted.data());
        burst.samples = Samples::own(std::move(shifted));
        burst.cfo_hz += offset_hz;
    }

    //! Strongest first.
    std::vector<Carrier> find_carriers(double search_end)
    {
        std::vector<Carrier> carriers;
        const int last_begin = std::min<double>(
            std::max<int>(d_filtered.size() - 3 * hop / 2, 0), search_end + hop);
        for (int window = 0; window * hop <= last_begin; ++window) {
            std::copy_n(&d_squared[window * hop], fft_size, d_fft.in.begin());
            d_fft.execute();
            const float top = pair_strengths(d_fft.out.data(), d_grid.data());
            if (!(top > line_threshold))
                continue;
            // A second pair can be another radio's frame, before or after the first.
            const float least = std::max(line_threshold, top / 16);
            for (int pair = 0; pair < 2; ++pair) {
                const int at =
                    std::max_element(d_grid.begin(), d_grid.end()) - d_grid.begin();
                if (!(d_grid[at] > least))
                    break;
                merge(carriers, {refine(at), d_grid[at], window, window});
                std::fill(d_grid.begin() + std::max(at - 8, 0),
                          d_grid.begin() + std::min(at + 9, grid_size), 0.f);
            }
        }
        std::stable_sort(
            carriers.begin(), carriers.end(),
            [](const auto& a, const auto& b) { return a.weight > b.weight; });
        return carriers;
    }

    //! The peak of the two lines' summed power near grid point `at`.
    double refine(int at) const
    {
        const int nearest = at / 2 - reach_bins;
        const auto line_power = [&](double bin) {
            // Between bins, a DFT is the sum of its bins weighted by 1 / distance.
            double total = 0;
            for (int line : {line_bin, fft_size - line_bin}) {
                std::complex<double> sum;
                for (int k = nearest - 12; k <= nearest + 13; ++k)
                    sum += std::complex<double>(d_fft.out[line + k]) / (bin - k);
                total += std::norm(sum);
            }
            return total * std::pow(std::sin(pi * bin), 2);
        };
        double bin = at / 2.0 - reach_bins + 1e-3;
        for (double reach : {0.25, 0.1}) {
            const double below = line_power(bin - reach), above = line_power(bin + reach);
            const double bend = 2 * line_power(bin) - below - above;
            if (bend > 0)
                bin += reach * std::clamp((above - below) / (2 * bend), -2.0, 2.0);
        }
        return 2 * bin * grid_step_hz;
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
    Fft d_fft{fft_size, FFTW_FORWARD};
    std::vector<Complex> d_filtered, d_squared;
    std::array<float, grid_size> d_grid;
};

} // namespace

std::unique_ptr<Stage> make_cfo_stage() { return std::make_unique<CfoStage>(); }

} // namespace gr::rff
