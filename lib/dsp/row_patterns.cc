#include "row_patterns.h"

#include <cmath>
#include <set>

namespace gr::rff
{
namespace
{

constexpr auto symbol_bits = [] {
    std::array<uint64_t, 16> bits{};
    for (int symbol = 0; symbol < 16; ++symbol)
        for (int i = 0; i < chips_per_symbol; ++i)
            bits[symbol] |= uint64_t(chip(symbol, i) > 0) << i;
    return bits;
}();

void symbol_patterns(int before, int symbol, int after, uint16_t* rows)
{
    const uint64_t window =
        symbol_bits[before] >> 28 | symbol_bits[symbol] << 4 | symbol_bits[after] << 36;
    for (int row = 0; row < RowPatterns::symbol_rows; ++row)
        rows[row] = window >> 2 * row & 511;
}

void describe(RowPatterns& table, int pattern)
{
    std::array<float, 9> chips;
    for (int i = 0; i < 9; ++i) {
        const int in_frame = 2 * (pattern - RowPatterns::first_row) + i - 4;
        if (pattern < RowPatterns::first_row)
            chips[i] = pattern >> i & 1 ? 1 : -1;
        else
            chips[i] = in_frame < 0 ? 0 : chip(shr[0], in_frame);
    }
    float* terms = table.terms[pattern];
    for (int i = 0; i < 8; ++i) {
        terms[i] = chips[i];
        terms[8 + i] = i < 7 ? chips[i] * chips[i + 1] * chips[i + 2] : 1;
    }
    const float* own = &chips[RowPatterns::chips_before];
    for (int i = 0; i < 4; ++i) {
        const double angle = pi / 4 * (i + 0.5);
        table.ideal[pattern][i] = Complex(
            own[0] * std::sin(angle), own[i < 2 ? -1 : 1] * std::abs(std::cos(angle)));
    }
    const float first_step = -own[-1] * own[0], second_step = own[0] * own[1];
    table.mean_turns[pattern] = 0.75f * first_step + 0.25f * second_step;
    table.end_turns[pattern] = first_step + second_step;
}

} // namespace

const RowPatterns& RowPatterns::table()
{
    static const RowPatterns made = [] {
        RowPatterns table;
        for (int pattern = 0; pattern < count; ++pattern)
            describe(table, pattern);
        std::set<uint16_t> possible{first_row, first_row + 1};
        std::array<uint16_t, symbol_rows> rows;
        for (int pair = 0; pair < 256; ++pair) {
            symbol_patterns(pair / 16, pair % 16, pair / 16, rows.data());
            possible.insert(rows.begin(), rows.end());
        }
        table.possible.assign(possible.begin(), possible.end());
        return table;
    }();
    return made;
}

void RowPatterns::of_symbols(const std::vector<uint8_t>& symbols,
                             std::vector<uint16_t>& rows)
{
    const int last = symbols.size() - 1;
    rows.resize(symbols.size() * symbol_rows);
    for (int i = 0; i <= last; ++i)
        symbol_patterns(symbols[std::max(i - 1, 0)], symbols[i],
                        symbols[std::min(i + 1, last)], &rows[i * symbol_rows]);
    rows[0] = first_row;
    rows[1] = first_row + 1;
}

} // namespace gr::rff
