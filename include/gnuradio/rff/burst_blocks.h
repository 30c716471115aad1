// The blocks that take bursts on port "in" and publish them on "out". Each adapts the
// stage that dsp/stages.h describes.
#pragma once

#include <gnuradio/block.h>
#include <gnuradio/rff/dsp/stages.h>

namespace gr::rff
{

class RFF_API burst_block : public gr::block
{
protected:
    burst_block(const std::string& name, std::unique_ptr<Stage> stage,
                bool keep_samples = true);

private:
    void handle(const pmt::pmt_t& pdu);

    const std::unique_ptr<Stage> d_stage;
    const bool d_keep_samples;
    uint64_t d_malformed_count = 0;
};

struct RFF_API cfo_corrector : burst_block {
    cfo_corrector();
};

struct RFF_API preamble_correlator : burst_block {
    explicit preamble_correlator(bool keep_preamble = true);
};

struct RFF_API oqpsk_decoder : burst_block {
    oqpsk_decoder();
};

struct RFF_API impairment_meter : burst_block {
    explicit impairment_meter(bool keep_samples = false);
};

} // namespace gr::rff
