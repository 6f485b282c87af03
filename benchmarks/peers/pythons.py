"""Runs a peer's script in the peer's own environment, which a variable names."""

import json
import os
import subprocess
from pathlib import Path

from benchmarks.results import NotHereError

# Ray calls cloud-metadata addresses as it starts, so peers get a network of loopback alone.
_OFFLINE = (
    "unshare",
    "--net",
    "--map-root-user",
    "sh",
    "-c",
    'ip link set lo up && exec "$@"',
    "-",
)
_QUIET = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "WANDB_MODE": "disabled",
    "SDL_AUDIODRIVER": "dummy",
}


def required(variable, what):
    if variable not in os.environ:
        raise NotHereError(f"set {variable} to {what}")
    return os.environ[variable]


def run_peer(python, script, *arguments):
    """Returns the JSON on the script's last line that starts with a brace."""
    line = [*_OFFLINE, python, "-P", Path(__file__).with_name(script), *map(str, arguments)]
    output = subprocess.check_output(line, text=True, env=os.environ | _QUIET)
    return json.loads([each for each in output.splitlines() if each.startswith("{")][-1])
