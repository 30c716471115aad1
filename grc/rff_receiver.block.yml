id: rff_receiver
label: 802.15.4 Receiver
category: '[RF Fingerprinting]/Receiver'
flags:
- python
templates:
  imports: from gnuradio import rff
  make: rff.receiver(sample_format='${sample_format}', sample_rate_hz=${sample_rate_hz}, center_hz=${center_hz},
    live=${live}, keep_preamble=${keep_preamble}, keep_samples=${keep_samples}, channels=${channels},
    threshold_db=${threshold_db}, min_correlation=${min_correlation})
  callbacks:
  - set_center_hz(${center_hz})
parameters:
- id: sample_format
  label: Sample format
  dtype: enum
  default: ci16
  options:
  - cf32
  - ci16
  - ci8
  - cu8
  option_labels:
  - Complex float32
  - Complex int16
  - Complex int8
  - Complex uint8
  option_attributes:
    port:
    - complex
    - sc16
    - sc8
    - sc8
- id: sample_rate_hz
  label: Sample rate (Hz)
  dtype: real
  default: samp_rate
- id: center_hz
  label: Centre (Hz)
  dtype: real
  default: center_freq
- id: live
  label: Live input
  dtype: bool
  default: 'False'
  options:
  - 'False'
  - 'True'
  option_labels:
  - 'No'
  - 'Yes'
- id: keep_preamble
  label: Keep preamble
  dtype: bool
  default: 'True'
  options:
  - 'False'
  - 'True'
  option_labels:
  - 'No'
  - 'Yes'
- id: keep_samples
  label: Keep whole burst
  dtype: bool
  default: 'False'
  options:
  - 'False'
  - 'True'
  option_labels:
  - 'No'
  - 'Yes'
- id: channels
  label: Channels
  dtype: int_vector
  default: '[]'
  hide: part
- id: threshold_db
  label: Threshold (dB)
  dtype: real
  default: '1.761'
  hide: part
- id: min_correlation
  label: Least correlation
  dtype: real
  default: '0.2'
  hide: part
inputs:
- label: in
  domain: stream
  dtype: ${ sample_format.port }
outputs:
- domain: message
  id: out
- domain: message
  id: spectrum
  optional: true
asserts:
- ${ 4e6 <= sample_rate_hz <= 125e6 }
- ${ 2406.5e6 - sample_rate_hz / 2 <= center_hz <= 2478.5e6 + sample_rate_hz / 2 }
- ${ all(11 <= channel <= 26 for channel in channels) }
- ${ 0 <= threshold_db <= 100 }
- ${ 0.1 <= min_correlation < 1 }
documentation: |
  The Burst Detector, Channelizer, CFO Corrector, Preamble Correlator, O-QPSK Decoder and
  Impairment Meter in one block, which is faster than the six. Gives every frame with a
  good FCS, from every channel in the band.

  Parameters:
  - Sample format: how I and Q are stored in the stream.
  - Sample rate (Hz): 4e6 to 125e6; fixed while the flowgraph runs.
  - Centre (Hz): the source's tuning. It may change while running, and the tag rx_freq
    changes it too.
  - Live input: Yes for a radio: overload sheds and counts. No for a recording: the source
    waits.
  - Keep preamble: adds the paper's window, which datasets, the dashboard's plots and the
    paper's four models need.
  - Keep whole burst: keeps the whole burst in the key samples.
  - Channels: decode only these, such as [15, 20, 25]; [] is every channel in the band.
  - Threshold (dB): signal plus noise over noise that opens a channel. The default, 1.761
    dB, hears frames down to Eb/N0 = 8 dB; raise it to ignore weak ones.
  - Least correlation: the least correlation coefficient with the ideal preamble, 0.1 to
    under 1. Noise stays under 0.15, and the weakest frames give 0.4.

  Keys:
  Gives frames, whose vector is the PSDU: event, time, sample, channel, snr_db, cfo_hz,
  clock_ppm, correlation, clipped, interference, snr_estimated, partial_preamble,
  preamble, level_dbfs, tilt_db_per_mhz, impairments, impairment_variance. Gives a status
  twice a second, whose vector is empty: time, counters, last. The port spectrum is the
  Burst Detector's.
file_format: 1
