"""Judges results: expectations, skip lists, causes and comparison."""
