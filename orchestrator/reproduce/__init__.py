"""Failure or facts -> reproducer."""
