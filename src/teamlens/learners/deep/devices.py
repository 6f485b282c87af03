"""Where the networks run."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from typing import Any

import jax
from jaxlib import xla_client

from teamlens.core.errors import TeamlensError
from teamlens.core.machine import cache_folder

ACTING, LEARNING = 0, 1
COMPILER_OPTIONS = {"xla_cpu_prefer_vector_width": 512}
_POOL_SIZE_VARIABLE = "PJRT_NPROC"


def device_for(kind: str, job: int = ACTING) -> Any:
    if kind == "cpu":
        return cpu_device(job)
    _keep_compiled_code()
    # JAX would otherwise claim three quarters of the card for a network of a few kilobytes.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    try:
        return jax.devices("gpu")[0]
    except RuntimeError:
        raise TeamlensError(
            "algo.device is gpu, but JAX finds none. Install JAX for your card (for NVIDIA, "
            '`pip install "teamlens[cuda]"`), or train with algo.device=cpu.'
        ) from None


@cache
def has_gpu() -> bool:
    try:
        return bool(find_spec("jax_plugins") and device_for("gpu"))
    except TeamlensError:
        return False


@cache
def cpu_device(job: int) -> Any:
    """A private CPU device that computes on one thread at a time. Jobs that run side by side
    each need their own, or they queue for that thread.

    On small networks XLA's thread pool gains little and makes sums depend on the number of cores.
    Our own threads gain more. JAX's default device is left as
    the user set it up.
    """
    _keep_compiled_code()
    users_pool_size = os.environ.get(_POOL_SIZE_VARIABLE)
    os.environ[_POOL_SIZE_VARIABLE] = "1"
    try:
        client: Any = xla_client.make_cpu_client(asynchronous=False)
        return client.local_devices()[0]
    finally:
        if users_pool_size is None:
            del os.environ[_POOL_SIZE_VARIABLE]
        else:
            os.environ[_POOL_SIZE_VARIABLE] = users_pool_size


@contextmanager
def explaining_a_full_device() -> Iterator[None]:
    try:
        yield
    except (jax.errors.JaxRuntimeError, ValueError) as error:
        if "RESOURCE_EXHAUSTED" not in str(error):
            raise
        raise TeamlensError(
            "These settings need more memory than the device has free. Lower algo.lanes, "
            "algo.horizon, algo.width or, for DQN, algo.replay."
        ) from None


def moved(arrays: Any, device: Any) -> Any:
    """By way of NumPy, since private devices know nothing of one another. Nothing is copied."""
    return jax.device_put(jax.device_get(arrays) if device.platform == "cpu" else arrays, device)


def _keep_compiled_code() -> None:
    config: Any = jax.config
    if config.values["jax_compilation_cache_dir"] is None and os.access(cache_folder(), os.W_OK):
        config.update("jax_compilation_cache_dir", str(cache_folder() / "networks"))
        config.update("jax_persistent_cache_min_compile_time_secs", 0)
