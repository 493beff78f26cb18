"""Runs the dispatcher through invented nights, with no process, clock or file."""
