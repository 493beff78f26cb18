"""`schema`: the JSON Schema of a matrix file."""

import json

import typer

from orchestrator.matrix.schema import matrix_schema

app = typer.Typer()


@app.command(epilog="Example: orchestrate schema > matrix.schema.json")
def schema() -> None:
    """Print the JSON Schema of a matrix file, for editors."""
    print(json.dumps(matrix_schema(), indent=1))
