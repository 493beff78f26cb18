"""Reads the facts in bug reports, and the errors in CI logs."""
