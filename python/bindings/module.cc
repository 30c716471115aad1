#include "bindings.h"

PYBIND11_MODULE(rff_python, module)
{
    py::module::import("gnuradio.gr");
    bind_blocks(module);
    bind_dsp(module);
    bind_messages(module);
    bind_ports(module);
    bind_synthesis(module);
}
