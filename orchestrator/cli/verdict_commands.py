"""`report`, `skips audit` and `triage`."""

import typer

app = typer.Typer()
