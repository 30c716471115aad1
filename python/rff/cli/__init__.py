"""The commands."""

import os

# These are read when the libraries load. Debian's GNU Radio logs to standard output, where
# events go; and BLAS threads would spin beside the flowgraph's for matrices this small.
os.environ.setdefault("GR_CONF_LOG_LOG_FILE", "stderr")
os.environ.setdefault("GR_CONF_LOG_LOG_LEVEL", "warn")
os.environ.setdefault("UHD_LOG_CONSOLE_LEVEL", "warning")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
