"""Wires the stock QT sinks to the CFO corrector, plays a recording, and prints its frame count.

usage: qt_sinks.py RECORDING; RFF_SCREENSHOT names a PNG to save.
"""

import os
import sys
import threading

from gnuradio import gr, qtgui, rff
from PyQt5 import Qt, sip

application, top = Qt.QApplication([]), gr.top_block()
band = "ci16", 20e6, 2442.5e6
recording = rff.recording_source(sys.argv[1], paced=True)
detector, channelizer = rff.burst_detector(*band), rff.channelizer(*band)
top.connect(recording, detector, (channelizer, 1))
top.connect(recording, channelizer)
chain = [
    channelizer, rff.cfo_corrector(), rff.preamble_correlator(), rff.oqpsk_decoder(),
    rff.frame_parser(), rff.identity_verifier(), rff.event_sink(view="none"),
]  # fmt: skip
for before, after in zip(chain, chain[1:], strict=False):
    top.msg_connect(before, "out", after, "in")
sinks = [
    qtgui.time_sink_c(1024, 6e6, "", 0, None),
    qtgui.freq_sink_c(1024, 5, 0, 6e6, "", 0, None),
    qtgui.const_sink_c(1024, "", 0, None),
    qtgui.waterfall_sink_c(256, 5, 0, 6e6, "", 0, None),
]
window = Qt.QWidget()
layout = Qt.QGridLayout(window)
for place, sink in enumerate(sinks):
    sink.set_update_time(0.02)
    top.msg_connect(chain[1], "out", sink, "in")
    layout.addWidget(sip.wrapinstance(sink.qwidget(), Qt.QWidget), *divmod(place, 2))
sinks[0].enable_autoscale(True)
window.resize(900, 600)
window.show()
running = threading.Thread(target=top.run)
running.start()
while running.is_alive():
    application.processEvents()
    if os.environ.get("RFF_SCREENSHOT") and chain[-1].summary.time > 0.4:
        window.grab().save(os.environ.pop("RFF_SCREENSHOT"))
application.processEvents()
print(chain[-1].summary.counters["frames"], flush=True)
