"""Runs a generated Qt flowgraph until its dashboard shows an impersonation, then closes it.

usage: watch_window.py FLOWGRAPH.py [its options]; RFF_SCREENSHOT names a PNG to save.
"""

import os
import runpy
import sys

from PyQt5 import Qt

program = runpy.run_path(sys.argv.pop(1))
window_class = program["main"].__defaults__[0]


class Watched(window_class):
    def __init__(self, **options):
        super().__init__(**options)
        self.looks = 0
        self.watcher = Qt.QTimer(timeout=self.look)
        self.watcher.start(300)
        Qt.QTimer.singleShot(240_000, self.close)  # a failed test must not leave it running

    def look(self):
        text = self.dashboard.panel.banner.text()
        self.looks += "identity_mismatch" in text
        if self.looks == 3:
            self.watcher.stop()
            print("BANNER", " ".join(text.split()), flush=True)
            if path := os.environ.get("RFF_SCREENSHOT"):
                self.grab().save(path)
            self.close()


program["main"](Watched)
