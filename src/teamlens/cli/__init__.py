"""The command line: arguments in, words out."""

import sys

from teamlens.cli.commands import app
from teamlens.core.errors import TeamlensError


def main() -> None:
    try:
        app(prog_name="teamlens")
    except (TeamlensError, OSError) as error:  # such as a full disk under the compile cache
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
