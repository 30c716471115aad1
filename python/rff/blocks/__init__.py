"""The Python blocks. Each adapts a plain class to GNU Radio."""
