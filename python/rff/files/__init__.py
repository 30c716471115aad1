"""Recordings, datasets and the other things that live on disk."""
