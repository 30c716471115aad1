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
  Connects to a Burst Source. Messages are versioned and numbered, and end with a marker.
  While the far end lags, a live sink sheds frames and counts them; any other waits.
  Beyond loopback and ipc it needs this receiver's folder from `rff keys`.
file_format: 1
