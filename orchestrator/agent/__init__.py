"""Runs inside a cell's environment: Python 3.9+, the standard library and pytest only."""
