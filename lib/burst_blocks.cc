#include <gnuradio/rff/burst_blocks.h>

#include <gnuradio/io_signature.h>
#include <gnuradio/rff/pdu.h>

namespace gr::rff
{

burst_block::burst_block(const std::string& name, std::unique_ptr<Stage> stage,
                         bool keep_samples)
    : block(name, io_signature::make(0, 0, 0), io_signature::make(0, 0, 0)),
      d_stage(std::move(stage)), d_keep_samples(keep_samples)
{
    message_port_register_in(pmt::mp("in"));
    message_port_register_out(pmt::mp("out"));
    accept_handles(*this);
    set_msg_handler(pmt::mp("in"), [this](const pmt::pmt_t& pdu) { handle(pdu); });
}

void burst_block::handle(const pmt::pmt_t& pdu)
{
    // An exception would end this block's thread and leave the flowgraph waiting for
    // ever.
    try {
        const Burst* held = held_burst(pdu);
        if (!held && is_status(pdu)) {
            Counters counters = d_stage->counters();
            counters["malformed_pdus"] = d_malformed_count;
            publish(*this, with_counters(pdu, counters));
            return;
        }
        for (Burst& burst :
             held ? d_stage->process(*held) : d_stage->process(from_pdu(pdu))) {
            if (!d_keep_samples)
                burst.samples = {};
            publish(*this, std::move(burst), d_keep_samples ? shallow_queue : deep_queue);
        }
    } catch (const std::logic_error& error) {
        if (d_malformed_count++ == 0)
            d_logger->warn("dropping malformed PDUs; the first: {}", error.what());
    }
}

cfo_corrector::cfo_corrector() : burst_block("cfo_corrector", make_cfo_stage()) {}

preamble_correlator::preamble_correlator(bool keep_preamble)
    : burst_block("preamble_correlator", make_preamble_stage(keep_preamble))
{
}

oqpsk_decoder::oqpsk_decoder() : burst_block("oqpsk_decoder", make_decoder_stage()) {}

impairment_meter::impairment_meter(bool keep_samples)
    : burst_block("impairment_meter", make_impairment_stage(), keep_samples)
{
}

} // namespace gr::rff
