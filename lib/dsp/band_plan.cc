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

BandPlan::BandPlan(double sample_rate_hz, double center_hz)
    : sample_rate_hz(sample_rate_hz), center_hz(center_hz)
{
    std::ostringstream fault;
    if (!(sample_rate_hz >= 4e6 && sample_rate_hz <= 125e6))
        fault << "sample rate must be 4 to 125 MS/s, not " << sample_rate_hz / 1e6;
    else if (!(center_hz > 0 && center_hz < 1e12))
        fault << "centre frequency must be positive and in Hz, not " << center_hz;
    if (fault.tellp() > 0)
        throw std::invalid_argument(fault.str());

    // An eighth of 32 us holds the channel filter's response down to -70 dB.
    fft_size = 1 << int(std::ceil(std::log2(sample_rate_hz * 32e-6) - 1e-9));
    overlap = fft_size / 8;
    cell_samples = fft_size - overlap;
}

bool BandPlan::covers(int channel) const
{
    constexpr double main_lobe_hz = 1.5e6;
    return std::abs(offset_hz(channel)) + main_lobe_hz <= sample_rate_hz / 2;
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
