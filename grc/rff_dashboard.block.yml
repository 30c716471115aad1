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
  Alerts, a device table, activity by channel, and the latest preamble against its
  enrolled fingerprint. Takes the Identity Verifier's output, and the same model.
file_format: 1
