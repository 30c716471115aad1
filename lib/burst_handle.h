#pragma once

#include <gnuradio/rff/dsp/burst.h>
#include <pmt/pmt.h>

namespace gr::rff
{

//! A message that points to a Burst. A PDU would copy up to 480 kB of samples, so the
//! receiver block uses this between its channelizer and its demodulator, and only there.
struct BurstHandle : pmt::pmt_base {
    explicit BurstHandle(Burst burst) : burst(std::move(burst)) {}
    const Burst burst;
};

} // namespace gr::rff
