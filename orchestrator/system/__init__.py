"""Processes, files, git, uv and downloads."""
