// How bursts travel between blocks. docs/blocks.md lists the keys.
#pragma once

#include <gnuradio/basic_block.h>
#include <gnuradio/rff/dsp/burst.h>

namespace gr::rff
{

//! The vector is the samples until there is a PSDU. Then it is the PSDU, and the samples
//! move to the key "samples" if they are kept.
RFF_API pmt::pmt_t to_pdu(const Burst& burst);
RFF_API Burst from_pdu(const pmt::pmt_t& pdu);

/*! Making and reading a PDU costs as much as a stage does. So while every subscriber has
 * called accept_handles(), bursts go as opaque handles; any other block gets PDUs.
 */
RFF_API void accept_handles(basic_block& block);
//! Null unless `message` is a handle.
RFF_API const Burst* held_burst(const pmt::pmt_t& message);

//! Status PDUs travel in line with the bursts, and gather each block's counters.
RFF_API bool is_status(const pmt::pmt_t& pdu);
RFF_API pmt::pmt_t with_counters(const pmt::pmt_t& status, const Counters& counters);

//! Samples are large, so their queues are shallow, but for the one that live input fills.
constexpr size_t deep_queue = 192, shallow_queue = 32;

/*! Whether every block subscribed to `block`'s port "out" has room in its queue.
 *
 * GNU Radio's message queues have no limit. Each of our blocks looks here before it
 * publishes, so a slow block holds up the source and memory stays flat.
 */
RFF_API bool has_room(basic_block& block, size_t most_queued = deep_queue);
//! Waits for room, unless the flowgraph is stopped, and publishes on port "out".
RFF_API void publish(basic_block& block, const pmt::pmt_t& pdu,
                     size_t most_queued = deep_queue);
RFF_API void publish(basic_block& block, Burst burst, size_t most_queued = deep_queue);

} // namespace gr::rff
