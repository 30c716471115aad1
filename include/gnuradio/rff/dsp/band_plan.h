#pragma once

#include <gnuradio/rff/dsp/phy.h>

#include <string>

namespace gr::rff
{

enum class SampleFormat { cf32, ci16, ci8, cu8 };

RFF_API SampleFormat parse_format(const std::string& name);
RFF_API int bytes_per_sample(SampleFormat format);

//! Bursts leave the channelizer at a rate in this range, whichever suits the input's FFT.
constexpr double min_burst_rate_hz = 6e6;
constexpr double max_burst_rate_hz = 7.5e6;

//! A channel opens up to this long before the cell in which a frame is noticed.
constexpr double longest_lead_s = 1.1e-3;

//! How a wideband input is cut up: into channels, and into cells of 28 to 56 us.
struct RFF_API BandPlan {
    //! Throws std::invalid_argument outside 4 to 125 MS/s. Only the `wanted` channels
    //! count as covered; an empty list stands for all.
    BandPlan(double sample_rate_hz, double center_hz,
             const std::vector<int>& wanted = {});
    BandPlan retuned(double new_center_hz) const;

    double sample_rate_hz;
    double center_hz;
    int fft_size;
    int overlap;
    int cell_samples;
    uint16_t wanted_mask = 0; // bit 0 is channel 11

    double offset_hz(int channel) const { return channel_center_hz(channel) - center_hz; }
    //! Whether the channel is wanted, and its main lobe lies within the input's band.
    bool covers(int channel) const;
    std::vector<int> channels() const;
    uint16_t channel_mask() const;
    //! The fewest cells that last `duration_s`.
    int cells(double duration_s) const;
    ptrdiff_t cell_bytes(SampleFormat format) const
    {
        return cell_samples * bytes_per_sample(format);
    }
    //! How many samples before a cell its extraction may read.
    int history() const { return cells(longest_lead_s) * cell_samples + overlap; }
};

//! One channel in one cell. The channels take turns.
struct ChannelProbe {
    uint8_t channel = 0;   // 0 for none
    bool is_busy = false;  // 6 dB or more above its noise floor
    float noise_power = 0; // in 2 MHz
};

//! What the burst detector knows about one cell.
struct Activity {
    uint16_t open_channels = 0; // bit 0 is channel 11
    bool clipped = false;
    bool last = false;
    float power = 0; // of the whole band; full scale is 1
    Complex dc;
    ChannelProbe probe;
    int late_cells = 0; // the channels were open so much earlier, in cells given as shut
};

} // namespace gr::rff
