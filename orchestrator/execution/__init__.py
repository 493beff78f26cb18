"""Hands a job's tests to workers and records what became of each."""
