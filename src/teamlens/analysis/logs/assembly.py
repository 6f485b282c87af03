"""Sorts a checked table of decisions into a Play."""

import numpy as np
import polars as pl

from teamlens.analysis.logs.checks import Checker
from teamlens.analysis.logs.columns import FEATURE
from teamlens.analysis.logs.labels import NO_LABEL
from teamlens.analysis.play import Play
from teamlens.core.arrays import Array
from teamlens.core.errors import TeamlensError
from teamlens.core.tables.files import plain_name

Labels = dict[str, tuple[Array, list[str]]]


def build_play(rows: pl.DataFrame, labels: Labels, episode: Array, checker: Checker) -> Play:
    (agent, agents), episodes = labels["agent"], int(episode.max()) + 1
    step, first_step = rows["step"].to_numpy(), np.full(episodes, np.inf)
    np.minimum.at(first_step, episode, step)
    step = (step - first_step[episode]).astype(np.int32)
    key = (agent.astype(np.int64) * episodes + episode) * (int(step.max()) + 1) + step
    order = np.argsort(key)
    checker.check_no_repeats(rows, order, [key[order]], "step")
    action, actions, probabilities = _actions(rows, *labels["action"], checker)

    def column(name: str, missing: float) -> Array:
        if name in labels:
            return np.where(labels[name][0] == NO_LABEL, missing, labels[name][0]).astype(
                np.float32
            )[order]
        values: Array = rows[name].fill_null(missing).to_numpy()[order]
        return values

    features = {
        name.removeprefix(FEATURE): name for name in rows.columns if name.startswith(FEATURE)
    }
    roles, role_names = _last_label(labels.get("role"), agent, step, len(agents))
    outcome, outcomes = _last_label(labels.get("outcome"), episode, step, episodes)
    return Play(
        agents=agents,
        roles=[role_names[number] for number in roles]
        if roles is not None
        else ["agent"] * len(agents),
        actions=actions,
        episodes=episodes,
        agent=agent[order],
        episode=episode[order],
        step=step[order],
        action=action[order],
        probabilities=None if probabilities is None else probabilities[order],
        reward=column("reward", 0) if "reward" in rows.columns else None,
        context=labels["context"][0][order] + 1 if "context" in labels else None,
        events={
            name.removeprefix("event_"): column(name, 0)
            for name in rows.columns
            if name.startswith("event_")
        },
        features={name: column(source, np.nan) for name, source in sorted(features.items())},
        categories={
            name: labels[source][1] for name, source in features.items() if source in labels
        },
        outcomes=outcomes,
        outcome=outcome,
    )


def _last_label(
    labelled: tuple[Array, list[str]] | None, group: Array, step: Array, groups: int
) -> tuple[Array | None, list[str]]:
    """Each group's label at its latest step that has one."""
    if labelled is None:
        return None, []
    numbers, names = labelled
    latest = np.full(groups, -1, np.int64)
    np.maximum.at(
        latest,
        group,
        np.where(numbers == NO_LABEL, -1, step.astype(np.int64) * len(names) + numbers),
    )
    if latest.min() >= 0:
        return latest % len(names), names
    return np.where(latest < 0, len(names), latest % len(names)), [*names, "(not given)"]


def _actions(
    rows: pl.DataFrame, action: Array, actions: list[str], checker: Checker
) -> tuple[Array, list[str], Array | None]:
    """With probabilities, the actions are those that the `prob_` columns name."""
    columns = [name for name in rows.columns if name.startswith("prob_")]
    if all(name.isdigit() for name in actions):
        columns = (
            sorted((c for c in columns if c[5:].isdigit()), key=lambda name: int(name[5:]))
            or columns
        )
    else:
        columns.sort()
    if not columns:
        return action, actions, None
    for number, name in enumerate(actions):
        if f"prob_{plain_name(name)}" not in columns:
            raise TeamlensError(
                f"{checker.place(rows, (action == number).argmax())}: the action {name!r} has no "
                f"column prob_{plain_name(name)}. Name each probability after its action."
            )
    action = np.array([columns.index(f"prob_{plain_name(name)}") for name in actions], np.int32)[
        action
    ]
    spelled = {f"prob_{plain_name(name)}": name for name in actions}
    chances = rows.select(pl.col(columns).fill_null(0)).to_numpy(order="c", writable=True)
    names = [spelled.get(name, name.removeprefix("prob_")) for name in columns]
    return action, names, checker.checked_probabilities(rows, chances, action)
