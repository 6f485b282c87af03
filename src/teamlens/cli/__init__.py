"""The command line: arguments in, words out."""

import sys

from teamlens.cli.commands import app
from teamlens.core.errors import TeamlensError


def main() -> None:
    try:
        app(prog_name="teamlens")
    except TeamlensError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
