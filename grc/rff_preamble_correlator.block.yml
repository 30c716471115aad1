id: rff_preamble_correlator
label: Preamble Correlator
category: '[RF Fingerprinting]/Receiver'
flags:
- python
templates:
  imports: from gnuradio import rff
  make: rff.preamble_correlator(keep_preamble=${keep_preamble}, min_correlation=${min_correlation})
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
- id: min_correlation
  label: Least correlation
  dtype: real
  default: '0.2'
  hide: part
inputs:
- domain: message
  id: in
outputs:
- domain: message
  id: out
  optional: true
asserts:
- ${ 0.1 <= min_correlation < 1 }
documentation: |
  Finds each preamble to a fraction of a sample, and measures the SNR. The kept preamble
  is 1605 samples at 10 MS/s behind a 2 MHz Butterworth filter, at zero phase and unit
  power.

  Parameters:
  - Keep preamble: adds the paper's window, which datasets, the dashboard's plots and the
    paper's four models need.
  - Least correlation: the least correlation coefficient with the ideal preamble, 0.1 to
    under 1. Noise stays under 0.15, and the weakest frames give 0.4.

  Keys:
  Sets time, sample, start_index, psdu_bytes, correlation, snr_db, snr_estimated,
  partial_preamble, preamble.
file_format: 1
