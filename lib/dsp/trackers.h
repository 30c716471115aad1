// Slow estimates of what the receiver delivers when nobody transmits.
#pragma once

#include <gnuradio/rff/dsp/phy.h>

#include <algorithm>
#include <utility>

namespace gr::rff
{

//! The noise power of one band, from means over about 400 us.
class NoiseFloor
{
public:
    float value() const { return d_value; }

    void update(float mean_power)
    {
        mean_power = std::max(mean_power, smallest);
        if (d_quiet_count == 0 || mean_power < 0.4f * d_value) {
            restart(mean_power);
        } else if (mean_power < 1.4f * d_value) {
            d_quiet_count = std::min(d_quiet_count + 1, 48);
            d_value += (mean_power - d_value) / d_quiet_count;
            d_loud_count = 0;
        } else {
            d_quietest = d_loud_count++ ? std::min(d_quietest, mean_power) : mean_power;
            // No frame lasts 20 ms: the floor itself has risen.
            if (d_loud_count == 48)
                restart(1.3f * d_quietest);
        }
    }

private:
    void restart(float level)
    {
        d_value = level;
        d_quiet_count = 1;
        d_loud_count = 0;
    }

    static constexpr float smallest = 1e-30f;
    float d_value = smallest;
    float d_quietest = 0;
    int d_quiet_count = 0;
    int d_loud_count = 0;
};

/*! The receiver's DC offset.
 *
 * Blocks count in inverse proportion to their variance, so frames on the tuned channel
 * hardly move the estimate, and a transmitter's own carrier leakage stays in its frames.
 */
class DcOffset
{
public:
    Complex value() const { return d_value; }

    void add(std::complex<double> local_mean)
    {
        d_sum += local_mean;
        d_square_sum += std::norm(local_mean);
        ++d_count;
    }

    void end_block()
    {
        const auto mean = d_sum / double(d_count);
        const double variance = d_square_sum / d_count - std::norm(mean);
        const int count = std::exchange(d_count, 0);
        d_sum = d_square_sum = 0;
        // A constant block, such as a driver's zeros, would get infinite weight. It is
        // cancelled as it is, and left out of the average.
        if (variance < 1e-12 * std::norm(mean) + 1e-40) {
            d_value = Complex(mean);
            return;
        }
        // The cap bounds how long far quieter blocks can outweigh the present ones.
        const double weight = (count - 2) / variance;
        d_weight = std::min(d_weight * 0.99, 1e9 * weight) + weight;
        d_mean += (mean - d_mean) * (weight / d_weight);
        const bool significant = std::norm(d_mean) * d_weight > 12;
        d_value = significant ? Complex(d_mean) : Complex();
    }

private:
    std::complex<double> d_sum, d_mean;
    double d_square_sum = 0;
    double d_weight = 0;
    int d_count = 0;
    Complex d_value;
};

} // namespace gr::rff
