id: rff_simulated_source
label: Simulated Plant
category: '[RF Fingerprinting]/Sources'
flags:
- python
- throttle
templates:
  imports: from gnuradio import rff
  make: rff.simulated_source(impostor=${impostor}, wifi=${wifi})
parameters:
- id: impostor
  label: Impersonated nickname
  dtype: int
  default: '5'
- id: wifi
  label: Wi-Fi
  dtype: bool
  default: 'False'
  options:
  - 'False'
  - 'True'
  option_labels:
  - 'No'
  - 'Yes'
outputs:
- label: out
  domain: stream
  dtype: sc16
asserts:
- ${ 0 <= impostor <= 8 }
documentation: |
  Eight simulated WirelessHART radios at 100 MS/s and 2440 MHz, in real time. A stranger
  also sends under the given nickname; 0 means none. The model rff.shipped_model('site')
  knows these radios.

  Parameters:
  - Impersonated nickname: 1 to 8, or 0 for none.
  - Wi-Fi: adds Wi-Fi on its channels 1, 6 and 11.

  Keys:
  Gives no PDUs. The stream has the tags rx_time and rx_freq.
file_format: 1
