"""Seeded radios, rooms, receivers and plants."""
