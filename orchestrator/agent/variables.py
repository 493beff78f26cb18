"""Prints this process's variables, as an activation script left them."""

import json
import os


def main() -> None:
    print("\nvariables=" + json.dumps(dict(os.environ)))
