#include <gnuradio/rff/dsp/stages.h>

namespace gr::rff
{

std::vector<std::shared_ptr<Stage>>
make_frame_stages(bool keep_preamble, float min_correlation, bool keep_samples)
{
    return {make_cfo_stage(), make_preamble_stage(keep_preamble, min_correlation),
            make_decoder_stage(), make_impairment_stage(keep_samples)};
}

std::vector<std::shared_ptr<Stage>> make_fragment_stages(bool keep_preamble)
{
    return {make_cfo_stage(),
            make_preamble_stage(keep_preamble, default_min_correlation, true),
            make_fragment_stage(), make_impairment_stage()};
}

} // namespace gr::rff
