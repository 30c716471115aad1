"""Adjusts the window that Companion generates around a dashboard."""

import threading
from typing import Any

from gnuradio import gr
from PyQt5 import QtCore, QtWidgets

from .. import rff_python as native
from ..blocks.burst_source import burst_source
from ..blocks.receiver import receiver

_DRAIN_S = 5.0
_WANTED_SIZE = QtCore.QSize(1180, 900)


def drain(top: Any) -> threading.Thread:
    """Ends a generated flowgraph's streams at their heads, and lets every block finish.

    stop() alone would drop the frames in the queues, and leave the summary half a second old.
    Returns a thread that ends when the flowgraph has.
    """
    waiting = threading.Thread(target=top.wait, daemon=True)
    waiting.start()
    blocks = list(vars(top).values())
    receivers = [block for block in blocks if isinstance(block, receiver | native.burst_detector)]
    links = [block for block in blocks if isinstance(block, burst_source)]
    for heads, patience_s in (receivers, _DRAIN_S / 5), (links, _DRAIN_S):
        for head in heads:
            head.finish()
        if heads:
            waiting.join(patience_s)
    return waiting


def adopt(window: Any) -> None:
    """Makes room for the plots, and drains the flowgraph before it is stopped."""
    screen = QtWidgets.QApplication.primaryScreen().availableSize()
    window.resize(window.size().expandedTo(_WANTED_SIZE.boundedTo(screen)))
    if not isinstance(window, gr.top_block):
        return
    stop = window.stop

    def drain_and_stop() -> None:
        waiting = drain(window)
        stop()
        waiting.join()  # wait() must not run in two threads at once

    window.stop = drain_and_stop
