#include <gnuradio/rff/burst_blocks.h>

#include <gnuradio/rff/burst_handle.h>

#include <gnuradio/io_signature.h>
#include <gnuradio/rff/pdu.h>

namespace gr::rff
{

burst_block::burst_block(const std::string& name,
                         std::vector<std::shared_ptr<Stage>> stages, Output output)
    : block(name, io_signature::make(0, 0, 0), io_signature::make(0, 0, 0)),
      d_pipeline(std::move(stages)), d_output(output),
      d_outlet(*this, output == Output::frames ? frame_queue : burst_queue)
{
    message_port_register_in(pmt::mp("in"));
    set_msg_handler(pmt::mp("in"), [this](const pmt::pmt_t& pdu) { handle(pdu); });
}

bool burst_block::start()
{
    d_outlet.reset();
    return true;
}

void burst_block::handle(const pmt::pmt_t& message)
{
    // PMT's type errors and the stages' range errors are all logic errors.
    try {
        const auto* handle = dynamic_cast<const BurstHandle*>(message.get());
        if (!handle && has_no_data(message)) {
            Counters counters = d_pipeline.counters();
            counters["malformed_pdus"] = d_malformed_count;
            d_outlet.publish(
                passed_on(pmt::car(message), counters, d_output == Output::bursts));
            return;
        }
        const Received received = handle ? Received() : from_pdu(message);
        for (Burst& burst : d_pipeline.process(handle ? handle->burst : received.burst)) {
            if (handle && d_outlet.takes_handles())
                d_outlet.publish(std::make_shared<BurstHandle>(std::move(burst)));
            else
                d_outlet.publish(to_pdu(burst, received));
        }
    } catch (const std::logic_error& error) {
        if (d_malformed_count++ == 0)
            d_logger->warn("dropping malformed PDUs; the first: {}", error.what());
    }
}

cfo_corrector::cfo_corrector()
    : burst_block("cfo_corrector", {make_cfo_stage()}, Output::bursts)
{
}

preamble_correlator::preamble_correlator(bool keep_preamble, float min_correlation)
    : burst_block("preamble_correlator",
                  {make_preamble_stage(keep_preamble, min_correlation)}, Output::bursts)
{
}

oqpsk_decoder::oqpsk_decoder()
    : burst_block("oqpsk_decoder", {make_decoder_stage()}, Output::frames_with_samples)
{
}

impairment_meter::impairment_meter(bool keep_samples)
    : burst_block("impairment_meter", {make_impairment_stage(keep_samples)},
                  keep_samples ? Output::frames_with_samples : Output::frames)
{
}

demodulator::demodulator(bool keep_preamble, bool keep_samples, float min_correlation)
    : burst_block("demodulator",
                  make_frame_stages(keep_preamble, min_correlation, keep_samples),
                  keep_samples ? Output::frames_with_samples : Output::frames)
{
}

} // namespace gr::rff
