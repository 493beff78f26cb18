"""Lets `python -m orchestrator` run the `orchestrate` program."""

from orchestrator.main import main

main()
