#include <gnuradio/rff/dsp/band_plan.h>

#include <cmath>
#include <sstream>
#include <stdexcept>

namespace gr::rff
{

SampleFormat parse_format(const std::string& name)
{
    if (name == "cf32")
        return SampleFormat::cf32;
    if (name == "ci16")
        return SampleFormat::ci16;
    if (name == "ci8")
        return SampleFormat::ci8;
    if (name == "cu8")
        return SampleFormat::cu8;
    throw std::invalid_argument("sample format must be cf32, ci16, ci8 or cu8");
}

int bytes_per_sample(SampleFormat format)
{
    return format == SampleFormat::cf32 ? 8 : format == SampleFormat::ci16 ? 4 : 2;
}

BandPlan::BandPlan(double sample_rate_hz, double center_hz,
                   const std::vector<int>& wanted)
    : sample_rate_hz(sample_rate_hz), center_hz(center_hz)
{
    std::ostringstream fault;
    if (!(sample_rate_hz >= 4e6 && sample_rate_hz <= 125e6))
        fault << "sample rate must be 4 to 125 MS/s, not " << sample_rate_hz / 1e6;
    else if (!(center_hz > 0 && center_hz < 1e12))
        fault << "centre frequency must be positive and in Hz, not " << center_hz;
    wanted_mask = wanted.empty() ? 0xffff : 0;
    for (int channel : wanted) {
        if (channel < first_channel || channel >= first_channel + channel_count)
            throw std::invalid_argument("channels run from 11 to 26");
        wanted_mask |= 1 << (channel - first_channel);
    }
    if (fault.tellp() > 0)
        throw std::invalid_argument(fault.str());

    // An eighth of 32 us holds the channel filter's response down to -70 dB.
    fft_size = 1 << int(std::ceil(std::log2(sample_rate_hz * 32e-6) - 1e-9));
    overlap = fft_size / 8;
    cell_samples = fft_size - overlap;
}

BandPlan BandPlan::retuned(double new_center_hz) const
{
    BandPlan plan(sample_rate_hz, new_center_hz);
    plan.wanted_mask = wanted_mask;
    return plan;
}

bool BandPlan::covers(int channel) const
{
    return wanted_mask >> (channel - first_channel) & 1 &&
           std::abs(offset_hz(channel)) + main_lobe_hz <= sample_rate_hz / 2;
}

std::vector<int> BandPlan::channels() const
{
    std::vector<int> covered;
    for (int channel = first_channel; channel < first_channel + channel_count; ++channel)
        if (covers(channel))
            covered.push_back(channel);
    return covered;
}

uint16_t BandPlan::channel_mask() const
{
    uint16_t mask = 0;
    for (int channel : channels())
        mask |= 1 << (channel - first_channel);
    return mask;
}

int BandPlan::cells(double duration_s) const
{
    return std::ceil(duration_s * sample_rate_hz / cell_samples);
}

} // namespace gr::rff
