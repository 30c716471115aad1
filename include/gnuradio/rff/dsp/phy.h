// Constants of the IEEE 802.15.4 O-QPSK PHY at 2.4 GHz.
#pragma once

#include <gnuradio/rff/api.h>

#include <array>
#include <complex>
#include <cstdint>
#include <vector>

namespace gr::rff
{

using Complex = std::complex<float>;

constexpr double pi = 3.14159265358979323846;

constexpr int first_channel = 11;
constexpr int channel_count = 16;
constexpr double channel_spacing_hz = 5e6;
constexpr double main_lobe_hz = 1.5e6; // from the carrier to the first null
constexpr double chip_rate_hz = 2e6;
constexpr int chips_per_symbol = 32;
constexpr double symbol_s = chips_per_symbol / chip_rate_hz;
constexpr int shr_symbols = 10;    // preamble and SFD
constexpr int header_symbols = 12; // and the length byte
constexpr double shr_s = shr_symbols * symbol_s;
constexpr int min_psdu_bytes = 4; // frame control and FCS
constexpr int max_psdu_bytes = 127;
constexpr double max_frame_s = (header_symbols + 2 * max_psdu_bytes) * symbol_s;
constexpr std::array<int, shr_symbols> shr{0, 0, 0, 0, 0, 0, 0, 0, 7, 10};

// The paper's fingerprint window, and the noise window that ends `window_gap` before it.
constexpr double window_rate_hz = 10e6;
constexpr int window_length = 1605;
constexpr int window_gap = 160;
constexpr double noise_lead_s = (window_length + window_gap) / window_rate_hz;

constexpr double channel_center_hz(int channel)
{
    return 2405e6 + channel_spacing_hz * (channel - first_channel);
}

//! Chip `index` of `symbol`, as +1 or -1.
constexpr float chip(int symbol, int index)
{
    constexpr uint32_t symbol_zero = 0b11011001110000110101001000101110;
    const int rotated = (index - 4 * (symbol & 7)) & 31;
    const bool flipped = symbol >= 8 && index % 2 == 1;
    return bool(symbol_zero >> (31 - rotated) & 1) != flipped ? 1.f : -1.f;
}

//! Every symbol, or chip, of the packet that carries `psdu`, from the preamble on.
std::vector<uint8_t> packet_symbols(const std::vector<uint8_t>& psdu);
RFF_API std::vector<float> packet_chips(const std::vector<uint8_t>& psdu);

//! The ideal preamble and SFD.
RFF_API std::vector<Complex> shr_waveform(double sample_rate_hz);

//! The frame check sequence. Over a PSDU with a good one, it is zero.
RFF_API uint16_t crc16(const std::vector<uint8_t>& bytes);

} // namespace gr::rff
