id: rff_dataset_sink
label: Dataset Sink
category: '[RF Fingerprinting]/Outputs'
flags:
- python
templates:
  imports: from gnuradio import rff
  make: rff.dataset_sink(folder=${folder}, expected=${expected}, most_bytes=${most_bytes})
parameters:
- id: folder
  label: Dataset
  dtype: string
  default: bursts
- id: expected
  label: Only these addresses
  dtype: raw
  default: '[]'
- id: most_bytes
  label: Limit (bytes)
  dtype: real
  default: 20e9
inputs:
- domain: message
  id: in
outputs:
- domain: message
  id: out
  optional: true
asserts:
- ${ len(folder) > 0 }
- ${ most_bytes > 0 }
documentation: |
  Appends each frame that names a sender to a dataset, and passes everything on.

  Parameters:
  - Dataset: the dataset's folder; it is created, or appended to.
  - Only these addresses: such as ['0x0002', '1229/0x0005']; [] is every address.
  - Limit (bytes): recording stops here, with the alert record_limit.

  Keys:
  Needs source, impairments. Stores preamble and samples where they are kept.
file_format: 1
