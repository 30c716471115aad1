#include "frame_fit.h"
#include "simd.h"

#include <Eigen/Cholesky>

#include <algorithm>

namespace gr::rff
{
namespace
{

constexpr int symbol_rows = chips_per_symbol / 2;
// The preamble stays out of the fit: a carrier that is still settling there would bias
// short frames more than long ones.
constexpr int settling_rows = 144;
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

//! Seven products of three chips for each row, and then the constant.
RFF_HOT void multiply_chips(const float* chips, int row_count, float* products)
{
    constexpr Float8 last{0, 0, 0, 0, 0, 0, 0, 1};
    for (int row = 0; row < row_count; ++row, chips += 2)
        store(products + 8 * row, as_float8(chips) * as_float8(chips + 1) *
                                          as_float8(chips + 2) * (1 - last) +
                                      last);
}

//! Sums a conj(b) over rows of four complex numbers.
struct InnerProduct {
    Float8 straight{}, turned{};

    void add(const Float8& a, const Float8& b)
    {
        straight += a * b;
        turned += a * times_j(b);
    }
    Complex sum() const { return {total(straight), total(turned)}; }
};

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
    const float* padded = &d_padded_chips[chips_before];
    Complex* rows = row_at(0);
    std::vector<float> phases(symbol_count);
    Complex previous = 1;
    double unwrapped = 0;
    for (int symbol = 0; symbol < symbol_count; ++symbol) {
        InnerProduct product;
        for (int row = symbol * symbol_rows; row < (symbol + 1) * symbol_rows; ++row) {
            const float* chip = padded + 2 * row;
            product.add(as_float8(rows + row * row_samples),
                        chip[-1] * before + chip[0] * own + chip[1] * after);
        }
        const Complex sum = product.sum();
        phases[symbol] = unwrapped += std::arg(sum * std::conj(previous));
        previous = sum;
    }

    slow_phase.resize(row_count);
    float* removed = slow_phase.data();
    std::complex<double> at_middle = std::polar(1.0, -double(phases[0]));
    for (int symbol = -1; symbol < symbol_count; ++symbol) {
        const float from = phases[std::max(symbol, 0)];
        const double step =
            (phases[std::min(symbol + 1, symbol_count - 1)] - from) / symbol_rows;
        // Half a step is under 0.1 rad, where these terms of exp(-j x) are exact enough.
        const double x = step / 2, xx = x * x;
        const std::complex<double> half_turn(1 - xx / 2 + xx * xx / 24,
                                             -x * (1 - xx / 6 + xx * xx / 120));
        const auto turn = half_turn * half_turn;
        auto undo = at_middle * half_turn;
        const int middle = symbol * symbol_rows + symbol_rows / 2;
        for (int row = std::max(middle, 0);
             row < std::min(middle + symbol_rows, row_count); ++row) {
            Complex* samples = rows + row * row_samples;
            store(samples, scaled(as_float8(samples), Complex(undo)));
            removed[row] = from + step * (row - middle + 0.5);
            undo *= turn;
        }
        at_middle = undo * std::conj(half_turn);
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

RFF_HOT FrameFit::Match FrameFit::match(int first_row, int end_row) const
{
    const float* __restrict chips = d_padded_chips.data(), *products = d_products.data(),
                            *weights = d_weights.data();
    const Complex* rows = &d_samples[lead_rows * row_samples];
    InnerProduct excess;
    Float8 fitted_squares{}, error_squares{};
    for (int row = first_row; row < end_row; ++row) {
        Float8 from_chips{}, from_products{};
        for (int i = 0; i < 8; ++i) {
            from_chips += chips[2 * row + i] * as_float8(weights + 8 * i);
            from_products += products[8 * row + i] * as_float8(weights + 64 + 8 * i);
        }
        const Float8 fitted = from_chips + from_products;
        const Float8 error = as_float8(rows + row * row_samples) - fitted;
        excess.add(error, fitted);
        fitted_squares += fitted * fitted;
        error_squares += error * error;
    }
    const float fitted_energy = total(fitted_squares) + 1e-30f;
    return {1.f + excess.sum() / fitted_energy, fitted_energy, total(error_squares)};
}

void FrameFit::compare()
{
    early_gains.resize(early_rows);
    for (int row = 0; row < early_rows; ++row) {
        const Match found = match(row, row + 1);
        early_gains[row] = found.gain;
        d_early_misfits[row] = found.misfit();
    }

    group_gains.assign(row_count / group_rows - 1, 1.f);
    float signal = 0, noise = 0;
    for (size_t group = settling_rows / group_rows; group < group_gains.size(); ++group) {
        const Match found = match(group * group_rows, (group + 1) * group_rows);
        group_gains[group] = found.gain;
        signal += found.fitted_energy;
        noise += found.error_energy;
    }
    const int count = (group_gains.size() * group_rows - settling_rows) * row_samples;
    signal_power = signal / count;
    noise_power = noise / count;
}

float FrameFit::misfit(int row) const
{
    return row < early_rows ? d_early_misfits[row] : match(row, row + 1).misfit();
}

void FrameFit::fit(const Burst& frame)
{
    chips = packet_chips(frame.psdu);
    row_count = chips.size() / 2;
    d_padded_chips.assign(chips_before + chips.size() + 8, 0.f);
    std::copy(chips.begin(), chips.end(), d_padded_chips.begin() + chips_before);
    d_products.resize(8 * row_count);
    multiply_chips(d_padded_chips.data(), row_count, d_products.data());

    const double row_step = row_s * frame.sample_rate_hz / (1 + frame.clock_ppm * 1e-6);
    const double step = row_step / row_samples;
    d_samples.resize((lead_rows + row_count + tail_rows) * row_samples);
    d_reader.read(frame.samples, frame.start_index - lead_rows * row_step + step / 2,
                  step, d_samples.size(), d_samples.data());
    d_first_row = std::ceil(0.5 - frame.start_index / row_step);
    d_end_row = std::floor((frame.samples.size - frame.start_index) / row_step - 0.5);

    remove_slow_phase();
    solve();
    compare();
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
