"""Resolves a cell's pins to a lock."""
