"""Runs PyTorch back-end test suites across a pinned matrix."""
