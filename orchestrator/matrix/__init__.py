"""Reads a matrix file, and expands it to cells."""
