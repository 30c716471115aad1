id: rff_identity_verifier
label: Identity Verifier
category: '[RF Fingerprinting]/Identity'
flags:
- python
templates:
  imports: from gnuradio import rff
  make: rff.identity_verifier(model_path=${model_path}, allow_simulated=${allow_simulated}, evidence_dir=${evidence_dir}, false_alerts_per_year=${false_alerts_per_year}, state=${state})
parameters:
- id: model_path
  label: Model
  dtype: file_open
  default: ''
- id: allow_simulated
  label: Simulated model on real input
  dtype: bool
  default: 'False'
  options:
  - 'False'
  - 'True'
  option_labels:
  - 'No'
  - 'Yes'
  hide: part
- id: evidence_dir
  label: Evidence folder
  dtype: string
  default: ''
  hide: part
- id: false_alerts_per_year
  label: False alerts a year
  dtype: real
  default: '0'
  hide: part
- id: state
  label: State folder
  dtype: string
  default: ''
  hide: part
asserts:
- ${ false_alerts_per_year >= 0 }
inputs:
- domain: message
  id: in
outputs:
- domain: message
  id: out
  optional: true
documentation: |
  Gives every frame a verdict with ONNX Runtime, and weighs four witnesses for alerts. With
  no model, every frame is unenrolled. A changed model file is picked up while running.

  Parameters:
  - Model: an ONNX file from `rff enroll` or `rff train`, or empty for none.
  - Simulated model on real input: lets a model of simulated radios judge other input.
  - Evidence folder: where each alert's bursts are kept, or empty for nowhere.
  - False alerts a year: the budget for every 100 devices, or 0 for the model's, which is 1.
  - State folder: where incidents and history are kept for the console, or empty for nowhere.

  Keys:
  Sets verdict, score, reason, tag. Alerts have event, kind, severity, message, id,
  incident, and an empty vector.
file_format: 1
