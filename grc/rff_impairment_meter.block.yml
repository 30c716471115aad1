id: rff_impairment_meter
label: Impairment Meter
category: '[RF Fingerprinting]/Receiver'
flags:
- python
templates:
  imports: from gnuradio import rff
  make: rff.impairment_meter(keep_samples=${keep_samples})
parameters:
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
- domain: message
  id: in
outputs:
- domain: message
  id: out
  optional: true
documentation: |
  Fits the ideal waveform to the whole frame and adds the transmitter's 35 impairment
  terms with their variances. The site model reads these.
file_format: 1
