"""Recordings of I/Q samples, in the forms that SDR tools save."""
