#pragma once

#include "fft.h"

#include <gnuradio/rff/dsp/burst.h>

#include <optional>

namespace gr::rff
{

//! Takes out a tone that is about as strong as the frame or stronger, even one that
//! starts or stops within it.
class ToneCanceller
{
public:
    static constexpr int fft_size = 256;

    //! The frequency of the most dominant tone in `samples`, if there is one.
    std::optional<double> find(const std::vector<Complex>& samples, double rate_hz);
    //! Replaces the burst's samples and adds to its tone spans. False if no tone lasts.
    static bool cancel(Burst& burst, double tone_hz);

private:
    Fft d_fft{fft_size, Direction::forward};
};

} // namespace gr::rff
