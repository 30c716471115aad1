id: rff_pcap_sink
label: Pcap Sink
category: '[RF Fingerprinting]/Outputs'
flags:
- python
templates:
  imports: from gnuradio import rff
  make: rff.pcap_sink(path=${path})
parameters:
- id: path
  label: File
  dtype: file_save
  default: ''
inputs:
- domain: message
  id: in
asserts:
- ${ len(path) > 0 }
documentation: |
  Appends frames to a pcapng file or pipe, with the channel, the received FCS and the
  verdict.
file_format: 1
