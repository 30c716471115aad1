#pragma once

#include <gnuradio/fft/fft.h>
#include <gnuradio/rff/dsp/phy.h>

#include <fftw3.h>
#include <volk/volk_alloc.hh>

#include <mutex>

namespace gr::rff
{

/*! An unnormalised FFT from `in` to `out`, which may overwrite `in`.
 *
 * gr::fft times candidate plans, which costs start-up time and lets rounding differ from
 * run to run. Estimated plans give the same events every time.
 */
class Fft
{
public:
    Fft(int size, int direction) : in(size), out(size)
    {
        std::scoped_lock lock(gr::fft::planner::mutex());
        d_plan = fftwf_plan_dft_1d(size, reinterpret_cast<fftwf_complex*>(in.data()),
                                   reinterpret_cast<fftwf_complex*>(out.data()),
                                   direction, FFTW_ESTIMATE | FFTW_DESTROY_INPUT);
    }
    Fft(const Fft&) = delete;
    Fft& operator=(const Fft&) = delete;
    ~Fft()
    {
        std::scoped_lock lock(gr::fft::planner::mutex());
        fftwf_destroy_plan(d_plan);
    }

    int size() const { return in.size(); }
    void execute() { fftwf_execute(d_plan); }

    volk::vector<Complex> in, out;

private:
    fftwf_plan d_plan;
};

} // namespace gr::rff
