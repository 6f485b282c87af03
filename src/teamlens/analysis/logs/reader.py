"""From a log file, or a folder of them, to one team's Play."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from teamlens.analysis.findings import LEAST_EPISODES, listed, team_note
from teamlens.analysis.logs.assembly import Labels, build_play
from teamlens.analysis.logs.checks import FILE, Checker
from teamlens.analysis.logs.clock import add_steps, merge_within_ticks
from teamlens.analysis.logs.columns import TIME
from teamlens.analysis.logs.labels import number_labels
from teamlens.analysis.logs.loading import load_file
from teamlens.analysis.logs.options import LogOptions
from teamlens.analysis.play import Play
from teamlens.core.arrays import Array
from teamlens.core.errors import TeamlensError, unknown
from teamlens.core.tables.files import ENDINGS

_LIMITS = {"agent": 200, "action": 1000, "context": 32}
_MOST_SEEDS, _MOST_FILES = 1000, 50_000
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
    rows, team = _one_team(rows, team, checker, notes)
    labels = {
        name: number_labels(rows[name]) for name in rows.select(pl.col(pl.Categorical)).columns
    }
    for name, limit in _LIMITS.items():
        if name in labels and len(labels[name][1]) > limit:
            raise TeamlensError(
                f"{path} has {len(labels[name][1]):,} different values of {name}, and the limit is "
                f"{limit:,}. Group them into fewer."
            )
    episode, seeds, scenario = _number_episodes(labels, notes)
    if not LEAST_EPISODES <= len(scenario) <= _MOST_TRACKS // len(labels["agent"][1]):
        raise TeamlensError(
            f"{path} has {len(scenario):,} episodes. The tests compare episodes, and need from "
            f"{LEAST_EPISODES} to {_MOST_TRACKS // len(labels['agent'][1]):,}; 200 are better."
            + (" A shorter --episode-by gives more." if options.episode_by else "")
        )
    return Log(path, team, build_play(rows, labels, episode, checker), seeds, scenario, notes)


def _read_rows(path: Path, options: LogOptions) -> tuple[pl.DataFrame, Checker, list[str]]:
    if (options.tick is not None or options.time_format) and not options.time:
        raise TeamlensError("--tick and --time-format need --time, the column of timestamps.")
    if not 1 <= len(paths := log_files(path)) <= _MOST_FILES:
        raise TeamlensError(f"{path} holds {len(paths):,} logs, and needs 1 to {_MOST_FILES:,}.")
    files = [load_file(file, options) for file in paths]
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
            f"Ignored columns: {', '.join(ignored)}. Name those known before the action "
            "with --features."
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
    if rows["step"].max() == 0:
        raise TeamlensError(
            f"Every episode fits within one tick. Give a shorter --tick, and check that "
            f"{options.time!r} holds timestamps or seconds."
        )
    merged = merge_within_ticks(rows)
    if len(merged) < len(rows):
        notes.append(
            f"{len(rows) - len(merged):,} rows were merged into the agent's last row of their tick."
        )
    return merged


def _one_team(
    rows: pl.DataFrame, team: str | None, checker: Checker, notes: list[str]
) -> tuple[pl.DataFrame, str]:
    if "team" not in rows.columns:
        rows = rows.with_columns(team=pl.lit("team", pl.Categorical))
    if rows["team"].has_nulls():
        # A sheet often names the team only on an agent's first row.
        given = pl.col("team").drop_nulls().first()
        rows = rows.with_columns(
            pl.coalesce("team", given.over("agent", "episode"), given.over("agent"))
        )
        checker.refuse(rows, pl.col("team").is_null(), "the team is missing")
    numbers, teams = number_labels(rows["team"])
    wanted = [name for name in teams if team is None or name.lower() == team.lower()]
    if not wanted:
        raise unknown("team", str(team), teams)
    notes += team_note(wanted[0], teams)
    if len(teams) > 1:
        rows = rows.filter(numbers == teams.index(wanted[0]))
    return rows.drop("team"), wanted[0]


def _number_episodes(labels: Labels, notes: list[str]) -> tuple[Array, dict[str, Array], Array]:
    """Seeds may reuse each other's episode numbers."""
    episode, names = labels["episode"]
    if "seed" not in labels or len(labels["seed"][1]) < 2:
        return episode, {}, np.arange(len(names))
    seed, seed_names = labels["seed"]
    pairs, episode = np.unique(
        (seed.astype(np.int64) + 1) * len(names) + episode, return_inverse=True
    )
    seed_of, scenario = np.divmod(pairs, len(names))
    seeds = {
        name: np.flatnonzero(seed_of == n) for n, name in enumerate(seed_names[:_MOST_SEEDS], 1)
    }
    short = [name for name, episodes in seeds.items() if len(episodes) < LEAST_EPISODES]
    if 2 * len(short) > len(seeds):
        notes.append("With so few episodes to a seed, it is taken to seed the world, not training.")
        return episode.astype(np.int32), {}, seed_of
    if short:
        notes.append(f"Seeds with under {LEAST_EPISODES} episodes get no verdict: {listed(short)}.")
    return (
        episode.astype(np.int32),
        {name: seeds[name] for name in seeds if name not in short},
        scenario,
    )
