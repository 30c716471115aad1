#include "frame_canceller.h"
#include "simd.h"
#include <gnuradio/rff/dsp/mixer.h>

#include <Eigen/Cholesky>

#include <algorithm>

namespace gr::rff
{
namespace
{

constexpr double row_s = 1e-6;
// A carrier settles within its first microseconds, so the smoothing grows from the
// frame's start.
constexpr int rows_per_widening = 8;

//! Sums over a triangle: two running sums, which reach `reach` values to each side in
//! all.
template <class Value>
void smooth(Value* values, int count, int reach)
{
    std::vector<Value> sums(count + 1);
    for (int pass = 0; pass < 2; ++pass) {
        for (int i = 0; i < count; ++i)
            sums[i + 1] = sums[i] + values[i];
        for (int i = 0; i < count; ++i) {
            const int here = std::min(reach, 1 + i / rows_per_widening);
            const int begin = std::max(i - (here + pass) / 2, 0),
                      end = std::min(i + (here + 1 - pass) / 2 + 1, count);
            values[i] = (sums[end] - sums[begin]) / double(end - begin);
        }
    }
}

} // namespace

FrameCanceller::FrameCanceller(double sample_rate_hz)
    : d_reader(Interpolator::resampler(sample_rate_hz, row_samples / row_s, 5)),
      d_writer(Interpolator::resampler(row_samples / row_s, sample_rate_hz, 5)),
      d_shapes(RowPatterns::count)
{
}

const FrameCanceller::Row& FrameCanceller::shape(int row) const
{
    static const Row carrier{1, 1, 1, 1, 1, 1, 1, 1};
    const size_t in_frame = row - lead_rows;
    return in_frame < d_patterns.size() ? d_shapes[d_patterns[in_frame]] : carrier;
}

RFF_HOT void FrameCanceller::fit_gains(int smoothing_rows)
{
    const int count = d_rows.size(), frame_rows = d_patterns.size();
    std::vector<std::complex<double>> ratios(count);
    for (int row = 0; row < count; ++row) {
        Float8 straight{}, crossed{}, squares{};
        for (int i = 0; i < row_samples; i += 4) {
            const Float8 heard = as_float8(&d_rows[row][i]),
                         model = as_float8(&shape(row)[i]);
            straight += heard * model;
            crossed += heard * times_j(model);
            squares += model * model;
        }
        ratios[row] =
            Complex(total(straight), total(crossed)) / (total(squares) + 1e-30f);
    }
    smooth(&ratios[0], lead_rows, 1);
    smooth(&ratios[lead_rows], frame_rows, smoothing_rows);
    smooth(&ratios[lead_rows + frame_rows], tail_rows, 1);
    d_gains.assign(ratios.begin(), ratios.end());
}

RFF_HOT void FrameCanceller::fit_shapes()
{
    constexpr int term_count = RowPatterns::term_count;
    const RowPatterns& table = RowPatterns::table();
    std::vector<Row> sums(RowPatterns::count);
    std::vector<float> weights(RowPatterns::count);
    for (size_t row = 0; row < d_patterns.size(); ++row) {
        const Complex gain = d_gains[lead_rows + row];
        Row& sum = sums[d_patterns[row]];
        for (int i = 0; i < row_samples; i += 4)
            store(&sum[i],
                  as_float8(&sum[i]) +
                      scaled(as_float8(&d_rows[lead_rows + row][i]), std::conj(gain)));
        weights[d_patterns[row]] += power(gain);
    }

    using Square = Eigen::Matrix<float, term_count, term_count>;
    using Terms = Eigen::Map<const Eigen::Matrix<float, term_count, 1>>;
    using Parts = Eigen::Map<Eigen::Matrix<float, 1, 2 * row_samples>>;
    Square gram = Square::Zero(), moments = Square::Zero();
    for (int pattern : table.possible) {
        const Terms terms(table.terms[pattern]);
        gram.noalias() += weights[pattern] * terms * terms.transpose();
        moments.noalias() += terms * Parts(as_floats(sums[pattern].data()));
    }
    gram.diagonal().array() += 1e-4f * gram(0, 0); // repeated symbols leave weights open
    const Square solution = gram.llt().solve(moments);
    for (int pattern : table.possible)
        Parts(as_floats(d_shapes[pattern].data())) =
            Terms(table.terms[pattern]).transpose().lazyProduct(solution);
}

Burst FrameCanceller::without(const Burst& frame, int smoothing_us, Burst mixture)
{
    RowPatterns::of_symbols(packet_symbols(frame.psdu), d_patterns);
    const int row_count = lead_rows + d_patterns.size() + tail_rows;
    const double step =
        row_s / row_samples * frame.sample_rate_hz / (1 + frame.clock_ppm * 1e-6);
    const double first = frame.start_index + (0.5 - lead_rows * row_samples) * step;
    d_rows.resize(row_count);
    d_reader.read(frame.samples, first, step, row_count * row_samples, d_rows[0].data());

    const RowPatterns& table = RowPatterns::table();
    for (int pattern : table.possible)
        for (int i = 0; i < row_samples; ++i)
            d_shapes[pattern][i] = table.ideal[pattern][i / 2];
    fit_gains(RowPatterns::symbol_rows);
    fit_shapes();
    fit_gains(smoothing_us);

    for (int row = 0; row < row_count; ++row) {
        const int in_frame = row - lead_rows, frame_rows = d_patterns.size();
        const bool is_inner = in_frame > 0 && in_frame + 1 < frame_rows;
        const Complex slope = is_inner ? (d_gains[row + 1] - d_gains[row - 1]) / 2.f : 0;
        const Row& model = shape(row);
        for (int i = 0; i < row_samples; ++i)
            d_rows[row][i] =
                model[i] * (d_gains[row] + slope * ((i + 0.5f) / row_samples - 0.5f));
    }

    const int size = mixture.samples.size;
    const int begin = std::clamp<double>(first, 0, size),
              end = std::clamp<double>(first + row_count * row_samples * step, 0, size);
    const auto [rest, room] = Samples::allocate(size);
    std::fill_n(room, size, Complex());
    d_writer.read({nullptr, d_rows[0].data(), row_count * row_samples},
                  (begin - first) / step, 1 / step, end - begin, room + begin);
    mix(room, size, (frame.cfo_hz - mixture.cfo_hz) / frame.sample_rate_hz, room);
    for (int i = 0; i < size; ++i)
        room[i] = mixture.samples.data[i] - room[i];
    mixture.samples = rest;
    return mixture;
}

} // namespace gr::rff
