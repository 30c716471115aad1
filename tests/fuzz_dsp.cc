// Feeds the DSP classes damaged frames and hostile metadata. Built with ASan and UBSan by
// qa_fuzz.py; usage: fuzz_dsp ROUNDS SEED
#include <gnuradio/rff/dsp/activity_scanner.h>
#include <gnuradio/rff/dsp/channel_extractor.h>
#include <gnuradio/rff/dsp/stages.h>

#include <algorithm>
#include <iostream>
#include <random>

using namespace gr::rff;

namespace
{

std::mt19937 engine;
double uniform(double low, double high)
{
    return std::uniform_real_distribution(low, high)(engine);
}
bool chance(double share) { return uniform(0, 1) < share; }

void add_frame(std::vector<Complex>& air, double rate_hz, double offset_hz, double start)
{
    std::vector<uint8_t> psdu(rate_hz == 100e6 ? 9 : uniform(0, chance(0.9) ? 12 : 126));
    const bool zeros = chance(0.1);
    for (uint8_t& byte : psdu)
        byte = zeros ? 0 : engine();
    const uint16_t fcs = crc16(psdu);
    psdu.insert(psdu.end(), {uint8_t(fcs), uint8_t(fcs >> 8)});
    const auto chips = packet_chips(psdu);
    const double gain = std::pow(10, uniform(-1, 0));
    for (int i = std::max(start, 0.0); i < int(air.size()); ++i) {
        const double time = (i - start) / rate_hz * chip_rate_hz;
        std::complex<double> value;
        for (int n : {int(time) - 1, int(time)})
            if (n >= 0 && n < int(chips.size()))
                value += std::polar(1.0, n % 2 * pi / 2) *
                         (chips[n] * std::sin(pi / 2 * (time - n)));
        if (value != 0.0)
            air[i] += value * std::polar(gain, 2 * pi * offset_hz / rate_hz * i);
    }
}

void damage(std::vector<Complex>& air)
{
    const float values[] = {0, NAN, INFINITY, 1e-42f, 9e11f, 3e38f, 2};
    while (!air.empty() && chance(0.4)) {
        const size_t begin = engine() % air.size();
        std::fill_n(air.begin() + begin,
                    std::min<size_t>(1 << engine() % 12, air.size() - begin),
                    values[engine() % std::size(values)]);
    }
}

std::vector<Burst> make_bursts(bool every_channel)
{
    const BandPlan plan(every_channel ? 100e6 : uniform(4e6, 12e6), 2440e6);
    std::vector<Complex> air(
        uniform(every_channel ? 0.7e-3 : 0, every_channel ? 0.8e-3 : 3e-3) *
        plan.sample_rate_hz);
    const double noise = chance(0.1) ? 0 : 0.02;
    for (Complex& sample : air)
        sample = Complex(uniform(-1, 1) * noise, uniform(-1, 1) * noise);
    for (int channel : plan.channels())
        add_frame(air, plan.sample_rate_hz, plan.offset_hz(channel) + uniform(-2e5, 2e5),
                  every_channel ? 0 : uniform(-0.1, 0.8) * air.size());
    if (!every_channel)
        damage(air);

    ActivityScanner scanner(SampleFormat::cf32, plan);
    ChannelExtractor extractor(SampleFormat::cf32, plan);
    if (!every_channel && chance(0.2))
        extractor.mark(uniform(0, air.size() + 1), uniform(0, 9),
                       uniform(2430e6, 2450e6));
    const int cells = air.size() / plan.cell_samples,
              rest = air.size() % plan.cell_samples;
    std::vector<Activity> activities;
    for (int cell = 0; cell < cells; ++cell)
        scanner.scan(&air[cell * plan.cell_samples], activities);
    scanner.finish(activities);
    std::vector<Burst> bursts;
    for (int cell = 0; cell < cells; ++cell)
        extractor.extract(&air[cell * plan.cell_samples], activities[cell], bursts);
    extractor.finish(air.data() + cells * plan.cell_samples, rest, activities.back(),
                     bursts);
    return bursts;
}

void tamper(Burst& burst)
{
    const double values[] = {NAN, INFINITY,          -1e300, -9e6, -1, 0, 7.5e6,
                             9e6, uniform(-2e4, 2e4)};
    double* fields[] = {&burst.start_index,      &burst.search_begin_index,
                        &burst.search_end_index, &burst.sample_rate_hz,
                        &burst.clock_ppm,        &burst.first_sample,
                        &burst.input_rate_hz,    &burst.cfo_hz};
    *fields[engine() % std::size(fields)] = values[engine() % std::size(values)];
    if (chance(0.3))
        burst.psdu_bytes = uniform(-2, 130);
    if (chance(0.5)) {
        std::vector<Complex> kept(
            burst.samples.data, burst.samples.data + engine() % (burst.samples.size + 1));
        damage(kept);
        burst.samples = Samples::copy(kept.data(), kept.size());
    }
}

//! A bad sample just past a symbol spoils its timing error but not its correlation.
void sweep_one_bad_sample(const Burst& frame)
{
    const int symbol_samples = symbol_s * frame.sample_rate_hz;
    for (float value : {NAN, INFINITY, 3e38f})
        for (int i = 0; i < symbol_samples; ++i) {
            std::vector<Complex> samples(frame.samples.data,
                                         frame.samples.data + frame.samples.size);
            samples[frame.start_index + header_symbols * symbol_samples + i] = value;
            Burst spoiled = frame;
            spoiled.samples = Samples::copy(samples.data(), samples.size());
            make_decoder_stage()->process(spoiled);
        }
}

} // namespace

int main(int, char** arguments)
{
    engine.seed(std::stoi(arguments[2]));
    for (int round = 0, rounds = std::stoi(arguments[1]), frames = 0; round < rounds;
         ++round) {
        static const std::unique_ptr<Stage> shared[] = {
            make_cfo_stage(), make_preamble_stage(true), make_impairment_stage()};
        const auto decoder = make_decoder_stage();
        std::vector<Burst> bursts = make_bursts(round == 0);
        for (Stage* stage :
             {shared[0].get(), shared[1].get(), decoder.get(), shared[2].get()}) {
            std::vector<Burst> next;
            for (Burst& burst : bursts) {
                if (round > 0 && chance(0.15))
                    tamper(burst);
                try {
                    for (Burst& result : stage->process(burst))
                        next.push_back(std::move(result));
                } catch (const std::invalid_argument&) {
                }
            }
            bursts = std::move(next);
        }
        if (round == 0)
            sweep_one_bad_sample(bursts.at(0));
        frames += bursts.size();
        if (round == 0 || round == rounds - 1)
            std::cout << frames << '\n';
    }
}
