id: rff_event_sink
label: Event Sink
category: '[RF Fingerprinting]/Outputs'
flags:
- python
templates:
  imports: from gnuradio import rff
  make: rff.event_sink(view='${view}', jsonl=${jsonl}, with_features=${with_features}, syslog=${syslog},
    metrics=${metrics})
parameters:
- id: view
  label: Terminal lists
  dtype: enum
  default: devices
  options:
  - frames
  - devices
  - none
  option_labels:
  - Every frame
  - Each device once
  - Nothing
- id: jsonl
  label: JSON Lines
  dtype: file_save
  default: ''
- id: with_features
  label: Impairments in events
  dtype: bool
  default: 'False'
  options:
  - 'False'
  - 'True'
  option_labels:
  - 'No'
  - 'Yes'
  hide: part
- id: syslog
  label: Syslog
  dtype: bool
  default: 'False'
  options:
  - 'False'
  - 'True'
  option_labels:
  - 'No'
  - 'Yes'
  hide: part
- id: metrics
  label: Metrics port
  dtype: string
  default: ''
  hide: part
inputs:
- domain: message
  id: in
documentation: |
  Reports the Identity Verifier's frames and alerts, and ends with a summary of every
  counter. The JSON Lines file is appended to. Metrics are served only if a port is given.

  Parameters:
  - Terminal lists: what is printed besides alerts and the closing summary.
  - JSON Lines: a file to append events to, or empty for none.
  - Impairments in events: adds each frame's 35 impairments to its JSON event.
  - Syslog: sends alerts and notices to syslog.
  - Metrics port: PORT or HOST:PORT for Prometheus, or empty for none.

  Keys:
  Needs verdict. Any key that you have added becomes a field of the JSON event.
file_format: 1
