#pragma once

#include <pybind11/complex.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace py = pybind11;

void bind_blocks(py::module& module);
void bind_dsp(py::module& module);
void bind_messages(py::module& module);
void bind_ports(py::module& module);
void bind_synthesis(py::module& module);
