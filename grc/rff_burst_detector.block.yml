id: rff_burst_detector
label: Burst Detector
category: '[RF Fingerprinting]/Receiver'
flags:
- python
templates:
  imports: from gnuradio import rff
  make: rff.burst_detector(sample_format='${sample_format}', sample_rate_hz=${sample_rate_hz}, center_hz=${center_hz},
    channels=${channels}, threshold_db=${threshold_db})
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
inputs:
- label: in
  domain: stream
  dtype: ${ sample_format.port }
outputs:
- label: activity
  domain: stream
  dtype: byte
  vlen: 28
- domain: message
  id: out
  optional: true
asserts:
- ${ 4e6 <= sample_rate_hz <= 125e6 }
- ${ 2406.5e6 - sample_rate_hz / 2 <= center_hz <= 2478.5e6 + sample_rate_hz / 2 }
- ${ all(11 <= channel <= 26 for channel in channels) }
- ${ 0 <= threshold_db <= 100 }
documentation: |
  Compares each channel's moving-average power with its own noise floor. Feed the same
  stream to the Channelizer, and this block's activity to its second input. The message
  port is for the Band Waterfall.

  Parameters:
  - Sample format: how I and Q are stored in the stream.
  - Sample rate (Hz): 4e6 to 125e6; fixed while the flowgraph runs.
  - Centre (Hz): the source's tuning. It may change while running, and the tag rx_freq
    changes it too.
  - Channels: decode only these, such as [15, 20, 25]; [] is every channel in the band.
  - Threshold (dB): signal plus noise over noise that opens a channel. The default, 1.761
    dB, hears frames down to Eb/N0 = 8 dB; raise it to ignore weak ones.

  Keys:
  Gives spectra, whose vector is each bin's power: event, center_hz.
file_format: 1
