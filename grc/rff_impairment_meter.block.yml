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
  Fits the ideal waveform to the whole frame. That gives the transmitter's 35 impairments
  with their variances, and the path's level and tilt.

  Parameters:
  - Keep whole burst: keeps the whole burst in the key samples.

  Keys:
  Sets level_dbfs, tilt_db_per_mhz, impairments, impairment_variance.
file_format: 1
