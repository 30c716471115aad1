#include <gnuradio/rff/dsp/stages.h>

#include "despreader.h"
#include "fft.h"
#include "paper_window.h"
#include "simd.h"

#include <algorithm>
#include <optional>

namespace gr::rff
{
namespace
{

constexpr int fft_size = 4096;
constexpr float stronger_frame_ratio = 2.2f;
constexpr float unmistakable_score = 0.8f; // the lesser peaks stay under 0.7

//! The squared correlation coefficient with the SHR at each start, computed as needed.
class ShrScores
{
public:
    explicit ShrScores(double sample_rate_hz)
    {
        const auto waveform = shr_waveform(sample_rate_hz);
        d_length = waveform.size();
        std::copy(waveform.begin(), waveform.end(), d_forward.in.begin());
        d_forward.execute();
        const float scale = 1 / (fft_size * std::sqrt(energy(waveform.data(), d_length)));
        for (Complex bin : d_forward.out)
            d_filter.push_back(std::conj(bin) * scale);
    }

    void reset(const Samples& samples, int first_start)
    {
        d_samples = &samples;
        d_first = first_start;
        d_scores.clear();
        d_powers.clear();
    }

    float score(int start)
    {
        while (start - d_first >= int(d_scores.size()))
            extend();
        return d_scores[start - d_first];
    }

    //! The first start in [start, end) that scores over `least`, or else `end`.
    int first_above(float least, int start, int end)
    {
        while (start < end && !(score(start) > least)) {
            const float* scores = &d_scores[start - d_first];
            const int known = std::min<int>(end, d_first + d_scores.size()) - start;
            start +=
                std::find_if(scores, scores + known, [=](float s) { return s > least; }) -
                scores;
        }
        return start;
    }

    //! Where between samples the peak at `start` lies.
    double peak(int start)
    {
        score(start + 1);
        const float* at = &d_powers[start - d_first];
        // Near its peak, MSK's autocorrelation is nearly Gaussian.
        const float below = std::log(at[-1] / at[0]), above = std::log(at[1] / at[0]);
        const float offset = (below - above) / (2 * (below + above));
        return std::abs(offset) < 1 ? start + offset : start;
    }

private:
    RFF_HOT void extend()
    {
        const int done = d_scores.size(), begin = d_first + done;
        const int from = std::clamp(-begin, 0, fft_size);
        const int to = std::clamp(d_samples->size - begin, from, fft_size);
        Complex* block = d_forward.in.data();
        std::fill(block, block + from, Complex());
        if (from < to)
            std::copy(d_samples->data + begin + from, d_samples->data + begin + to,
                      block + from);
        std::fill(block + to, block + fft_size, Complex());

        // Energy is summed in runs: it changes little from one start to the next.
        constexpr int run = 16;
        double running[fft_size / run + 1] = {};
        for (int i = 0; i < fft_size / run; ++i)
            running[i + 1] = running[i] + energy(block + i * run, run);

        d_forward.execute();
        const Complex *spectrum = d_forward.out.data(), *filter = d_filter.data();
        Complex* filtered = d_backward.in.data();
        for (int i = 0; i < fft_size; i += 4)
            store(filtered + i,
                  complex_product(as_float8(spectrum + i), as_float8(filter + i)));
        d_backward.execute();

        const int length_runs = (d_length + 2 * run - 2) / run;
        const int run_count = fft_size / run - length_runs;
        d_scores.resize(done + run_count * run);
        d_powers.resize(d_scores.size());
        // The floor keeps FFT rounding from scoring in digital silence.
        const double floor = 1e-9 * running[fft_size / run] + 1e-30;
        const Complex* sums = d_backward.out.data();
        float *strengths = &d_powers[done], *scores = &d_scores[done];
        for (int k = 0; k < run_count; ++k) {
            const float scale = 1 / float(running[k + length_runs] - running[k] + floor);
            for (int i = k * run; i < (k + 1) * run; i += 8) {
                const Float8 strength = powers(sums + i);
                store(strengths + i, strength);
                store(scores + i, strength * scale);
            }
        }
    }

    Fft d_forward{fft_size, Direction::forward},
        d_backward{fft_size, Direction::backward};
    std::vector<Complex> d_filter;
    int d_length;
    const Samples* d_samples = nullptr;
    int d_first = 0;
    std::vector<float> d_scores, d_powers;
};

class PreambleStage : public Stage
{
public:
    PreambleStage(bool keep_preamble, float min_correlation, bool fragments)
        : Stage({"carriers_no_preamble", "carriers_with_preamble", "preambles",
                 "mirrored_preambles"}),
          d_keep_preamble(keep_preamble), d_min_correlation(min_correlation),
          d_fewest_symbols(fragments ? shr_symbols - 0.25 : header_symbols - 1)
    {
        if (!(min_correlation >= 0.1f && min_correlation < 1))
            throw std::invalid_argument("min_correlation must be from 0.1 to under 1");
    }

private:
    void prepare(double sample_rate_hz) override
    {
        d_scores.emplace(sample_rate_hz);
        d_matched = Interpolator::matched(sample_rate_hz);
        d_window = PaperWindow(sample_rate_hz);
    }

    std::vector<Burst> run(const Burst& burst) override
    {
        std::vector<Burst> frames = search(burst);
        for (Burst& frame : frames) {
            describe(frame);
            count("preambles");
        }
        count(frames.empty() ? "carriers_no_preamble" : "carriers_with_preamble");
        // Only a receiver that hears nothing needs to learn that its I and Q are swapped.
        d_patience = frames.empty() ? std::max(d_patience - 1, 0) : 16;
        if (d_patience == 0 && !search(mirror(burst)).empty())
            count("mirrored_preambles");
        return frames;
    }

