"""A Ray cluster of two nodes on loopback, neither of which can see the caller's folder.

Ray asks cloud-metadata addresses about its host, so it only ever runs in a network namespace
that has nothing else. `isolated` starts a function there.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory

import psutil

ADDRESS = "127.0.0.1:6379"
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
        "RAY_USAGE_STATS_ENABLED": "0",
        "PYTHONPATH": os.pathsep.join([str(_ROOT), os.environ.get("PYTHONPATH", "")]).rstrip(":"),
    }
    script = 'ip link set lo up && exec "$0" -m tests.cluster "$1"'
    line = [*_NAMESPACES, "sh", "-c", script, sys.executable, function]
    subprocess.run(line, cwd=folder, env=os.environ | variables, check=True, timeout=400)
    return json.loads(Path(folder, "result.json").read_text())


@contextmanager
def two_nodes():
    """Yields a function that kills the second node with all that runs on it."""
    assert [*psutil.net_if_addrs()] == ["lo"], "Ray must not start outside the namespace."
    import ray

    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        head = _start("--head", "--include-dashboard=false", f"--temp-dir={scratch}")
        second = _start(f"--address={ADDRESS}")
        while not _has_both(ray):
            assert head.poll() is second.poll() is None, "A node did not start."
            time.sleep(0.2)

        def kill_second():
            for process in [*second.children(recursive=True), second]:
                process.kill()

        yield kill_second  # the namespace takes the rest with it


def _has_both(ray):
    try:
        with ray.init(ADDRESS, logging_level="error"):
            return ray.cluster_resources().get("CPU") == 2
    except ConnectionError:
        return False


def _start(*options):
    hide = 'mount -t tmpfs none "$PWD" && cd / && exec "$@"'
    ray = [Path(sys.executable).with_name("ray"), "start", "--block", "--num-cpus=1"]
    ray += ["--node-ip-address=127.0.0.1", "--object-store-memory=100000000", *options]
    line = ["unshare", "--mount", "sh", "-c", hide, "sh", *ray]
    return psutil.Popen(line, stdout=subprocess.DEVNULL)


if __name__ == "__main__":
    Path("result.json").write_text(json.dumps(resolve_name(sys.argv[1])()))
