#include "bindings.h"

#include <gnuradio/rff/dsp/synthesis.h>

using namespace gr::rff;
using namespace py::literals;

void bind_synthesis(py::module& module)
{
    using Samples = py::array_t<Complex, py::array::c_style>;
    module.def("gaussian_noise", [](uint64_t seed, float rms, size_t count) {
        Samples noise(count);
        Complex* const output = noise.mutable_data();
        {
            py::gil_scoped_release unlocked;
            gaussian_noise(seed, rms, count, output);
        }
        return noise;
    });
    module.def("convolve", [](const Samples& input, const Samples& taps, int early_taps) {
        if (early_taps < 0 || early_taps >= taps.size())
            throw std::invalid_argument("early_taps must be fewer than the taps");
        Samples output(input.size());
        convolve(input.data(), input.size(), {taps.data(), taps.data() + taps.size()},
                 early_taps, output.mutable_data());
        return output;
    });
    module.def(
        "turn_phase",
        [](Samples samples, const py::array_t<float, py::array::c_style>& knots_rad) {
            if (samples.size() != (knots_rad.size() - 1) * samples_per_knot)
                throw std::invalid_argument("the knots must span the samples");
            turn_phase(samples.mutable_data(), samples.size(), knots_rad.data());
        },
        "samples"_a.noconvert(), "knots_rad"_a);
    module.attr("SAMPLES_PER_KNOT") = samples_per_knot;
}
