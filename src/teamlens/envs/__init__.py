"""The built-in environments."""

from teamlens.core.env import Env
from teamlens.core.registry import Registry

ENVIRONMENTS: Registry[Env] = Registry(
    "environment",
    {
        "kaz": "teamlens.envs.kaz.env:Kaz",
    },
)
