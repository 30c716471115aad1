#include <gnuradio/rff/dsp/stages.h>

#include "despreader.h"

namespace gr::rff
{
namespace
{

class FragmentStage : public Stage
{
public:
    FragmentStage() : Stage({}) {}

private:
    void prepare(double sample_rate_hz) override
    {
        d_matched = Interpolator::matched(sample_rate_hz);
    }

    std::vector<Burst> run(const Burst& burst) override
    {
        const int count = symbols_held(burst);
        if (count < shr_symbols || count >= header_symbols + 2 * burst.psdu_bytes)
            return {};
        Burst frame = burst;
        Despreader symbols(d_matched, burst);
        for (int known : shr) {
            symbols.next(known);
            frame.fragment.push_back(known);
        }
        for (int i = shr_symbols; i < count; ++i)
            frame.fragment.push_back(symbols.next());
        for (int i = header_symbols; i + 1 < count; i += 2)
            frame.psdu.push_back(frame.fragment[i] | frame.fragment[i + 1] << 4);
        return {std::move(frame)};
    }

    Interpolator d_matched;
};

} // namespace

std::unique_ptr<Stage> make_fragment_stage() { return std::make_unique<FragmentStage>(); }

} // namespace gr::rff
