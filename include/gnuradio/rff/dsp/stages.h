// The steps from a burst to a measured frame, in order.
#pragma once

#include <gnuradio/rff/dsp/burst.h>

namespace gr::rff
{

/*! Finds and removes carrier offsets of up to 250 kHz.
 *
 * Squared O-QPSK has two lines 2 MHz apart, centred on twice the offset. Each such pair
 * gives one output burst, so a frame and its ACK are corrected apart, and a burst that is
 * not O-QPSK gives none. Strong tones are cancelled first.
 */
RFF_API std::unique_ptr<Stage> make_cfo_stage();

//! A preamble at Eb/N0 = 6 dB correlates at 0.4 with the ideal one; noise, under 0.15.
constexpr double default_min_correlation = 0.2;

/*! Finds each preamble to a fraction of a sample, and reads the SFD and length.
 *
 * Measures the SNR by the paper's equations 3 to 5. With `keep_preamble` it also hands on
 * the paper's window: 1605 samples at 10 MS/s behind a 2 MHz fourth-order Butterworth
 * filter, at zero phase and unit power. No tracking loop touches that window. With
 * `fragments`, the samples may end as early as the SFD does.
 */
RFF_API std::unique_ptr<Stage>
make_preamble_stage(bool keep_preamble, float min_correlation = default_min_correlation,
                    bool fragments = false);

//! Decodes the PSDU by soft correlation over whole symbols. Passes on good frames, once.
RFF_API std::unique_ptr<Stage> make_decoder_stage();

//! In the decoder's place, for frames that the samples' end cuts short. Nothing checks
//! their bytes.
RFF_API std::unique_ptr<Stage> make_fragment_stage();

/*! Fits the frame's ideal waveform to its samples and reports what is left over.
 *
 * The room and both radios' linear filters are fitted away, so the terms describe the
 * transmitter, whatever its payload and level. docs/models.md defines them. The
 * fitted filter itself gives the frame's level and its tilt across the channel.
 * The carrier offset is measured again, after the turn-on has settled.
 *
 * Where what is left over may be another frame, the first is subtracted and the rest
 * decoded. Both then come out with `collision` set, each measured with the other taken
 * away.
 */
RFF_API std::unique_ptr<Stage> make_impairment_stage(bool keep_samples = true);
RFF_API const std::vector<std::string>& impairment_names();

//! The four stages above, in order.
RFF_API std::vector<std::shared_ptr<Stage>>
make_frame_stages(bool keep_preamble, float min_correlation = default_min_correlation,
                  bool keep_samples = true);

RFF_API std::vector<std::shared_ptr<Stage>> make_fragment_stages(bool keep_preamble);

} // namespace gr::rff
