title: gr-rff
version: 0.1.0
brief: Wideband IEEE 802.15.4 receiver with RF-fingerprint identity checks
tags: [sdr, ieee802154, wirelesshart, zigbee, thread, rf-fingerprinting, security, onnx]
author: [The gr-rff developers]
copyright_owner: [The gr-rff developers]
license: GPL-3.0-or-later
gr_supported_version: [v3.10]
dependencies: [gnuradio, eigen, fftw, pybind11, numpy, scipy, scikit-learn, onnx, onnxruntime, pyzmq]
description: |-
  Decodes all 16 IEEE 802.15.4 channels at 2.4 GHz from one wideband SDR, and raises an
  alert when a transmitter's RF fingerprint does not fit the address that it claims.
  Includes enrolment, a plant simulator, datasets, and Wireshark output.
