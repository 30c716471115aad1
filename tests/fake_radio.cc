// A SoapySDR device for tests: plays a ci16 file in real time, for ever, and can
// misbehave.
//   file=PATH         the samples
//   rate=HZ           the only rate it offers
//   overflow_at=S     loses 0.1 s once, this long after opening, and says so
//   drop=SHARE        loses this share of its samples and says nothing
//   unplugged=PATH    stalls, and cannot be opened, while this file exists
#include <SoapySDR/Device.hpp>
#include <SoapySDR/Formats.hpp>
#include <SoapySDR/Registry.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <thread>

namespace
{

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;
constexpr double buffer_s = 0.25; // a reader that lags by more gets an overflow

std::string setting(const SoapySDR::Kwargs& arguments, const char* key, const char* usual)
{
    return arguments.count(key) ? arguments.at(key) : usual;
}

class FakeRadio : public SoapySDR::Device
{
public:
    explicit FakeRadio(const SoapySDR::Kwargs& arguments)
        : d_rate_hz(std::stod(setting(arguments, "rate", "20e6"))),
          d_overflow_at_s(std::stod(setting(arguments, "overflow_at", "1e9"))),
          d_drop(std::stod(setting(arguments, "drop", "0"))),
          d_unplugged(setting(arguments, "unplugged", ""))
    {
        const std::string path = setting(arguments, "file", "");
        d_parts.resize(std::filesystem::file_size(path) / 2);
        std::ifstream(path, std::ios::binary)
            .read(reinterpret_cast<char*>(d_parts.data()), 2 * d_parts.size());
    }

    size_t getNumChannels(int direction) const override
    {
        return direction == SOAPY_SDR_RX;
    }
    void setSampleRate(int, size_t, double) override {}
    double getSampleRate(int, size_t) const override { return d_rate_hz; }
    std::vector<double> listSampleRates(int, size_t) const override
    {
        return {d_rate_hz};
    }
    std::vector<std::string> listFrequencies(int, size_t) const override
    {
        return {"RF"};
    }
    void setFrequency(int, size_t, const std::string&, double hz,
                      const SoapySDR::Kwargs&) override
    {
        d_center_hz = hz;
    }
    double getFrequency(int, size_t, const std::string&) const override
    {
        return d_center_hz;
    }
    SoapySDR::RangeList getFrequencyRange(int, size_t, const std::string&) const override
    {
        return {{1e9, 6e9}};
    }
    std::vector<std::string> listAntennas(int, size_t) const override { return {"RX2"}; }
    std::vector<std::string> listGains(int, size_t) const override { return {"PGA"}; }
    SoapySDR::Range getGainRange(int, size_t, const std::string&) const override
    {
        return {0, 30};
    }
    void setHardwareTime(long long ns, const std::string&) override
    {
        d_origin_ns = ns - since_opened_s() * 1e9;
    }
    long long getHardwareTime(const std::string&) const override
    {
        return d_origin_ns + (long long)(since_opened_s() * 1e9);
    }
    size_t getStreamMTU(SoapySDR::Stream*) const override { return 1 << 16; }
    std::vector<std::string> getStreamFormats(int, size_t) const override
    {
        return {SOAPY_SDR_CS16, SOAPY_SDR_CF32};
    }

    SoapySDR::Stream* setupStream(int, const std::string& format,
                                  const std::vector<size_t>&,
                                  const SoapySDR::Kwargs&) override
    {
        d_floats = format == SOAPY_SDR_CF32;
        return reinterpret_cast<SoapySDR::Stream*>(this);
    }

    int activateStream(SoapySDR::Stream*, int, long long, size_t) override
    {
        d_began_s = since_opened_s();
        d_position = 0;
        d_active = true;
        return 0;
    }

    int deactivateStream(SoapySDR::Stream*, int, long long) override
    {
        return d_active = false;
    }

    int readStream(SoapySDR::Stream*, void* const* buffers, size_t wanted, int& flags,
                   long long& time_ns, long timeout_us) override
    {
        d_lost |= !d_unplugged.empty() && std::filesystem::exists(d_unplugged);
        if (!d_active || d_lost) {
            std::this_thread::sleep_for(std::chrono::microseconds(timeout_us));
            return SOAPY_SDR_TIMEOUT;
        }
        const double due_s = d_began_s + d_position / d_rate_hz,
                     lag_s = since_opened_s() - due_s;
        if (due_s > d_overflow_at_s || lag_s > buffer_s) {
            d_position += (lag_s > buffer_s ? lag_s : 0.1) * d_rate_hz;
            d_overflow_at_s = 1e9;
            return SOAPY_SDR_OVERFLOW;
        }
        const size_t total = d_parts.size() / 2, at = d_position % total;
        const size_t count = std::min({wanted, total - at, size_t(1) << 16});
        std::this_thread::sleep_for(Seconds(count / d_rate_hz - lag_s));
        if (d_floats)
            for (size_t i = 0; i < 2 * count; ++i)
                static_cast<float*>(buffers[0])[i] = d_parts[2 * at + i] / 32768.f;
        else
            std::memcpy(buffers[0], &d_parts[2 * at], 4 * count);
        flags = SOAPY_SDR_HAS_TIME;
        time_ns = d_origin_ns + (long long)(due_s * 1e9);
        d_position += count / (1 - d_drop);
        return count;
    }

private:
    double since_opened_s() const { return Seconds(Clock::now() - d_opened).count(); }

    const Clock::time_point d_opened = Clock::now();
    double d_rate_hz, d_overflow_at_s, d_drop, d_center_hz = 0, d_began_s = 0;
    const std::string d_unplugged;
    std::vector<int16_t> d_parts;
    long long d_origin_ns = 0;
    size_t d_position = 0;
    std::atomic<bool> d_active = false;
    bool d_floats = false, d_lost = false;
};

SoapySDR::KwargsList find(const SoapySDR::Kwargs& arguments)
{
    if (!arguments.count("file") ||
        std::filesystem::exists(setting(arguments, "unplugged", "")))
        return {};
    return {arguments};
}

SoapySDR::Device* make(const SoapySDR::Kwargs& arguments)
{
    if (find(arguments).empty())
        throw std::runtime_error("no such device");
    return new FakeRadio(arguments);
}

const SoapySDR::Registry registry("fake", find, make, SOAPY_SDR_ABI_VERSION);

} // namespace
