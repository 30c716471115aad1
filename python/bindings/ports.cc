// Message ports for the Python blocks: PDUs are read and written a batch at a time.
#include "messages.h"

#include <gnuradio/rff/burst_handle.h>
#include <gnuradio/rff/outlet.h>

#include <boost/thread/thread.hpp>

using gr::rff::Outlet;

namespace
{

//! A message that points to a Python object.
struct ObjectHandle : pmt::pmt_base {
    explicit ObjectHandle(py::handle object) : object(object.inc_ref()) {}
    ~ObjectHandle() override
    {
        if (object && Py_IsInitialized()) { // it was never read
            py::gil_scoped_acquire locked;
            object.dec_ref();
        }
    }
    py::object take()
    {
        return py::reinterpret_steal<py::object>(std::exchange(object, {}));
    }

    py::handle object;
};

py::object read(const pmt::pmt_t& message)
{
    if (auto* handle = dynamic_cast<ObjectHandle*>(message.get()))
        return handle->take();
    if (const auto* handle = dynamic_cast<gr::rff::BurstHandle*>(message.get()))
        return burst_to_dict(handle->burst);
    try {
        return pdu_to_dict(message);
    } catch (const std::logic_error&) {
        return py::dict();
    }
}

//! `first` and up to `most` - 1 messages that wait behind it. An empty dict stands for a
//! malformed PDU.
py::list take_batch(gr::basic_block& block, pmt::pmt_t first, size_t most)
{
    static const pmt::pmt_t in = pmt::mp("in");
    py::list batch;
    for (pmt::pmt_t message = first; message;
         message = batch.size() < most ? block.delete_head_nowait(in) : nullptr)
        batch.append(read(message));
    return batch;
}

//! Dicts go as PDUs, and anything else by handle.
void post_batch(Outlet& outlet, const py::list& batch)
{
    // All are converted first, so that a reader wakes to the whole batch.
    std::vector<pmt::pmt_t> messages;
    for (py::handle item : batch)
        messages.push_back(PyDict_Check(item.ptr())
                               ? dict_to_pdu(item.cast<py::dict>())
                               : std::make_shared<ObjectHandle>(item));
    for (const pmt::pmt_t& message : messages)
        outlet.post(message);
}

} // namespace

void bind_ports(py::module& module)
{
    using Unlocked = py::call_guard<py::gil_scoped_release>;
    py::class_<Outlet>(module, "Outlet")
        .def(py::init([](const gr::basic_block_sptr& owner) {
            return std::make_unique<Outlet>(*gr::cast_to_block_sptr(owner));
        }))
        .def("reset", &Outlet::reset)
        .def("is_connected", &Outlet::is_connected)
        .def("takes_handles", &Outlet::takes_handles)
        .def("has_room", &Outlet::has_room)
        .def("post", post_batch)
        .def("end_readers", &Outlet::end_readers)
        .def("failed_block", &Outlet::failed_block, Unlocked())
        .def("readers_have_ended", &Outlet::readers_have_ended, Unlocked());
    module.attr("HANDLES_PORT") = gr::rff::handles_port;
    module.def("take_batch", take_batch);
    module.def(
        "keep_thread_state",
        [] { [[maybe_unused]] thread_local const auto held = PyGILState_Ensure(); },
        "Python otherwise makes a block's thread a new state, with mmap, for every "
        "call.");
    module.def("is_stopping", boost::this_thread::interruption_requested,
               "Whether the flowgraph has told the calling block's thread to stop.");
}
