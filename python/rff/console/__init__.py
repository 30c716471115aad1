"""The web console, and the report that it shares with `rff report`."""
