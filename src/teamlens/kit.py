"""All that it takes to write a compiled environment or a learner outside the package."""

from teamlens.core.batch import NO_EPISODE, Batch, Decision
from teamlens.core.fields import Head
from teamlens.core.kernels import inlined, kernel
from teamlens.core.layout import Layout, Rows
from teamlens.core.learner import Learner, SelfPlaySettings
from teamlens.core.policy import Policy, draw_actions
from teamlens.core.settings import Settings
from teamlens.core.spec import Agent, Spec
from teamlens.core.streams import normal, uniform, world_key
from teamlens.core.views import Factor, View
from teamlens.envs.compiled import CompiledEnv

__all__ = [
    "NO_EPISODE",
    "Agent",
    "Batch",
    "CompiledEnv",
    "Decision",
    "Factor",
    "Head",
    "Layout",
    "Learner",
    "Policy",
    "Rows",
    "SelfPlaySettings",
    "Settings",
    "Spec",
    "View",
    "draw_actions",
    "inlined",
    "kernel",
    "normal",
    "uniform",
    "world_key",
]
