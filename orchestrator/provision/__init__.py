"""Builds a lock's environment, and checks its sources out."""
