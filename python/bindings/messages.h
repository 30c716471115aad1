#pragma once

#include "bindings.h"

#include <gnuradio/rff/dsp/burst.h>
#include <pmt/pmt.h>

//! A PDU as a dict. Its vector goes under "psdu" if it holds bytes, or under "samples".
py::dict pdu_to_dict(const pmt::pmt_t& pdu);
pmt::pmt_t dict_to_pdu(const py::dict& fields);
//! What pdu_to_dict makes of the burst's PDU.
py::dict burst_to_dict(const gr::rff::Burst& burst);
