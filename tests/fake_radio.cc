// A SoapySDR device for tests: plays a ci16 file in real time, for ever, and can
// misbehave. It answers to the drivers "fake", "bladerf", "hackrf" and "plutosdr". These
// settings come from the device's arguments, and from RFF_FAKE_RADIO:
//   file=PATH         the samples
//   model=NAME        under "fake": "b200" or "x310", or else a plain, roomy radio
//   rate=HZ           the only rate that the plain radio offers
//   overflow_at=S     loses 0.1 s once, this long after opening, and says so
//   drop=SHARE        loses this share of its samples and says nothing
//   journal=PATH      gets its settings when it starts
//   fault=PATH        while this file exists, it does what the file says: "unplug",
//                     "abort", "hang", "throw" (when started), "zeros" or "chatter"

#include <SoapySDR/Device.hpp>
#include <SoapySDR/Formats.hpp>
#include <SoapySDR/Logger.hpp>
#include <SoapySDR/Registry.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <thread>

namespace
{

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;
using SoapySDR::Kwargs;
using SoapySDR::Range;

std::string setting(const Kwargs& arguments, const char* key, const char* usual)
{
    return arguments.count(key) ? arguments.at(key) : usual;
}

std::string fault_of(const Kwargs& arguments)
{
    std::string fault;
    std::ifstream(setting(arguments, "fault", "")) >> fault;
    return fault;
}

//! What a real radio and its driver do when nobody says otherwise.
struct Profile {
    Range rates_hz;
    SoapySDR::RangeList filters_hz;
    double filter_hz;
    std::map<std::string, Range> gains_db;
    std::vector<std::string> ports;
    double buffer_samples, packet_samples;
    bool has_clock, has_agc, throws_when_closed_unplugged;
};

Profile profile_of(const std::string& model, double rate_hz)
{
    SoapySDR::RangeList hackrf_hz;
    for (double mhz :
         {1.75, 2.5, 3.5, 5., 5.5, 6., 7., 8., 9., 10., 12., 14., 15., 20., 24., 28.})
        hackrf_hz.emplace_back(1e6 * mhz, 1e6 * mhz);
    // clang-format off
    const std::map<std::string, Profile> profiles = {
        {"x310", {{0.2e6, 200e6}, {{160e6, 160e6}}, 160e6, {{"PGA0", {0, 31.5}}},
                  {"TX/RX", "RX2", "CAL"}, 33554432 / 4, 1996, true, false, false}},
        {"b200", {{0.2e6, 61.44e6}, {{0.2e6, 56e6}}, 56e6, {{"PGA", {0, 76}}},
                  {"TX/RX", "RX2"}, 16 * 2040, 2040, true, false, true}},
        {"bladerf", {{0.52e6, 61.44e6}, {{0.2e6, 56e6}}, 18e6, {{"full", {-15, 60}}},
                     {"RX"}, 32 * 4096, 4096, true, true, true}},
        {"hackrf", {{1e6, 20e6}, hackrf_hz, 15e6,
                    {{"LNA", {0, 40}}, {"AMP", {0, 14}}, {"VGA", {0, 62}}},
                    {"TX/RX"}, 15 * 131072, 131072, false, false, false}},
        {"plutosdr", {{0.065e6, 61.44e6}, {{0.2e6, 10e6}}, 18e6, {{"PGA", {0, 73}}},
                      {"A_BALANCED"}, 4 * 131072, 131072, false, true, false}},
        {"", {{rate_hz, rate_hz}, {}, 0, {{"PGA", {0, 30}}},
              {"RX2"}, 0.25 * rate_hz, 65536, false, false, true}},
    };
    // clang-format on
    return profiles.at(model);
}

class FakeRadio : public SoapySDR::Device
{
public:
    explicit FakeRadio(const Kwargs& arguments)
        : d_arguments(arguments), d_model(setting(arguments, "model", "")),
          d_rate_hz(std::stod(setting(arguments, "rate", "20e6"))),
          d_overflow_at_s(std::stod(setting(arguments, "overflow_at", "1e9"))),
          d_drop(std::stod(setting(arguments, "drop", "0"))),
          d_profile(profile_of(d_model, d_rate_hz)), d_port(d_profile.ports[0]),
          d_agc(d_profile.has_agc)
    {
        const std::string path = setting(arguments, "file", "");
        d_parts.resize(std::filesystem::file_size(path) / 2);
        std::ifstream(path, std::ios::binary)
            .read(reinterpret_cast<char*>(d_parts.data()), 2 * d_parts.size());
        if (d_model == "b200")
            d_profile.buffer_samples =
                2040 * std::stod(setting(arguments, "num_recv_frames", "16"));
    }

