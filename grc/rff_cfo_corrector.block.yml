id: rff_cfo_corrector
label: CFO Corrector
category: '[RF Fingerprinting]/Receiver'
flags:
- python
templates:
  imports: from gnuradio import rff
  make: rff.cfo_corrector()
inputs:
- domain: message
  id: in
outputs:
- domain: message
  id: out
  optional: true
documentation: |
  Squares the burst, finds the two spectral lines, and removes the offset midway between
  them, up to 250 kHz. Cancels strong tones first. Drops bursts that are not O-QPSK.

  Parameters:
  - None.

  Keys:
  Sets cfo_hz, tone_spans.
file_format: 1
