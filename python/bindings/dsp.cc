// The DSP classes without a flowgraph. Bursts are the dicts that the blocks' PDUs give.
#include "messages.h"

#include <gnuradio/rff/dsp/activity_scanner.h>
#include <gnuradio/rff/dsp/channel_extractor.h>
#include <gnuradio/rff/dsp/interpolator.h>
#include <gnuradio/rff/dsp/mixer.h>
#include <gnuradio/rff/dsp/stages.h>

using namespace gr::rff;
using namespace py::literals;

namespace
{

//! What the burst detector and the channelizer make of a whole recording.
std::vector<Burst> extract_bursts(std::string_view recording, SampleFormat format,
                                  const BandPlan& plan, bool detect)
{
    const size_t width = bytes_per_sample(format), cell_bytes = plan.cell_samples * width;
    const size_t cell_count = recording.size() / cell_bytes;
    std::vector<Activity> activities;
    if (detect) {
        ActivityScanner scanner(format, plan);
        for (size_t cell = 0; cell < cell_count; ++cell)
            scanner.scan(&recording[cell * cell_bytes], activities);
        scanner.finish(activities);
    } else {
        activities.assign(cell_count + 1, Activity{0xffff, false, false, 0, {}, {}});
    }

    ChannelExtractor extractor(format, plan);
    std::vector<Burst> bursts;
    for (size_t cell = 0; cell < cell_count; ++cell)
        extractor.extract(&recording[cell * cell_bytes], activities[cell], bursts);
    extractor.finish(recording.data() + cell_count * cell_bytes,
                     recording.size() % cell_bytes / width, activities.back(), bursts);
    return bursts;
}

using Stages = std::vector<std::shared_ptr<Stage>>;

py::list run_stages(const std::vector<Burst>& bursts, const Stages& stages,
                    bool keep_samples)
{
    std::vector<Burst> results;
    {
        py::gil_scoped_release unlocked;
        Pipeline pipeline(stages);
        for (const Burst& burst : bursts)
            for (Burst& result : pipeline.process(burst)) {
                if (!keep_samples)
                    result.samples = {};
                results.push_back(std::move(result));
            }
    }
    py::list dicts;
    for (const Burst& burst : results)
        dicts.append(burst_to_dict(burst));
    return dicts;
}

py::array resample(const Interpolator& filter,
                   const py::array_t<Complex, py::array::c_style>& samples, double first,
                   double step, int count, double cycles_per_sample)
{
    py::array_t<Complex> result(count);
    Complex* output = result.mutable_data();
    filter.read({nullptr, samples.data(), int(samples.size())}, first, step, count,
                output);
    mix(output, count, cycles_per_sample, output);
    return result;
}

} // namespace

void bind_dsp(py::module& module)
{
    py::class_<BandPlan>(module, "BandPlan")
        .def(py::init<double, double, const std::vector<int>&>(), "sample_rate_hz"_a,
             "center_hz"_a, "wanted"_a = std::vector<int>())
        .def_readonly("cell_samples", &BandPlan::cell_samples)
        .def_property_readonly("channels", &BandPlan::channels);

    using Shared = std::shared_ptr<Stage>;
    py::class_<Stage, Shared>(module, "Stage")
        .def("restart", &Stage::restart)
        .def_property_readonly("counters", &Stage::counters);
    module.def("cfo_stage", []() -> Shared { return make_cfo_stage(); });
    module.def(
        "preamble_stage",
        [](bool keep_preamble) -> Shared { return make_preamble_stage(keep_preamble); },
        "keep_preamble"_a = true);
    module.def("decoder_stage", []() -> Shared { return make_decoder_stage(); });
    module.def("impairment_stage", []() -> Shared { return make_impairment_stage(); });
    module.def("fragment_stages", make_fragment_stages, "keep_preamble"_a);
    module.def("frame_stages", make_frame_stages, "keep_preamble"_a,
               "min_correlation"_a = default_min_correlation, "keep_samples"_a = true);

    module.def(
        "process_samples",
        [](const py::array& samples, const std::string& sample_format,
           const BandPlan& plan, const Stages& stages, bool detect, bool keep_samples) {
            const auto flat = py::array::ensure(samples, py::array::c_style);
            const std::string_view bytes(static_cast<const char*>(flat.data()),
                                         flat.nbytes());
            return run_stages(
                extract_bursts(bytes, parse_format(sample_format), plan, detect), stages,
                keep_samples);
        },
        "samples"_a, "sample_format"_a, "plan"_a, "stages"_a, "detect"_a,
        "keep_samples"_a);

    py::class_<Interpolator>(module, "Resampler")
        .def(py::init(&Interpolator::resampler), "from_hz"_a, "to_hz"_a, "beta"_a)
        .def("read", resample, "samples"_a, "first"_a, "step"_a, "count"_a,
             "cycles_per_sample"_a);

    module.def("crc16", [](const std::string& bytes) {
        return crc16({bytes.begin(), bytes.end()});
    });
    module.def("packet_chips", [](const std::string& psdu) {
        const auto chips = packet_chips({psdu.begin(), psdu.end()});
        return py::array_t<float>(chips.size(), chips.data());
    });
    module.def("ideal_window", [] {
        const auto window = shr_waveform(window_rate_hz);
        return py::array_t<Complex>(window.size(), window.data());
    });
    module.attr("IMPAIRMENT_NAMES") = py::tuple(py::cast(impairment_names()));
    module.attr("FIRST_CHANNEL") = first_channel;
    module.attr("CHANNEL_COUNT") = channel_count;
    module.attr("FIRST_CENTER_HZ") = channel_center_hz(first_channel);
    module.attr("CHANNEL_SPACING_HZ") = channel_spacing_hz;
    module.attr("MAIN_LOBE_HZ") = main_lobe_hz;
    module.attr("CHIP_RATE_HZ") = chip_rate_hz;
    module.attr("SYMBOL_S") = symbol_s;
    module.attr("HEADER_SYMBOLS") = header_symbols;
    module.attr("MAX_PSDU_BYTES") = max_psdu_bytes;
    module.attr("WINDOW_RATE_HZ") = window_rate_hz;
    module.attr("WINDOW_LENGTH") = window_length;
    module.attr("BURST_RATES_HZ") = py::make_tuple(min_burst_rate_hz, max_burst_rate_hz);
    module.attr("DEFAULT_THRESHOLD_DB") = default_threshold_db;
    module.attr("DEFAULT_MIN_CORRELATION") = default_min_correlation;
    module.attr("ACTIVITY_BYTES") = sizeof(Activity);
}
