id: rff_burst_sink
label: Burst Sink (ZMQ)
category: '[RF Fingerprinting]/Link'
flags:
- python
templates:
  imports: from gnuradio import rff
  make: rff.burst_sink(endpoint=${endpoint}, receiver_name=${receiver_name}, live=${live}, simulated=${simulated},
    keys=${keys})
parameters:
- id: endpoint
  label: Endpoint
  dtype: string
  default: inproc://rff
- id: receiver_name
  label: Receiver name
  dtype: string
  default: local
- id: live
  label: Live input
  dtype: bool
  default: 'False'
  options:
  - 'False'
  - 'True'
  option_labels:
  - 'No'
  - 'Yes'
- id: simulated
  label: Simulated input
  dtype: bool
  default: 'False'
  options:
  - 'False'
  - 'True'
  option_labels:
  - 'No'
  - 'Yes'
  hide: part
- id: keys
  label: Keys folder
  dtype: string
  default: ''
  hide: part
inputs:
- domain: message
  id: in
asserts:
- ${ endpoint.startswith(('inproc://', 'ipc://', 'tcp://')) }
- ${ 0 < len(receiver_name.encode()) <= 32 }
documentation: |
  Sends frames to a Burst Source, in numbered messages, so that any loss is counted.

  Parameters:
  - Endpoint: inproc://NAME, ipc://PATH or tcp://HOST:PORT.
  - Receiver name: up to 32 bytes. A model keeps each device's levels under this name.
  - Live input: Yes for a radio: overload sheds and counts. No for a recording: the source
    waits.
  - Simulated input: marks the frames as simulated, so that a model of simulated radios
    judges them.
  - Keys folder: this host's folder from `rff keys`; needed beyond loopback and ipc.

  Keys:
  Sends every frame, status and alert, with any keys that you have added.
file_format: 1
