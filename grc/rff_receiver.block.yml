id: rff_receiver
label: 802.15.4 Receiver
category: '[RF Fingerprinting]/Receiver'
flags:
- python
templates:
  imports: from gnuradio import rff
  make: rff.receiver(sample_format='${sample_format}', sample_rate_hz=${sample_rate_hz}, center_hz=${center_hz},
    live=${live}, keep_preamble=${keep_preamble}, keep_samples=${keep_samples})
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
documentation: |
  The burst detector, channelizer, CFO corrector, preamble correlator, decoder and
  impairment meter, wired up. Gives every frame with a good FCS, from every channel in the
  band. With live input, overload sheds bursts and counts them; otherwise the source
  waits.
file_format: 1
