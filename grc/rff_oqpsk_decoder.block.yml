id: rff_oqpsk_decoder
label: O-QPSK Decoder
category: '[RF Fingerprinting]/Receiver'
flags:
- python
templates:
  imports: from gnuradio import rff
  make: rff.oqpsk_decoder()
inputs:
- domain: message
  id: in
outputs:
- domain: message
  id: out
  optional: true
documentation: |
  Decodes the PSDU by soft correlation over whole symbols. Only a frame with a good FCS
  goes on, and only once.

  Parameters:
  - None.

  Keys:
  The vector becomes the PSDU, and the samples move to the key samples. Sets event,
  clock_ppm, interference.
file_format: 1
