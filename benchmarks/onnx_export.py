"""Exported policies in onnxruntime beside `team.act`, over the same episodes."""

import tempfile
import time
from functools import reduce
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime

import teamlens
from benchmarks.processes import trained
from benchmarks.results import Result

MOST_GAP = 1e-5
_STEPS = 3000
_NETWORKS = {
    "Entities": ((), {}),
    "Images": (("--steps", 1.5e5), {"obs": "pixels"}),
    "Recurrent": (("--steps", 2e6, "--set", "algo.gru=true"), {}),
}


class Comparison(NamedTuple):
    expected: np.ndarray
    found: np.ndarray
    """The probabilities of all decisions, end to end."""
    team_seconds: float
    onnx_seconds: float
    """For the median step."""

    @property
    def gap(self):
        return float(np.abs(self.expected - self.found).max())


class Players:
    """Plays the files as a user would: each agent has its own memory, and nothing else is kept."""

    def __init__(self, exported):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._exported, self.memories = exported, {}
        self._sessions = {
            file.path: onnxruntime.InferenceSession(file.path, options) for file in exported.files
        }

    def outputs(self, agent, observation, info=None):
        file, given = self._exported.file_for(agent), {}
        for port in file.inputs:
            if port.name == "memory":
                value = self.memories.get(agent, np.zeros(port.shape))
            elif port.is_optional:
                value = (info or {}).get(port.name)
            else:
                value = _part(observation, port.name)
            if value is not None:
                given[port.name] = np.asarray(value, port.dtype)[None]
        results = zip(file.outputs, self._sessions[file.path].run(None, given), strict=True)
        outputs = {port.name: result[0] for port, result in results}
        if "next_memory" in outputs:
            self.memories[agent] = outputs["next_memory"]
        return outputs


def _part(observation, name):
    def enter(whole, key):
        return whole[key if isinstance(whole, dict) else int(key)]

    is_nested = isinstance(observation, dict | tuple)
    return reduce(enter, name.split("/"), observation) if is_nested else observation


def compare(team, exported, env, steps):
    """The team's actions drive the episodes, and the files carry their own memory throughout."""
    players, seeds, expected, found, seconds = Players(exported), count(), [], [], []
    for step in range(steps):
        if step == 0 or not env.agents:
            observations, infos = env.reset(seed=next(seeds))
            team.reset()
            players.memories.clear()
        seen = {agent: observations[agent] for agent in env.agents}
        start = time.perf_counter()
        actions = team.act(seen, infos)
        middle = time.perf_counter()
        found += [players.outputs(a, seen[a], infos.get(a))["probabilities"] for a in actions]
        seconds.append((middle - start, time.perf_counter() - middle))
        expected += team.probabilities.values()
        observations, *_, infos = env.step(actions)
    return Comparison(np.concatenate(expected), np.concatenate(found), *np.median(seconds, axis=0))


def run():
    for name, (arguments, settings) in _NETWORKS.items():
        with tempfile.TemporaryDirectory() as out:
            trained(out, "kaz", *arguments, keys={f"env.{k}": v for k, v in settings.items()})
            exported = teamlens.export(out, Path(out, "onnx"))
            env = teamlens.parallel_env("kaz", **settings)
            result = compare(teamlens.load(out), exported, env, _STEPS)
        yield Result(f"{name}: largest gap", f"{result.gap:.1e}", "1e-5", result.gap <= MOST_GAP)
        yield Result(
            f"{name}: one step, onnxruntime / `team.act`",
            f"{1e6 * result.onnx_seconds:.0f} µs / {1e6 * result.team_seconds:.0f} µs",
        )
