"""Bursts between receivers and a verifier, over ZMQ."""
