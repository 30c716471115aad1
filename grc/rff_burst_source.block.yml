id: rff_burst_source
label: Burst Source (ZMQ)
category: '[RF Fingerprinting]/Link'
flags:
- python
templates:
  imports: from gnuradio import rff
  make: rff.burst_source(endpoint=${endpoint}, stop_at_end=${stop_at_end}, silence_s=${silence_s}, keys=${keys})
parameters:
- id: endpoint
  label: Endpoint
  dtype: string
  default: inproc://rff
- id: stop_at_end
  label: Stop at end
  dtype: bool
  default: 'True'
  options:
  - 'False'
  - 'True'
  option_labels:
  - 'No'
  - 'Yes'
- id: silence_s
  label: Silence alert (s)
  dtype: real
  default: '0'
- id: keys
  label: Keys folder
  dtype: string
  default: ''
  hide: part
outputs:
- domain: message
  id: out
asserts:
- ${ endpoint.startswith(('inproc://', 'ipc://', 'tcp://')) }
- ${ silence_s >= 0 }
documentation: |
  Merges the frames of any number of Burst Sinks.

  Parameters:
  - Endpoint: inproc://NAME, ipc://PATH or tcp://HOST:PORT.
  - Stop at end: ends the stream once every sink has ended.
  - Silence alert (s): a receiver that is silent this long raises not_listening; 0 is
    never.
  - Keys folder: this host's folder from `rff keys`; needed beyond loopback and ipc.

  Keys:
  Sets receiver, simulated. Statuses gain receivers. Alerts have event, kind, severity,
  message.
file_format: 1
