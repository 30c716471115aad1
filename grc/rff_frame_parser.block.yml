id: rff_frame_parser
label: Frame Parser
category: '[RF Fingerprinting]/Receiver'
flags:
- python
templates:
  imports: from gnuradio import rff
  make: rff.frame_parser()
inputs:
- domain: message
  id: in
outputs:
- domain: message
  id: out
  optional: true
documentation: |
  Adds the protocol, network and link-layer source that each frame claims.
file_format: 1
