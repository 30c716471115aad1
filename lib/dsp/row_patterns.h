#pragma once

#include <gnuradio/rff/dsp/phy.h>

namespace gr::rff
{

/*! What the chips around one microsecond of a frame can be.
 *
 * Row m of a frame holds chips 2m and 2m + 1. Its pattern is chips 2m - 4 to 2m + 4, as
 * bits from the lowest up. Few patterns occur, so a fit can work on each once.
 */
struct RowPatterns {
    static constexpr int symbol_rows = chips_per_symbol / 2;
    static constexpr int chips_before = 4, products_before = 3;
    //! The first two rows have no chips before them, and are numbered after the rest.
    static constexpr int first_row = 512, count = first_row + 2;
    static constexpr int term_count = 16, constant_term = 15;

    static const RowPatterns& table();
    static void of_symbols(const std::vector<uint8_t>& symbols,
                           std::vector<uint16_t>& rows);

    std::vector<uint16_t> possible;
    //! Eight chips, seven products of three adjoining chips, and a constant.
    alignas(64) float terms[count][term_count];
    //! The row's four samples in an ideal waveform.
    alignas(64) Complex ideal[count][4];
    //! In quarter turns from the row's start: the mean ideal phase, and that at its end.
    float mean_turns[count], end_turns[count];
};

} // namespace gr::rff
