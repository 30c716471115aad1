#!/usr/bin/env python3
"""Decodes every 802.15.4 channel in a wideband stream, and checks who is sending."""

import sys

from gnuradio.rff.cli.monitor import main

if __name__ == "__main__":
    sys.exit(main())
