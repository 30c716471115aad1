#include <gnuradio/rff/dsp/phy.h>

#include <boost/crc.hpp>

namespace gr::rff
{

std::vector<uint8_t> packet_symbols(const std::vector<uint8_t>& psdu)
{
    std::vector<uint8_t> symbols(shr.begin(), shr.end());
    symbols.reserve(header_symbols + 2 * psdu.size());
    const auto add_byte = [&](uint8_t byte) {
        symbols.push_back(byte & 15);
        symbols.push_back(byte >> 4);
    };
    add_byte(psdu.size());
    for (uint8_t byte : psdu)
        add_byte(byte);
    return symbols;
}

std::vector<float> packet_chips(const std::vector<uint8_t>& psdu)
{
    static const auto by_symbol = [] {
        std::array<std::array<float, chips_per_symbol>, 16> table;
        for (int symbol = 0; symbol < 16; ++symbol)
            for (int i = 0; i < chips_per_symbol; ++i)
                table[symbol][i] = chip(symbol, i);
        return table;
    }();
    std::vector<float> chips;
    for (int symbol : packet_symbols(psdu))
        chips.insert(chips.end(), by_symbol[symbol].begin(), by_symbol[symbol].end());
    return chips;
}

std::vector<Complex> shr_waveform(double sample_rate_hz)
{
    constexpr int chip_count = shr_symbols * chips_per_symbol;
    const auto chips = packet_chips({});
    std::vector<Complex> waveform(
        std::lround((chip_count + 1) / chip_rate_hz * sample_rate_hz));
    for (size_t i = 0; i < waveform.size(); ++i) {
        const double time_chips = i / sample_rate_hz * chip_rate_hz;
        for (int n : {int(time_chips) - 1, int(time_chips)})
            if (n >= 0 && n < chip_count)
                waveform[i] += (n % 2 ? Complex(0, 1) : Complex(1)) * chips[n] *
                               float(std::sin(pi / 2 * (time_chips - n)));
    }
    return waveform;
}

uint16_t crc16(const std::vector<uint8_t>& bytes)
{
    return boost::crc<16, 0x1021, 0, 0, true, true>(bytes.data(), bytes.size());
}

} // namespace gr::rff
