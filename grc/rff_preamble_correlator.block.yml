id: rff_preamble_correlator
label: Preamble Correlator
category: '[RF Fingerprinting]/Receiver'
flags:
- python
templates:
  imports: from gnuradio import rff
  make: rff.preamble_correlator(keep_preamble=${keep_preamble})
parameters:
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
inputs:
- domain: message
  id: in
outputs:
- domain: message
  id: out
  optional: true
documentation: |
  Finds each preamble to a fraction of a sample and measures the SNR. The kept preamble is
  1605 samples at 10 MS/s behind a 2 MHz Butterworth filter, at zero phase and unit power;
  datasets, the dashboard and the four models of the paper need it.
file_format: 1
