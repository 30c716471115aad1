id: rff_dashboard
label: Identity Dashboard
category: '[RF Fingerprinting]/Displays'
flags:
- python
- need_qt_gui
templates:
  imports: from gnuradio import rff
  make: |-
    rff.dashboard(model_path=${model_path})
    ${gui_hint() % ('self.%s.widget' % id)}
parameters:
- id: model_path
  label: Model
  dtype: file_open
  default: ''
- id: gui_hint
  label: GUI hint
  dtype: gui_hint
  hide: part
inputs:
- domain: message
  id: in
documentation: |
  Alerts, a table of devices, and plots of the chosen device: click one, and Ctrl-click a
  second to compare. It records datasets and enrols models too. Takes the Identity
  Verifier's output, with the same model or none. Closing the window drains the flowgraph.

  Parameters:
  - Model: an ONNX file from `rff enroll` or `rff train`, or empty for none.
  - GUI hint: row, column, row span, column span.

  Keys:
  Needs verdict. Plots preamble, samples, impairments, cfo_hz, level_dbfs,
  tilt_db_per_mhz.
file_format: 1
