"""Suites with planted faults, rules and baselines, made from a seed."""
