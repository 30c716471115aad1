#pragma once

#include <gnuradio/rff/dsp/phy.h>

#include <volk/volk_alloc.hh>

#include <functional>

namespace gr::rff
{

enum class Direction { forward = -1, backward = 1 };

//! Memory that the caller reads next. An FFT may prefetch it while it calculates.
struct Upcoming {
    const char* bytes = nullptr;
    int count = 0;
};

//! An unnormalised FFT into `out`. Making one is cheap, since plans are shared.
class Fft
{
public:
    using Plan = std::function<void(const Complex* input, Complex* output, Upcoming)>;

    Fft(int size, Direction direction);

    int size() const { return in.size(); }
    void execute(Upcoming upcoming = {}) { d_plan(in.data(), out.data(), upcoming); }
    //! `input` is aligned to 16 bytes, and is left as it is.
    void execute(const Complex* input) { d_plan(input, out.data(), {}); }

    volk::vector<Complex> in, out;

private:
    const Plan& d_plan;
};

} // namespace gr::rff
