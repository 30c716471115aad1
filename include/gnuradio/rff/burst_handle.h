#pragma once

#include <gnuradio/rff/dsp/burst.h>
#include <pmt/pmt.h>

namespace gr::rff
{

//! A message that points to a Burst, where a PDU would copy up to 480 kB of samples. It
//! goes only to a reader that takes handles; see Outlet.
struct RFF_API BurstHandle : pmt::pmt_base {
    explicit BurstHandle(Burst burst) : burst(std::move(burst)) {}
    const Burst burst;
};

} // namespace gr::rff
