#include "fft.h"
#include "lane_fft.h"

#include <fftw3.h>
#include <gnuradio/fft/fft.h>

#include <map>
#include <mutex>

namespace gr::rff
{
namespace
{

// gr::fft times candidate plans, which costs start-up time and lets rounding differ from
// run to run. Estimated plans give the same events every time.
Fft::Plan library_plan(int size, Direction direction)
{
    const auto cast = [](const Complex* values) {
        return reinterpret_cast<fftwf_complex*>(const_cast<Complex*>(values));
    };
    volk::vector<Complex> in(size), out(size);
    const fftwf_plan plan = fftwf_plan_dft_1d(size, cast(in.data()), cast(out.data()),
                                              int(direction), FFTW_ESTIMATE);
    return [=](const Complex* input, Complex* output, Upcoming) {
        fftwf_execute_dft(plan, cast(input), cast(output));
    };
}

const Fft::Plan& shared_plan(int size, Direction direction)
{
    // Never destroyed: a block's thread may outlive static objects.
    static auto& plans = *new std::map<std::pair<int, Direction>, Fft::Plan>;
    std::scoped_lock lock(gr::fft::planner::mutex());
    Fft::Plan& plan = plans[{size, direction}];
    if (!plan && !(plan = lane_fft_plan(size, direction)))
        plan = library_plan(size, direction);
    return plan;
}

} // namespace

Fft::Fft(int size, Direction direction)
    : in(size), out(size), d_plan(shared_plan(size, direction))
{
}

} // namespace gr::rff
