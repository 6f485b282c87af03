"""A Ray cluster of two nodes on loopback, neither of which can see the caller's folder.

Ray asks cloud-metadata addresses about its host, so it only ever runs in a network namespace
that has nothing else. `isolated` starts a function there.
"""

import json
import os
import secrets
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory

import psutil

_PORT = 6379
ADDRESS = f"127.0.0.1:{_PORT}"
_NAMESPACES = ["unshare", "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc"]
_ROOT = Path(__file__).parents[1]


def can_isolate():
    if not (shutil.which("unshare") and shutil.which("ip")):
        return False
    line = [*_NAMESPACES, "ip", "link", "set", "lo", "up"]
    return subprocess.run(line, capture_output=True, check=False).returncode == 0


def isolated(function, folder):
    """Calls `module:function` in `folder`, and returns its result by way of JSON."""
    variables = {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_AUTH_TOKEN": secrets.token_hex(16),
        "RAY_USAGE_STATS_ENABLED": "0",
        "PYTHONPATH": os.pathsep.join([str(_ROOT), os.environ.get("PYTHONPATH", "")]).rstrip(":"),
    }
    script = 'ip link set lo up && exec "$0" -m tests.cluster "$1"'
    line = [*_NAMESPACES, "sh", "-c", script, sys.executable, function]
    with TemporaryDirectory(ignore_cleanup_errors=True) as variables["RAY_TMPDIR"]:
        subprocess.run(line, cwd=folder, env=os.environ | variables, check=True, timeout=400)
    return json.loads(Path(folder, "result.json").read_text())


def two_nodes():
    """Returns a function that kills the second node. The namespace takes the rest as it ends."""
    hide = 'mount -t tmpfs none "$PWD" && cd / && exec "$0" -m tests.cluster tests.cluster:serve'
    line = ["unshare", "--mount", "sh", "-c", hide, sys.executable]
    nodes = subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    assert b"ready\n" in nodes.stdout, "The nodes did not start."
    return lambda: nodes.stdin.write(b"\n")


def serve():
    assert [*psutil.net_if_addrs()] == ["lo"], "Ray must not start outside the namespace."
    from ray.cluster_utils import Cluster

    nodes, size = Cluster(), {"num_cpus": 1, "object_store_memory": 100_000_000}
    nodes.add_node(**size, include_dashboard=False, gcs_server_port=_PORT)
    second = nodes.add_node(**size)
    print("ready", flush=True)
    sys.stdin.readline()
    for (started,) in second.all_processes.values():
        process = psutil.Process(started.process.pid)
        for each in [process, *process.children(recursive=True)]:
            each.kill()
    signal.pause()


if __name__ == "__main__":
    Path("result.json").write_text(json.dumps(resolve_name(sys.argv[1])()))