    size_t getNumChannels(int direction) const override
    {
        return direction == SOAPY_SDR_RX;
    }
    void setSampleRate(int, size_t, double hz) override
    {
        if (d_model == "b200" && hz > d_profile.rates_hz.maximum())
            throw std::runtime_error(
                "requested sampling rate exceeds the maximum tick rate");
        if (!d_model.empty())
            d_rate_hz = d_model == "x310" ? 200e6 / std::round(200e6 / hz) : hz;
        d_origin_ns = 0; // as a bladeRF's clock does
    }
    double getSampleRate(int, size_t) const override { return d_rate_hz; }
    SoapySDR::RangeList getSampleRateRange(int, size_t) const override
    {
        return {d_profile.rates_hz};
    }
    void setBandwidth(int, size_t, double hz) override { d_profile.filter_hz = hz; }
    double getBandwidth(int, size_t) const override { return d_profile.filter_hz; }
    SoapySDR::RangeList getBandwidthRange(int, size_t) const override
    {
        return d_profile.filters_hz;
    }
    std::vector<std::string> listFrequencies(int, size_t) const override
    {
        return {"RF"};
    }
    void setFrequency(int, size_t, const std::string&, double hz, const Kwargs&) override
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
    std::vector<std::string> listAntennas(int, size_t) const override
    {
        return d_profile.ports;
    }
    void setAntenna(int, size_t, const std::string& port) override { d_port = port; }
    std::string getAntenna(int, size_t) const override { return d_port; }
    // SoapySDR spreads an overall gain over these in turn, a HackRF's amplifier first.
    std::vector<std::string> listGains(int, size_t) const override
    {
        std::vector<std::string> names;
        for (const auto& stage : d_profile.gains_db)
            names.push_back(stage.first);
        return names;
    }
    Range getGainRange(int, size_t, const std::string& stage) const override
    {
        return d_profile.gains_db.at(stage);
    }
    void setGain(int, size_t, const std::string& stage, double db) override
    {
        d_gains_db[stage] = db;
    }
    double getGain(int, size_t, const std::string& stage) const override
    {
        return d_gains_db.count(stage) ? d_gains_db.at(stage) : 0;
    }
    bool hasGainMode(int, size_t) const override { return d_profile.has_agc; }
    void setGainMode(int, size_t, bool automatic) override { d_agc = automatic; }
    bool hasHardwareTime(const std::string&) const override
    {
        return d_profile.has_clock;
    }
    void setHardwareTime(long long ns, const std::string&) override
    {
        d_origin_ns = ns - since_opened_s() * 1e9;
    }
    long long getHardwareTime(const std::string&) const override
    {
        return d_origin_ns + (long long)(since_opened_s() * 1e9);
    }
    size_t getStreamMTU(SoapySDR::Stream*) const override
    {
        return d_profile.packet_samples;
    }
    std::vector<std::string> getStreamFormats(int, size_t) const override
    {
        return {SOAPY_SDR_CS16, SOAPY_SDR_CF32};
    }
    SoapySDR::ArgInfoList getStreamArgsInfo(int, size_t) const override
    {
        SoapySDR::ArgInfoList known;
        for (const char* key : {"buffers", "buflen", "transfers"})
            if (d_model == "bladerf")
                known.emplace_back().key = key;
        return known;
    }

