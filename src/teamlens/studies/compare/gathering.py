"""Opens the runs to compare, and keeps the seeds that have finished."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path

from teamlens.analysis.findings import listed
from teamlens.core.errors import TeamlensError
from teamlens.core.files import user_path
from teamlens.core.workers.process import packed
from teamlens.runs.entrants import Entrant, run_entrant
from teamlens.runs.folder import RunFolder
from teamlens.runs.opening import open_seeds
from teamlens.runs.recipes import EnvRecipe
from teamlens.runs.setup import Setup
from teamlens.runs.wording import seeds_text
from teamlens.studies.own_code import hand_over_code
from teamlens.studies.study import is_study, runs_in

Opened = tuple[str, RunFolder, Sequence[int]]


def gather_runs(
    named: Iterable[str | PathLike[str]], setup: Setup
) -> tuple[list[Entrant], list[str]]:
    """With notes on what was left out."""
    opened: dict[Path, Opened] = {}
    recipes, makers = dict[str, EnvRecipe](), dict[str, object]()
    for (name, folder, seeds), code in _with_code(named, setup):
        manifest = folder.manifest.using(code.algo)
        if (key := manifest.env.model_dump_json()) not in recipes:
            recipes[key], makers[key] = manifest.env.again(code.env, setup.workers), code.env
        if not _is_same_code(code.env, makers[key]):
            raise TeamlensError(
                f"The runs were trained on different code under the name {manifest.env.name}. "
                "Give each its own name, or pass env=... to score them all in one."
            )
        folder.manifest = manifest.model_copy(update={"env": recipes[key]})
        opened[Path(name).resolve()] = name, folder, seeds
    return finished_entrants(opened.values())


def _with_code(named: Iterable[str | PathLike[str]], setup: Setup) -> list[tuple[Opened, Setup]]:
    """What this process has trained brings its own."""
    runs, sharing = list[Opened](), dict[int, tuple[Setup, list[int]]]()
    for each in named:
        own = setup.for_team(each)
        for path in runs_in(user_path(each)) if is_study(user_path(each)) else [user_path(each)]:
            sharing.setdefault(id(own), (own, []))[1].append(len(runs))
            runs.append((str(path), *open_seeds(path, None)))
    codes: dict[int, Setup] = {}
    for given, places in sharing.values():
        handed = hand_over_code([runs[place][1].manifest for place in places], given)
        codes |= dict(zip(places, handed, strict=True))
    return [(run, codes[place]) for place, run in enumerate(runs)]


def _is_same_code(first: object, second: object) -> bool:
    if first == second:
        return True
    return len({packed(each, "The environment", "env=...") for each in (first, second)}) == 1


def finished_entrants(runs: Iterable[Opened]) -> tuple[list[Entrant], list[str]]:
    entrants, unfinished = [], []
    for name, folder, seeds in runs:
        done = {*seeds}
        for period in folder.periods:
            done &= {
                n for n, at in period.checkpoints(done).items() if period.is_finished(at.position)
            }
        if left := [seed for seed in seeds if seed not in done]:
            unfinished.append(f"seed {seeds_text(left)} of {Path(name).name}")
        if done:
            entrants.append(run_entrant(name, folder, sorted(done), folder.manifest.env))
    note = f"Left out, since training did not finish: {listed(unfinished or [''], 8)}."
    return entrants, [note] * bool(unfinished)
