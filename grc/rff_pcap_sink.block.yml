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

  Parameters:
  - File: a file, a pipe, or - for standard output.

  Keys:
  Reads time, channel, snr_db, cfo_hz, and verdict, score, reason, receiver, tag where
  they are set.
file_format: 1
