"""All that it takes to write a compiled environment or a learner outside the package."""

from teamlens.core.batch import NO_EPISODE, Batch, Decision
from teamlens.core.fields import Head
from teamlens.core.kernels import inlined, kernel
from teamlens.core.layout import Layout, Rows
from teamlens.core.learner import HintSettings, Learner, SelfPlaySettings, TeacherSettings
from teamlens.core.measures import Heatmap, Measure
from teamlens.core.policy import Policy, draw_actions
from teamlens.core.profile import Profile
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
    "Heatmap",
    "HintSettings",
    "Layout",
    "Learner",
    "Measure",
    "Policy",
    "Profile",
    "Rows",
    "SelfPlaySettings",
    "Settings",
    "Spec",
    "TeacherSettings",
    "View",
    "draw_actions",
    "inlined",
    "kernel",
    "normal",
    "uniform",
    "world_key",
]
