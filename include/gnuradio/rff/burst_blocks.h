// The blocks that take bursts on port "in" and publish them on "out". Each adapts the
// stage that dsp/stages.h describes, and passes on any key that it does not know.
#pragma once

#include <gnuradio/rff/dsp/stages.h>
#include <gnuradio/rff/outlet.h>

namespace gr::rff
{

class RFF_API burst_block : public gr::block
{
public:
    bool start() override;

protected:
    //! What the block's PDUs hold.
    enum class Output { bursts, frames, frames_with_samples };

    burst_block(const std::string& name, std::vector<std::shared_ptr<Stage>> stages,
                Output output);

private:
    void handle(const pmt::pmt_t& message);

    Pipeline d_pipeline;
    const Output d_output;
    Outlet d_outlet;
    uint64_t d_malformed_count = 0;
};

struct RFF_API cfo_corrector : burst_block {
    cfo_corrector();
};

struct RFF_API preamble_correlator : burst_block {
    explicit preamble_correlator(bool keep_preamble = true,
                                 float min_correlation = default_min_correlation);
};

struct RFF_API oqpsk_decoder : burst_block {
    oqpsk_decoder();
};

struct RFF_API impairment_meter : burst_block {
    explicit impairment_meter(bool keep_samples = false);
};

//! The four blocks above in one thread, inside the receiver block. It also takes bursts
//! that have not been made into PDUs.
struct RFF_API demodulator : burst_block {
    demodulator(bool keep_preamble, bool keep_samples, float min_correlation);
};

} // namespace gr::rff
