// Bursts and statuses as PDUs. docs/messages.md lists the keys.
#pragma once

#include <gnuradio/rff/dsp/burst.h>
#include <pmt/pmt.h>

namespace gr::rff
{

//! A burst, and what its PDU held beyond the fields of Burst.
struct Received {
    Burst burst;
    pmt::pmt_t user_keys = pmt::make_dict();
    pmt::pmt_t sample_vector; // holds burst.samples; reused if a stage keeps them
};

//! Throws std::logic_error unless `pdu` holds a burst or a frame.
RFF_API Received from_pdu(const pmt::pmt_t& pdu);

/*! The PDU of `burst`, which a stage has made from `origin`.
 *
 * The vector is the samples until there is a PSDU. Then it is the PSDU, and the samples
 * move to the key "samples" if they are kept.
 */
RFF_API pmt::pmt_t to_pdu(const Burst& burst, const Received& origin = {});

//! Whether this is a PDU with an empty vector: a status, an alert or a notice.
RFF_API bool has_no_data(const pmt::pmt_t& pdu);

/*! A PDU with no data, as the next port carries it. A status also gains `counters`.
 *
 * The empty vector has the type of the port's other PDUs, complex samples or bytes,
 * because stock blocks throw on a vector of another type.
 */
RFF_API pmt::pmt_t passed_on(const pmt::pmt_t& meta, const Counters& counters,
                             bool port_has_samples);

} // namespace gr::rff
