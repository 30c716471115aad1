// Message ports for the Python blocks: PDUs are read and written a batch at a time.
#include "messages.h"

#include <gnuradio/rff/outlet.h>

#include <boost/thread/thread.hpp>

using gr::rff::Outlet;

namespace
{

//! `first` and up to `most` - 1 PDUs that wait behind it. An empty dict stands for a
//! malformed one.
py::list take_batch(gr::basic_block& block, pmt::pmt_t first, size_t most)
{
    static const pmt::pmt_t in = pmt::mp("in");
    py::list batch;
    for (pmt::pmt_t pdu = first; pdu;
         pdu = batch.size() < most ? block.delete_head_nowait(in) : nullptr) {
        try {
            batch.append(pdu_to_dict(pdu));
        } catch (const std::logic_error&) {
            batch.append(py::dict());
        }
    }
    return batch;
}

void post_batch(Outlet& outlet, const py::list& batch)
{
    // All are converted first, so that a reader wakes to the whole batch.
    std::vector<pmt::pmt_t> pdus;
    for (py::handle fields : batch)
        pdus.push_back(dict_to_pdu(fields.cast<py::dict>()));
    for (const pmt::pmt_t& pdu : pdus)
        outlet.post(pdu);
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
        .def("has_room", &Outlet::has_room)
        .def("post", post_batch)
        .def("end_readers", &Outlet::end_readers)
        .def("failed_block", &Outlet::failed_block, Unlocked())
        .def("readers_have_ended", &Outlet::readers_have_ended, Unlocked());
    module.def("take_batch", take_batch);
    module.def("is_stopping", boost::this_thread::interruption_requested,
               "Whether the flowgraph has told the calling block's thread to stop.");
}
