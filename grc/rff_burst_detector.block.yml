id: rff_burst_detector
label: Burst Detector
category: '[RF Fingerprinting]/Receiver'
flags:
- python
templates:
  imports: from gnuradio import rff
  make: rff.burst_detector(sample_format='${sample_format}', sample_rate_hz=${sample_rate_hz}, center_hz=${center_hz})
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
inputs:
- label: in
  domain: stream
  dtype: ${ sample_format.port }
outputs:
- label: activity
  domain: stream
  dtype: byte
  vlen: 16
- domain: message
  id: out
  optional: true
asserts:
- ${ 4e6 <= sample_rate_hz <= 125e6 }
- ${ 2406.5e6 - sample_rate_hz / 2 <= center_hz <= 2478.5e6 + sample_rate_hz / 2 }
documentation: |
  Compares each channel's moving-average power with its own noise floor; there is no
  threshold to set. Feed the same stream to the channelizer, and this block's activity to
  its second input. The message port is for the Band Waterfall.
file_format: 1
