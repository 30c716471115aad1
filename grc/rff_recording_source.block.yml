id: rff_recording_source
label: Recording Source
category: '[RF Fingerprinting]/Sources'
flags:
- python
templates:
  imports: from gnuradio import rff
  make: rff.recording_source(recording=${recording}, sample_format='${sample_format}', sample_rate_hz=${sample_rate_hz},
    center_hz=${center_hz}, paced=${paced}, repeat=${repeat})
  callbacks:
  - set_center_hz(${center_hz})
parameters:
- id: recording
  label: File
  dtype: file_open
  default: ''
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
- id: paced
  label: Real time
  dtype: bool
  default: 'False'
  options:
  - 'False'
  - 'True'
  option_labels:
  - 'No'
  - 'Yes'
- id: repeat
  label: Repeat
  dtype: bool
  default: 'False'
  options:
  - 'False'
  - 'True'
  option_labels:
  - 'No'
  - 'Yes'
outputs:
- label: out
  domain: stream
  dtype: ${ sample_format.port }
asserts:
- ${ 4e6 <= sample_rate_hz <= 125e6 }
- ${ 2406.5e6 - sample_rate_hz / 2 <= center_hz <= 2478.5e6 + sample_rate_hz / 2 }
documentation: |
  Plays a recording, with the tags rx_time and rx_freq. Unless it is a raw file, the
  format, rate and centre must be those of the recording; choose Complex float32 for a
  datatype that is not listed.

  Parameters:
  - File: SigMF, WAV or another form that the commands read, at 4 MS/s or more.
  - Sample format: how I and Q are stored in the stream.
  - Sample rate (Hz): 4e6 to 125e6; fixed while the flowgraph runs.
  - Centre (Hz): the source's tuning. It may change while running, and the tag rx_freq
    changes it too.
  - Real time: plays at the sample rate, and not as fast as it can.
  - Repeat: plays for ever, with time running on.

  Keys:
  Gives no PDUs. The stream has the tags rx_time and rx_freq.
file_format: 1
