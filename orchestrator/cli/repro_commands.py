"""`repro` and `issue`."""

import typer

app = typer.Typer()
