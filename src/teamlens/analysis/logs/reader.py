"""From a log file, or a folder of them, to one team's Play."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from teamlens.analysis.findings import LEAST_EPISODES
from teamlens.analysis.logs.checks import FILE, Checker
from teamlens.analysis.logs.clock import add_steps, merge_within_ticks
from teamlens.analysis.logs.columns import FEATURE, TIME
from teamlens.analysis.logs.labels import NO_LABEL, number_labels
from teamlens.analysis.logs.loading import load_file
from teamlens.analysis.logs.options import LogOptions
from teamlens.analysis.play import Play
from teamlens.core.arrays import Array
from teamlens.core.errors import TeamlensError, unknown
from teamlens.core.tables.files import ENDINGS, plain_name

_LIMITS = {"agent": 200, "action": 1000, "context": 32}
_MOST_TRACKS = 50_000_000


@dataclass(frozen=True)
class Log:
    path: Path
    team: str
    play: Play
    seeds: dict[str, Array]
    """Each training seed's episodes. Empty unless there are several, each with enough episodes."""
    scenario: Array
    """By episode: the same number for episodes that may share their luck."""
    notes: list[str]


def log_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path] if path.exists() or path.suffix.lower() in ENDINGS else []
    wanted = set(ENDINGS) - {".txt"}
    return sorted(
        file for file in path.iterdir() if file.suffix.lower() in wanted and file.name[0] != "."
    )


def read_log(path: Path, options: LogOptions, team: str | None = None) -> Log:
    rows, checker, notes = _read_rows(path, options)
    checker.check_values(rows)
    if options.time:
        rows = _apply_clock(rows, options, checker, notes)
    checker.check_steps(rows)
    rows, team = _one_team(rows, team, notes)
    labels = {
        name: number_labels(rows[name]) for name in rows.select(pl.col(pl.Categorical)).columns
    }
    for name, limit in _LIMITS.items():
        if name in labels and len(labels[name][1]) > limit:
            raise TeamlensError(
                f"{path} has {len(labels[name][1]):,} different values of {name}, and the limit is "
                f"{limit:,}. Group them into fewer."
            )
    episode, seeds, scenario = _number_episodes(labels)
    if not LEAST_EPISODES <= len(scenario) <= _MOST_TRACKS // len(labels["agent"][1]):
        raise TeamlensError(
            f"{path} has {len(scenario):,} episodes. The tests compare episodes, and need from "
            f"{LEAST_EPISODES} to {_MOST_TRACKS // len(labels['agent'][1]):,}; 200 are better."
            + (" A shorter --episode-by gives more." if options.episode_by else "")
        )
    return Log(path, team, _build_play(rows, labels, episode, checker), seeds, scenario, notes)


def _read_rows(path: Path, options: LogOptions) -> tuple[pl.DataFrame, Checker, list[str]]:
    if (options.tick is not None or options.time_format) and not options.time:
        raise TeamlensError("--tick and --time-format need --time, the column of timestamps.")
    files = [load_file(file, options) for file in log_files(path)]
    for each in files[1:]:
        if odd := set(each.rows.schema.items()) ^ set(files[0].rows.schema.items()):
            name = min(name for name, _ in odd).split()[-1]
            raise TeamlensError(
                f"{each.table.path} and {files[0].table.path} differ in the column {name!r}."
            )
    rows = pl.concat(
        each.rows.select(*files[0].rows.columns, pl.lit(index, pl.UInt16).alias(FILE))
        for index, each in enumerate(files)
    )
    if rows.is_empty():
        raise TeamlensError(f"{path} has no rows.")
    blank = [name for name in rows.columns if rows[name].null_count() == len(rows)]
    blank = [
        name
        for name in blank
        if name not in ("episode", "step", "agent", "action", TIME) and not name.startswith("prob_")
    ]
    notes = []
    if ignored := list(dict.fromkeys(name for each in files for name in each.ignored)):
        notes.append(
            f"Ignored columns: {', '.join(ignored)}. Add those known before the action with --features."
        )
    return rows.drop(blank), Checker([each.table for each in files]), notes


def _apply_clock(
    rows: pl.DataFrame, options: LogOptions, checker: Checker, notes: list[str]
) -> pl.DataFrame:
    rows = add_steps(rows, options)
    names = [name for name in ("seed", "episode", "agent", TIME) if name in rows.columns]
    keys = [rows[name].to_physical().to_numpy() for name in names]
    order = np.lexsort(keys)
    checker.check_no_repeats(rows, order, [key[order] for key in keys], "time")
    merged = merge_within_ticks(rows)
    if len(merged) < len(rows):
        notes.append(
            f"{len(rows) - len(merged):,} rows were merged into the agent's last row of their tick."
        )
    return merged


def _one_team(rows: pl.DataFrame, team: str | None, notes: list[str]) -> tuple[pl.DataFrame, str]:
    numbers, teams = (
        number_labels(rows["team"]) if "team" in rows.columns else (np.zeros(0), ["team"])
    )
    if team is not None and team not in teams:
        raise unknown("team", team, teams)
    team = team or teams[0]
    if len(teams) > 1:
        notes.append(f"This is about the team {team!r}. --team picks among: {', '.join(teams)}.")
        rows = rows.filter(numbers == teams.index(team))
    return rows.drop("team", strict=False), team


Labels = dict[str, tuple[Array, list[str]]]


def _number_episodes(labels: Labels) -> tuple[Array, dict[str, Array], Array]:
    """Seeds may reuse each other's episode numbers."""
    episode, names = labels["episode"]
    if "seed" not in labels or len(labels["seed"][1]) < 2:
        return episode, {}, np.arange(len(names))
    seed, seed_names = labels["seed"]
    pairs, episode = np.unique(
        (seed.astype(np.int64) + 1) * len(names) + episode, return_inverse=True
    )
    seed_of, scenario = np.divmod(pairs, len(names))
    if np.bincount(seed_of)[1:].min() < LEAST_EPISODES:
        # So few episodes to a seed: it seeds the world, not a training run.
        return episode.astype(np.int32), {}, seed_of
    seeds = {name: np.flatnonzero(seed_of == number) for number, name in enumerate(seed_names, 1)}
    return episode.astype(np.int32), seeds, scenario


def _build_play(rows: pl.DataFrame, labels: Labels, episode: Array, checker: Checker) -> Play:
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
                f"{checker.place(rows, int((action == number).argmax()))}: the action {name!r} has no "
                f"column prob_{plain_name(name)}. Name each probability after its action."
            )
    action = np.array([columns.index(f"prob_{plain_name(name)}") for name in actions], np.int32)[
        action
    ]
    spelled = {f"prob_{plain_name(name)}": name for name in actions}
    chances = rows.select(pl.col(columns).fill_null(0)).to_numpy(order="c", writable=True)
    names = [spelled.get(name, name.removeprefix("prob_")) for name in columns]
    return action, names, checker.checked_probabilities(rows, chances, action)
