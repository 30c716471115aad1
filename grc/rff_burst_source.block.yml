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
  Binds the endpoint and merges the frames of any number of Burst Sinks. A receiver that
  is silent for the given time raises not_listening; 0 turns that off. Beyond loopback and
  ipc it needs the verifier's folder from `rff keys`.
file_format: 1