    static Burst mirror(Burst burst)
    {
        const auto [conjugates, room] = Samples::allocate(burst.samples.size);
        volk_32fc_conjugate_32fc(room, burst.samples.data, conjugates.size);
        burst.samples = conjugates;
        return burst;
    }

    std::vector<Burst> search(const Burst& burst)
    {
        const double rate_hz = burst.sample_rate_hz;
        const double shortest_s = d_fewest_symbols * symbol_s;
        const int end =
            std::min(burst.search_end_index, burst.samples.size - shortest_s * rate_hz);
        int start = std::max(burst.search_begin_index, -shr_s * rate_hz);
        d_scores->reset(burst.samples, start - 1);

        std::vector<Burst> frames;
        while ((start = d_scores->first_above(d_min_correlation * d_min_correlation,
                                              start, end)) < end) {
            // The preamble repeats, so lesser peaks come a whole SHR before the true one.
            const int best = climb(start, shr_s * rate_hz);
            const int half_symbol = symbol_s / 2 * rate_hz;
            Burst frame = burst;
            bool found = best < end && read_header(frame, best);
            // A carrier that is slow to settle can make the true peak one of the lesser.
            for (; !found && start < std::min(best, end); start += half_symbol) {
                start = climb(start, half_symbol);
                found = start < std::min(best, end) && read_header(frame, start);
            }
            if (!found) {
                start = best + half_symbol;
                continue;
            }
            start =
                std::max<int>(search_again_from(frame), frame.start_index + half_symbol);
            d_scores->reset(burst.samples, start - 1);
            frames.push_back(std::move(frame));
        }
        return frames;
    }

    //! What looks like a preamble inside a payload is no frame, unless the power has
    //! risen there.
    static int search_again_from(const Burst& frame)
    {
        const int symbol = symbol_s * frame.sample_rate_hz, first = frame.start_index;
        const int end = frame.start_index + (header_symbols + 2 * frame.psdu_bytes) *
                                                symbol_s * frame.sample_rate_hz;
        float quietest = INFINITY;
        for (int at = std::max(first + 2 * symbol, 0);
             at + 2 * symbol <= std::min(end, frame.samples.size); at += 4 * symbol) {
            const float here = energy(frame.samples.data + at, 2 * symbol);
            if (here > stronger_frame_ratio * quietest)
                return at - 5 * symbol;
            quietest = std::min(quietest, here);
        }
        return end;
    }

    //! The first start from `start` on that outscores the `reach` starts after it.
    int climb(int start, int reach)
    {
        for (;;) {
            const float top = d_scores->score(start);
            const int end = start + (top > unmistakable_score ? 4 : reach);
            const int higher = d_scores->first_above(top, start + 1, end);
            if (higher >= end)
                return start;
            start = higher;
        }
    }

    bool read_header(Burst& frame, int peak)
    {
        frame.correlation = std::sqrt(d_scores->score(peak));
        if (!(frame.correlation > d_min_correlation))
            return false;
        frame.start_index = d_scores->peak(peak);
        Despreader symbols(d_matched, frame);
        for (int i = 0; i < shr_symbols; ++i)
            if (symbols.next(shr[i]) != shr[i] && i >= shr_symbols - 4)
                return false;
        const bool has_length = symbols_held(frame) >= header_symbols;
        frame.psdu_bytes = has_length ? symbols.next_byte() & 0x7f : max_psdu_bytes;
        return frame.psdu_bytes >= min_psdu_bytes;
    }

    void describe(Burst& frame)
    {
        const double start_s = frame.start_index / frame.sample_rate_hz;
        frame.time_s = frame.first_time_s + start_s;
        frame.sample = std::llround(frame.first_sample + start_s * frame.input_rate_hz);
        frame.partial_preamble = start_s < -1 / chip_rate_hz;
        d_window.measure(frame);
        if (d_keep_preamble)
            frame.preamble = d_window.preamble(remaining_offset_hz(frame));
    }

    //! Squaring leaves tens of hertz, which would show in the window at -40 dB. What is
    //! left is measured after the window, so a carrier that settles within it is not
    //! flattened.
    double remaining_offset_hz(const Burst& frame) const
    {
        const int end = std::min(shr_symbols + std::min(2 + 2 * frame.psdu_bytes, 96),
                                 symbols_held(frame));
        const int begin =
            std::min(shr_symbols, end - 4); // a fragment may have only its SHR
        Despreader symbols(d_matched, frame);
        for (int i = 0; i < begin; ++i)
            symbols.next(shr[i]);
        LineFit phases;
        double phase = 0;
        for (int i = begin; i < end; ++i) {
            const Complex before = symbols.prompt();
            symbols.next(i < shr_symbols ? shr[i] : -1);
            phase += std::arg(symbols.prompt() * std::conj(before));
            phases.add(i - begin, phase, power(symbols.prompt()));
        }
        return phases.line().slope / (2 * pi * symbol_s);
    }

    const bool d_keep_preamble;
    const float d_min_correlation;
    const double d_fewest_symbols;
    int d_patience = 0;
    std::optional<ShrScores> d_scores;
    Interpolator d_matched;
    PaperWindow d_window;
};

} // namespace

std::unique_ptr<Stage> make_preamble_stage(bool keep_preamble, float min_correlation,
                                           bool fragments)
{
    return std::make_unique<PreambleStage>(keep_preamble, min_correlation, fragments);
}

} // namespace gr::rff
