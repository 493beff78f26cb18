"""Builds the tests' Docker image into pytest's cache, so that no worker waits for it."""

from pathlib import Path

from support.docker import root_file_system

(folder := Path(".pytest_cache/d/docker")).mkdir(parents=True, exist_ok=True)
root_file_system(folder)
