#pragma once

#include "row_patterns.h"
#include <gnuradio/rff/dsp/interpolator.h>

namespace gr::rff
{

/*! Rebuilds a decoded frame's waveform, so that it can be subtracted.
 *
 * As in FrameFit, each microsecond is regressed on the chips around it, but over the
 * channel's whole width. A smooth complex gain follows the turn-on and the phase noise.
 * Just before and after the frame, the model is a bare carrier with such a gain.
 */
class FrameCanceller
{
public:
    FrameCanceller() = default;
    explicit FrameCanceller(double sample_rate_hz);

    //! `mixture`, less what `frame`'s own samples hold of that frame. The two may differ
    //! in `cfo_hz`. The gain is averaged over about `smoothing_us`.
    Burst without(const Burst& frame, int smoothing_us, Burst mixture);

private:
    static constexpr int row_samples = 8, lead_rows = 32, tail_rows = 12;
    using Row = std::array<Complex, row_samples>;

    const Row& shape(int row) const;
    void fit_shapes();
    void fit_gains(int smoothing_rows);

    Interpolator d_reader, d_writer;
    std::vector<uint16_t> d_patterns;
    std::vector<Row> d_rows, d_shapes;
    std::vector<Complex> d_gains;
};

} // namespace gr::rff
