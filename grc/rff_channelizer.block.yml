id: rff_channelizer
label: Channelizer
category: '[RF Fingerprinting]/Receiver'
flags:
- python
templates:
  imports: from gnuradio import rff
  make: rff.channelizer(sample_format='${sample_format}', sample_rate_hz=${sample_rate_hz}, center_hz=${center_hz},
    live=${live}, channels=${channels})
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
- id: channels
  label: Channels
  dtype: int_vector
  default: '[]'
  hide: part
inputs:
- label: in
  domain: stream
  dtype: ${ sample_format.port }
- label: activity
  domain: stream
  dtype: byte
  vlen: 28
  optional: true
outputs:
- domain: message
  id: out
asserts:
- ${ 4e6 <= sample_rate_hz <= 125e6 }
- ${ 2406.5e6 - sample_rate_hz / 2 <= center_hz <= 2478.5e6 + sample_rate_hz / 2 }
- ${ all(11 <= channel <= 26 for channel in channels) }
documentation: |
  Cuts each active stretch of each channel out of the band, as a PDU at 6 to 7.5 MS/s.
  Without the activity input, every channel is always open. If a block downstream fails,
  it ends the stream.

  Parameters:
  - Sample format: how I and Q are stored in the stream.
  - Sample rate (Hz): 4e6 to 125e6; fixed while the flowgraph runs.
  - Centre (Hz): the source's tuning. It may change while running, and the tag rx_freq
    changes it too.
  - Live input: Yes for a radio: overload sheds and counts. No for a recording: the source
    waits.
  - Channels: decode only these, such as [15, 20, 25]; [] is every channel in the band.

  Keys:
  Gives bursts, whose vector is the samples: event, channel, sample_rate_hz,
  input_rate_hz, first_sample, first_time_s, search_begin_index, search_end_index,
  clipped. Gives a status twice a second, whose vector is empty: time, counters, last,
  time_estimated, center_hz, level_dbfs.
file_format: 1
