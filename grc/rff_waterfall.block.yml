id: rff_waterfall
label: Band Waterfall
category: '[RF Fingerprinting]/Displays'
flags:
- python
- need_qt_gui
templates:
  imports: from gnuradio import rff
  make: |-
    rff.waterfall(sample_rate_hz=${sample_rate_hz}, center_hz=${center_hz})
    ${gui_hint() % ('self.%s.widget' % id)}
parameters:
- id: sample_rate_hz
  label: Sample rate (Hz)
  dtype: real
  default: samp_rate
- id: center_hz
  label: Centre (Hz)
  dtype: real
  default: center_freq
- id: gui_hint
  label: GUI hint
  dtype: gui_hint
  hide: part
inputs:
- domain: message
  id: in
asserts:
- ${ 4e6 <= sample_rate_hz <= 125e6 }
documentation: |
  Draws the Burst Detector's spectrum. It reads no samples, and skips rows when it lags.

  Parameters:
  - Sample rate (Hz): 4e6 to 125e6; fixed while the flowgraph runs.
  - Centre (Hz): shown until the first spectrum, which brings its own.
  - GUI hint: row, column, row span, column span.

  Keys:
  Reads center_hz, and the vector of powers.
file_format: 1
