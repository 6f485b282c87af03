"""The learning curve: mean results of the training episodes that ended between two points."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from teamlens.core.arrays import Array, Mask, Tree
from teamlens.core.batch import NO_EPISODE, Batch, Decision
from teamlens.core.game import joint_actions
from teamlens.core.kernels import kernel, unsigned
from teamlens.core.routines import Call
from teamlens.core.spec import Spec
from teamlens.runs.checkpoint import Checkpoint, CurveTable, Position

if TYPE_CHECKING:
    import polars as pl

MOST_TRACED_ACTIONS = 24
"""Of all players together, for a matrix game's curve to hold their strategies."""
# Each row covers at least this share of the steps so far, so a curve grows with their logarithm.
_LEAST_SHARE = 0.005


def strategy_columns(spec: Spec) -> dict[str, list[str]]:
    """By agent. Empty unless this is a small matrix game."""
    if not spec.payoffs or sum(spec.sizes) > MOST_TRACED_ACTIONS:
        return {}
    return {a.name: [f"strategy/{a.name}/{c}" for c in a.heads[0].choices] for a in spec.agents}


class Curve:
    """Of one seed, or of several that each have an equal run of the lanes."""

    def __init__(self, spec: Spec, lanes: int, seeds: int) -> None:
        self._spec, self._seeds, self._rows = spec, seeds, list[Array]()
        self._enough_episodes, agents = seeds * max(1, lanes // 4), len(spec.agents)
        self._columns: tuple[str, ...] = ()
        self._running = np.zeros((lanes * seeds, 1 + agents))
        self._sums = np.zeros((lanes * seeds, 2 + agents))
        """Episodes, their steps, and each agent's returns."""
        self._chances, self._regrets = np.zeros(
            (2, lanes * seeds * bool(spec.payoffs), *spec.possible.shape)
        )
        self._payoffs = np.reshape(spec.payoffs, (agents, -1))
        self._joint = joint_actions(spec.sizes if spec.payoffs else (1,))

    def adding(self, batch: Batch, decision: Decision, counted: Mask) -> list[Call]:
        """The calls that take in a step. An episode counts if its lane is `counted` as it ends."""
        game = self._payoffs, self._joint.sizes, self._joint.strides
        return [
            partial(_add_step, batch, counted, self._running, self._sums),
            *[partial(_add_round, *game, decision, self._chances, self._regrets)]
            * bool(self._spec.payoffs),
        ]

    def is_due(self, position: Position, last: bool) -> bool:
        covered = position.steps - (self._latest("steps")[0] if self._rows else 0)
        episodes = self._sums[:, 0].sum()
        is_full = episodes >= self._enough_episodes and covered >= _LEAST_SHARE * position.steps
        return bool(is_full or (last and episodes))

    def add_row(self, position: Position, figures: Mapping[str, float | Array]) -> None:
        spec, sums = self._spec, self._by_seed(self._sums)
        episodes = np.where(sums[:, :1] > 0, sums[:, :1], np.nan)
        steps, *returns = (sums[:, 1:] / episodes).T
        row: dict[str, Any] = {
            "steps": position.steps,
            "seconds": position.seconds,
            "episodes": sums[:, 0],
        }
        row["episode_steps"] = steps
        row |= {
            f"team/{team}": sum(returns[n] for n in seats) for team, seats in spec.teams.items()
        }
        row |= {f"agent/{name}": own for name, own in zip(spec.names, returns, strict=True)}
        if spec.payoffs:
            regrets = np.where(spec.possible, self._by_seed(self._regrets), -np.inf).max(axis=2)
            row |= {
                f"regret/{n}": own / position.steps
                for n, own in zip(spec.names, regrets.T, strict=True)
            }
            traced = [name for own in strategy_columns(spec).values() for name in own]
            row |= zip(
                traced, (self._by_seed(self._chances)[:, spec.possible] / episodes).T, strict=False
            )
        row |= figures
        self._columns, values = tuple(row), np.empty((self._seeds, len(row)))
        for column, value in enumerate(row.values()):
            values[:, column] = value
        self._rows.append(values)
        self._sums[:], self._chances[:] = 0, 0

    def latest_returns(self) -> dict[str, float]:
        """Over all seeds."""
        if not self._rows or not (episodes := self._latest("episodes")).any():
            return {}
        returns = np.nan_to_num(np.transpose([self._latest(f"team/{t}") for t in self._spec.teams]))
        return dict(
            zip(self._spec.teams, (episodes @ returns / episodes.sum()).tolist(), strict=True)
        )

    def table(self) -> CurveTable:
        values = np.stack(self._rows, axis=1) if self._rows else np.zeros((self._seeds, 0, 0))
        return CurveTable(self._columns, values if self._seeds > 1 else values[0])

    def restore(self, table: CurveTable) -> None:
        values = table.values if self._seeds > 1 else table.values[None]
        self._columns, self._rows = table.columns, list(values.swapaxes(0, 1))

    def unfinished(self, with_episodes: bool) -> Tree:
        """The arrays, not copies, in which the next row adds up."""
        arrays = {"sums": self._sums, "chances": self._chances, "regrets": self._regrets}
        return arrays | {"running": self._running} if with_episodes else arrays

    def _latest(self, column: str) -> Array:
        """By seed."""
        return self._rows[-1][:, self._columns.index(column)]

    def _by_seed(self, by_lane: Array) -> Array:
        if len(by_lane) == self._seeds:
            return by_lane
        sums: Array = by_lane.reshape(self._seeds, -1, *by_lane.shape[1:]).sum(axis=1)
        return sums


def curves_table(checkpoints: Mapping[int, Checkpoint]) -> "pl.DataFrame":
    """The curves of several seeds, one under another. Without rows it has no columns."""
    curves = {seed: saved.curve for seed, saved in checkpoints.items() if len(saved.curve)}
    columns = next((each.columns for each in curves.values()), ())
    values = np.concatenate([each.values for each in curves.values()] or [np.zeros((0, 0))])
    return CurveTable(columns, values).frame(np.repeat([*curves], [*map(len, curves.values())]))


@kernel
def _add_step(batch: Batch, counted: Mask, running: Array, sums: Array) -> None:
    for lane, own in enumerate(running):
        own[0] += 1
        for agent in range(len(own) - 1):
            own[1 + agent] += batch.rewards[lane, agent]
        if batch.finished[lane] != NO_EPISODE:
            sums[lane, 0] += counted[lane]
            for place in range(len(own)):
                sums[lane, 1 + place], own[place] = (
                    sums[lane, 1 + place] + counted[lane] * own[place],
                    0,
                )


@kernel
def _add_round(
    payoffs: Array, sizes: Array, strides: Array, decision: Decision, chances: Array, regrets: Array
) -> None:
    for lane, actions in enumerate(decision.actions):
        joint = 0
        for agent, stride in enumerate(strides):
            joint += actions[agent, 0] * stride
        for agent, stride in enumerate(strides):
            earned, first = payoffs[agent, unsigned(joint)], joint - actions[agent, 0] * stride
            for action in range(sizes[agent]):
                regrets[lane, agent, action] += (
                    payoffs[agent, unsigned(first + action * stride)] - earned
                )
                chances[lane, agent, action] += decision.probabilities[lane, agent, action]
