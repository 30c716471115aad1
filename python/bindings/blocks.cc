#include "bindings.h"

#include <gnuradio/rff/burst_blocks.h>
#include <gnuradio/rff/burst_detector.h>
#include <gnuradio/rff/channelizer.h>
#include <gnuradio/rff/file_channelizer.h>

using namespace gr::rff;
using namespace py::literals;

template <class Block>
using BlockClass = py::class_<Block, gr::block, gr::basic_block, std::shared_ptr<Block>>;

template <class Block, class... Arguments>
static auto init()
{
    return py::init([](Arguments... arguments) {
        return gnuradio::make_block_sptr<Block>(arguments...);
    });
}

void bind_blocks(py::module& module)
{
    BlockClass<burst_detector>(module, "burst_detector")
        .def(py::init(&burst_detector::make), "sample_format"_a, "sample_rate_hz"_a,
             "center_hz"_a, "channels"_a = std::vector<int>(),
             "threshold_db"_a = default_threshold_db)
        .def("set_center_hz", &burst_detector::set_center_hz)
        .def("finish", &burst_detector::finish);
    BlockClass<channelizer>(module, "channelizer")
        .def(py::init(&channelizer::make), "sample_format"_a, "sample_rate_hz"_a,
             "center_hz"_a, "live"_a = false, "channels"_a = std::vector<int>())
        .def("set_center_hz", &channelizer::set_center_hz)
        .def_static("detecting", &channelizer::make_detecting)
        .def("finish", &channelizer::finish)
        .def("failed_block", &channelizer::failed_block);
    py::class_<file_channelizer::Source>(module, "FileSource")
        .def(py::init<int, uint64_t, uint64_t, std::vector<file_channelizer::Capture>,
                      bool, bool>());
    BlockClass<file_channelizer>(module, "file_channelizer")
        .def(py::init(&file_channelizer::make))
        .def("finish", &file_channelizer::finish)
        .def("failed_block", &file_channelizer::failed_block)
        .def("began_s", &file_channelizer::began_s)
        .def("read_error", &file_channelizer::read_error);
    module.def("output_buffer",
               [](const py::capsule& buffer, int item_count, int item_bytes) {
                   return py::array_t<uint8_t>({item_count, item_bytes},
                                               buffer.get_pointer<uint8_t>(), buffer);
               });
    BlockClass<cfo_corrector>(module, "cfo_corrector").def(init<cfo_corrector>());
    BlockClass<preamble_correlator>(module, "preamble_correlator")
        .def(init<preamble_correlator, bool, float>(), "keep_preamble"_a = true,
             "min_correlation"_a = default_min_correlation);
    BlockClass<oqpsk_decoder>(module, "oqpsk_decoder").def(init<oqpsk_decoder>());
    BlockClass<impairment_meter>(module, "impairment_meter")
        .def(init<impairment_meter, bool>(), "keep_samples"_a = false);
    BlockClass<demodulator>(module, "demodulator")
        .def(init<demodulator, bool, bool, float>(), "keep_preamble"_a, "keep_samples"_a,
             "min_correlation"_a);
}
