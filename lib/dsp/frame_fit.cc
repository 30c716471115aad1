#include "frame_fit.h"
#include "simd.h"

#include <Eigen/Cholesky>

#include <algorithm>

namespace gr::rff
{
namespace
{

constexpr int symbol_rows = chips_per_symbol / 2;
constexpr int settling_rows = 48; // left out of the fit, as are the last few
constexpr int closing_rows = 3;
// Row m meets chips 2m - 4 to 2m + 3, and products centred on chips 2m - 3 to 2m + 3.
constexpr int chips_before = 4, products_before = 3;
constexpr int constant_term = 15;

using Block = Eigen::Matrix<float, 8, 8, Eigen::RowMajor>;

//! The sum over rows of left^T right, for rows of eight floats that lie `stride` apart.
RFF_HOT void outer_sum(const float* left, int left_stride, const float* right,
                       int right_stride, int count, float* result)
{
    Float8 sums[8] = {};
    for (int row = 0; row < count; ++row, left += left_stride, right += right_stride)
        for (int i = 0; i < 8; ++i)
            sums[i] += left[i] * as_float8(right);
    std::memcpy(result, sums, sizeof sums);
}

//! The sum of a conj(b) over four interleaved complex numbers.
inline Complex row_product(const Float8& a, const Float8& b)
{
    const Float8 crossed = a * __builtin_shufflevector(b, b, 1, 0, 3, 2, 5, 4, 7, 6);
    const Complex straight = complex_sum(a * b), cross = complex_sum(crossed);
    return {straight.real() + straight.imag(), cross.imag() - cross.real()};
}

} // namespace

FrameFit::FrameFit(double sample_rate_hz)
    : d_reader(Interpolator::low_pass(sample_rate_hz, 1.7e6, 0.55e-6, 4))
{
}

RFF_HOT void FrameFit::remove_slow_phase()
{
    constexpr float low = 0.38268f, high = 0.92388f; // the half sine at our four instants
    const Float8 own{low, 0, high, 0, high, 0, low, 0};
    const Float8 before{0, high, 0, low, 0, 0, 0, 0}, after{0, 0, 0, 0, 0, low, 0, high};
    const int symbol_count = row_count / symbol_rows;
    std::vector<float> phases(symbol_count);
    Complex previous = 1;
    double unwrapped = 0;
    for (int symbol = 0; symbol < symbol_count; ++symbol) {
        Complex sum;
        for (int row = symbol * symbol_rows; row < (symbol + 1) * symbol_rows; ++row) {
            const float* chip = &d_padded_chips[chips_before + 2 * row];
            sum += row_product(as_float8(row_at(row)),
                               chip[-1] * before + chip[0] * own + chip[1] * after);
        }
        phases[symbol] = unwrapped += std::arg(sum * std::conj(previous));
        previous = sum;
    }

    slow_phase.resize(row_count);
    for (int symbol = -1; symbol < symbol_count; ++symbol) {
        const float from = phases[std::max(symbol, 0)];
        const float step =
            (phases[std::min(symbol + 1, symbol_count - 1)] - from) / symbol_rows;
        const int middle = symbol * symbol_rows + symbol_rows / 2;
        float phase = from + step / 2;
        Complex undo = std::polar(1.f, -phase);
        const Complex turn = std::polar(1.f, -step);
        for (int row = std::max(middle, 0);
             row < std::min(middle + symbol_rows, row_count); ++row) {
            Complex* samples = row_at(row);
            for (int i = 0; i < row_samples; ++i)
                samples[i] *= undo;
            slow_phase[row] = phase;
            phase += step;
            undo *= turn;
        }
    }
}

void FrameFit::solve()
{
    const int count = row_count - settling_rows - closing_rows;
    const std::pair<const float*, int> chip_rows{&d_padded_chips[2 * settling_rows], 2},
        product_rows{&d_products[8 * settling_rows], 8},
        sample_rows{as_floats(row_at(settling_rows)), 8};
    const auto outer = [count](auto left, auto right) {
        Block sum;
        outer_sum(left.first, left.second, right.first, right.second, count, sum.data());
        return sum;
    };
    using Square = Eigen::Matrix<float, 16, 16>;
    const Block mixed = outer(product_rows, chip_rows);
    Square gram;
    gram << outer(chip_rows, chip_rows), mixed.transpose(), mixed,
        outer(product_rows, product_rows);
    // A frame of repeated symbols leaves some weights open; their variance then says so.
    gram.diagonal().array() += 0.05f;
    Eigen::Matrix<float, 16, 8> moments;
    moments << outer(chip_rows, sample_rows), outer(product_rows, sample_rows);
    const Square inverse = gram.llt().solve(Square::Identity());
    Eigen::Map<Eigen::Matrix<float, 16, 8, Eigen::RowMajor>>(d_weights.data()) =
        inverse.lazyProduct(moments);

    const auto weight = [&](int term, int sample) {
        return Complex(d_weights[8 * term + 2 * sample],
                       d_weights[8 * term + 2 * sample + 1]);
    };
    const auto pulses = [&](int own_term) {
        RailPulses rails;
        for (int i = 0; i < pulse_length; ++i) {
            // A later sample of the pulse belongs to an earlier chip.
            const int even_chip = 2 - 2 * (i / 4), odd_chip = 3 - 2 * ((i + 2) / 4);
            rails.in_phase[i] = weight(own_term + even_chip, i % 4);
            rails.quadrature[i] =
                weight(own_term + odd_chip, (i + 2) % 4) * Complex(0, -1);
        }
        rails.variance = inverse.diagonal().segment<3>(own_term - 1).mean() / 2;
        return rails;
    };
    linear = pulses(chips_before);
    cubic = pulses(8 + products_before);
    constant = complex_sum(as_float8(&d_weights[8 * constant_term])) / float(row_samples);
    constant_variance = inverse(constant_term, constant_term) / row_samples;
}

RFF_HOT void FrameFit::compare_rows()
{
    gain.resize(row_count);
    misfit.resize(row_count);
    double signal = 0, noise = 0;
    for (int row = 0; row < row_count; ++row) {
        Float8 from_chips{}, from_products{};
        for (int i = 0; i < 8; ++i) {
            from_chips += d_padded_chips[2 * row + i] * as_float8(&d_weights[8 * i]);
            from_products += d_products[8 * row + i] * as_float8(&d_weights[64 + 8 * i]);
        }
        const Float8 fitted = from_chips + from_products;
        const Float8 error = as_float8(row_at(row)) - fitted;
        const Complex fitted_parts = complex_sum(fitted * fitted);
        const Complex error_parts = complex_sum(error * error);
        const float fitted_energy = fitted_parts.real() + fitted_parts.imag() + 1e-30f;
        const float error_energy = error_parts.real() + error_parts.imag();
        const Complex excess = row_product(error, fitted) / fitted_energy;
        gain[row] = 1.f + excess;
        misfit[row] = (error_energy - power(excess) * fitted_energy) / (row_samples - 1);
        if (row >= settling_rows && row < row_count - closing_rows) {
            signal += fitted_energy;
            noise += error_energy;
        }
    }
    const int fitted_samples = (row_count - settling_rows - closing_rows) * row_samples;
    signal_power = signal / fitted_samples;
    noise_power = noise / fitted_samples;
}

void FrameFit::fit(const Burst& frame)
{
    chips = packet_chips(frame.psdu);
    row_count = chips.size() / 2;
    d_padded_chips.assign(chips_before + chips.size() + 8, 0.f);
    std::copy(chips.begin(), chips.end(), d_padded_chips.begin() + chips_before);
    d_products.resize(8 * row_count);
    for (int row = 0; row < row_count; ++row) {
        const float* chip = &d_padded_chips[2 * row];
        const Float8 products =
            as_float8(chip) * as_float8(chip + 1) * as_float8(chip + 2);
        std::memcpy(&d_products[8 * row], &products, sizeof products);
        d_products[8 * row + 7] = 1;
    }

    const double row_step = row_s * frame.sample_rate_hz / (1 + frame.clock_ppm * 1e-6);
    const double step = row_step / row_samples;
    d_samples.resize((lead_rows + row_count + tail_rows) * row_samples);
    d_reader.read(frame.samples, frame.start_index - lead_rows * row_step + step / 2,
                  step, d_samples.size(), d_samples.data());
    d_first_row = std::ceil(0.5 - frame.start_index / row_step);
    d_end_row = std::floor((frame.samples.size - frame.start_index) / row_step - 0.5);

    remove_slow_phase();
    solve();
    compare_rows();
    linear.variance *= noise_power;
    cubic.variance *= noise_power;
    constant_variance *= noise_power;
}

float FrameFit::row_power(int row) const
{
    if (row < d_first_row || row >= d_end_row)
        return NAN;
    return energy(&d_samples[(lead_rows + row) * row_samples], row_samples) / row_samples;
}

} // namespace gr::rff
