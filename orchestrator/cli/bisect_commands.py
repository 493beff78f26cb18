"""`bisect`."""

import typer

app = typer.Typer()