    SoapySDR::Stream* setupStream(int, const std::string& format,
                                  const std::vector<size_t>&,
                                  const Kwargs& wishes) override
    {
        d_floats = format == SOAPY_SDR_CF32;
        if (d_model == "bladerf") {
            d_profile.packet_samples = std::stod(setting(wishes, "buflen", "4096"));
            d_profile.buffer_samples =
                d_profile.packet_samples * std::stod(setting(wishes, "buffers", "32"));
        }
        return reinterpret_cast<SoapySDR::Stream*>(this);
    }
    int activateStream(SoapySDR::Stream*, int, long long, size_t) override
    {
        if (fault_of(d_arguments) == "throw")
            throw std::runtime_error("cannot start the stream");
        std::ofstream journal(setting(d_arguments, "journal", "/dev/null"));
        journal << "filter_hz " << d_profile.filter_hz << "\nport " << d_port << "\nagc "
                << d_agc << "\nbuffer_s " << d_profile.buffer_samples / d_rate_hz << "\n";
        for (const auto& [stage, db] : d_gains_db)
            journal << stage << " " << db << "\n";
        d_began_s = since_opened_s();
        d_position = 0;
        d_active = true;
        return 0;
    }
    int deactivateStream(SoapySDR::Stream*, int, long long) override
    {
        return d_active = false;
    }
    void closeStream(SoapySDR::Stream*) override
    {
        if (d_lost && d_profile.throws_when_closed_unplugged)
            throw std::runtime_error("no such device");
    }

    int readStream(SoapySDR::Stream*, void* const* buffers, size_t wanted, int& flags,
                   long long& time_ns, long timeout_us) override
    {
        misbehave();
        if (!d_active || d_lost) {
            std::this_thread::sleep_for(std::chrono::microseconds(timeout_us));
            return SOAPY_SDR_TIMEOUT;
        }
        const double due_s = d_began_s + d_position / d_rate_hz,
                     lag_s = since_opened_s() - due_s;
        const bool is_late = lag_s > d_profile.buffer_samples / d_rate_hz;
        if (due_s > d_overflow_at_s || is_late) {
            d_position += (is_late ? lag_s : 0.1) * d_rate_hz;
            d_overflow_at_s = 1e9;
            return SOAPY_SDR_OVERFLOW;
        }
        const size_t total = d_parts.size() / 2, at = d_position % total;
        const size_t count =
            std::min({wanted, total - at, size_t(d_profile.packet_samples)});
        std::this_thread::sleep_for(Seconds(count / d_rate_hz - lag_s));
        if (d_fault == "zeros")
            std::memset(buffers[0], 0, (d_floats ? 8 : 4) * count);
        else if (d_floats)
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

    void misbehave()
    {
        if (since_opened_s() < d_looked_s + 0.05)
            return;
        d_looked_s = since_opened_s();
        d_fault = fault_of(d_arguments);
        d_lost |= d_fault == "unplug";
        if (d_fault == "abort")
            std::abort();
        if (d_fault == "chatter")
            SoapySDR::log(SOAPY_SDR_WARNING, "the driver has something to say");
        while (d_fault == "hang")
            std::this_thread::sleep_for(Seconds(1));
    }

    const Clock::time_point d_opened = Clock::now();
    const Kwargs d_arguments;
    const std::string d_model;
    double d_rate_hz, d_overflow_at_s, d_drop;
    double d_center_hz = 0, d_began_s = 0, d_looked_s = 0;
    Profile d_profile;
    std::string d_port, d_fault;
    std::map<std::string, double> d_gains_db;
    std::vector<int16_t> d_parts;
    long long d_origin_ns = 0;
    size_t d_position = 0;
    std::atomic<bool> d_active = false;
    bool d_agc, d_floats = false, d_lost = false;
};

SoapySDR::KwargsList find(const Kwargs& given)
{
    Kwargs arguments = given;
    if (const char* more = std::getenv("RFF_FAKE_RADIO"))
        arguments.merge(SoapySDR::KwargsFromString(more));
    const std::string driver = setting(arguments, "driver", "");
    if (driver != "fake")
        arguments["model"] = driver;
    if (driver.empty() || !arguments.count("file") || fault_of(arguments) == "unplug")
        return {};
    return {arguments};
}

SoapySDR::Device* make(const Kwargs& arguments)
{
    const SoapySDR::KwargsList found = find(arguments);
    if (found.empty())
        throw std::runtime_error("no such device");
    return new FakeRadio(found[0]);
}

const SoapySDR::Registry registries[] = {
    {"fake", find, make, SOAPY_SDR_ABI_VERSION},
    {"bladerf", find, make, SOAPY_SDR_ABI_VERSION},
    {"hackrf", find, make, SOAPY_SDR_ABI_VERSION},
    {"plutosdr", find, make, SOAPY_SDR_ABI_VERSION},
};

} // namespace
