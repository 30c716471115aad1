id: rff_frame_parser
label: Frame Parser
category: '[RF Fingerprinting]/Receiver'
flags:
- python
templates:
  imports: from gnuradio import rff
  make: rff.frame_parser(batch_s=${batch_s})
parameters:
- id: batch_s
  label: Gather for (s)
  dtype: real
  default: '0.001'
  hide: part
inputs:
- domain: message
  id: in
outputs:
- domain: message
  id: out
  optional: true
asserts:
- ${ 0 <= batch_s <= 1 }
documentation: |
  Adds the protocol, network and link-layer source that each frame claims. Frames gather
  briefly first, since the Python blocks are faster on batches.

  Parameters:
  - Gather for (s): how long frames wait for others; longer costs latency and saves CPU.

  Keys:
  Sets protocol, network, source.
file_format: 1
