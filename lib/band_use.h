#pragma once

#include <gnuradio/rff/dsp/band_plan.h>

#include <pmt/pmt.h>

#include <array>
#include <cmath>

namespace gr::rff
{

//! Each channel's noise floor and occupancy between two statuses.
class BandUse
{
public:
    void add(const ChannelProbe& probe)
    {
        if (!probe.channel)
            return;
        Sums& sums = d_sums[probe.channel - first_channel];
        ++sums.probes;
        sums.busy += probe.is_busy;
        sums.noise_power += probe.noise_power;
    }

    //! One dict for each channel that was probed. The sums then start again.
    pmt::pmt_t take()
    {
        std::vector<pmt::pmt_t> rows;
        for (int slot = 0; slot < channel_count; ++slot) {
            const auto [probes, busy, noise_power] = d_sums[slot];
            if (!probes)
                continue;
            pmt::pmt_t row = pmt::make_dict();
            row = pmt::dict_add(row, pmt::mp("channel"), pmt::mp(first_channel + slot));
            row = pmt::dict_add(row, pmt::mp("busy_share"), pmt::mp(busy / probes));
            rows.push_back(
                pmt::dict_add(row, pmt::mp("noise_dbfs"),
                              pmt::mp(10 * std::log10(noise_power / probes + 1e-30))));
        }
        d_sums = {};
        const pmt::pmt_t list = pmt::make_vector(rows.size(), pmt::PMT_NIL);
        for (size_t i = 0; i < rows.size(); ++i)
            pmt::vector_set(list, i, rows[i]);
        return list;
    }

private:
    struct Sums {
        double probes, busy, noise_power;
    };
    std::array<Sums, channel_count> d_sums{};
};

} // namespace gr::rff
