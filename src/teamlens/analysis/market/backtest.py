"""A trader on unseen prices beside the baselines: in all, by period and regime, under stress."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from teamlens.analysis.findings import Finding
from teamlens.analysis.market.edge import find_edge
from teamlens.analysis.market.ledger import Ledger, keep_books
from teamlens.analysis.market.performance import Performance, measure
from teamlens.analysis.sitting import MOST_TESTED_SEEDS
from teamlens.core.arrays import Array
from teamlens.core.env import Episodes, PolicyMaker
from teamlens.core.errors import TeamlensError
from teamlens.core.plain import PlainData
from teamlens.core.policy import IdlePolicy, Lineup
from teamlens.envs.market.env import ADVERSARY, Market
from teamlens.envs.market.settings import MarketSettings
from teamlens.envs.market.world import BARS_A_YEAR, REGIMES, STRESSES
from teamlens.runs.entrants import Entrant
from teamlens.runs.playing import side_by_side
from teamlens.runs.scores import Evaluation

if TYPE_CHECKING:
    from teamlens.envs.market.record import Record

HOLDER = "buy-and-hold"
_SECONDS_A_YEAR = 365.25 * 86_400
_LEAST_BARS_OF_A_REGIME, _MOST_SIMULATED_BARS = 20, 1_000_000

Contest = dict[str, Performance]
"""By contender, with the trader first."""
Books = Mapping[str, Sequence[Ledger]]
"""By contender and seed."""


class Backtest(PlainData):
    trader: str
    first_date: str | None
    last_date: str | None
    """Both None for simulated prices."""
    bars_per_year: float
    edge: Finding
    overall: Contest
    seeds: dict[int, Performance]
    periods: dict[str, Contest]
    regimes: dict[str, Contest]
    stress: dict[str, Contest]
    """These three hold the trader and buy-and-hold."""
    crowd: dict[str, float]
    """The return a year of each group of scripted traders."""
    adjustment: str | None
    notes: tuple[str, ...]


class MarketEvaluation(Evaluation):
    backtest: Backtest


@dataclass(frozen=True)
class Desk:
    """One trader's seat. Other traders play as they were trained, and an adversary stays idle."""

    entrant: Entrant
    team: str | None
    asked: Episodes

    @cached_property
    def seat(self) -> int:
        if (name := self.entrant.team_named(self.team)) == ADVERSARY:
            raise TeamlensError("The adversary keeps no books. Name a trader with --team.")
        return self.entrant.env.spec.names.index(name)

    @cached_property
    def settings(self) -> MarketSettings:
        with closing(self.entrant.env.build(1)) as env:
            assert isinstance(env.unwrapped, Market)
            settings: MarketSettings = env.unwrapped.settings
            return settings

    @property
    def record(self) -> "Record | None":
        return self.settings.record

    @property
    def episodes(self) -> Episodes:
        most = len(self.asked) if self.record else _MOST_SIMULATED_BARS // self.settings.max_cycles
        return self.asked.part(0, min(len(self.asked), most))

    @property
    def name(self) -> str:
        return "trained" if self.entrant.run else self.entrant.name

    @cached_property
    def bars_per_year(self) -> float:
        if not (record := self.record):
            return BARS_A_YEAR
        times = record.times[record.cutoffs[0] :]
        return float((len(times) - 1) * _SECONDS_A_YEAR / max(1, times[-1] - times[0]))

    @cached_property
    def books(self) -> Books:
        scripts = [name for name in self.entrant.env.blueprint.baselines if name != self.name]
        # The holder comes right after the trader, and the random trader last.
        return self.play(sorted(scripts, key=lambda name: name == "random"))

    def play(self, scripts: Sequence[str], stress: str | None = None) -> Books:
        """`stress` may also be ADVERSARY, who then plays."""
        recipe, own = self.entrant.env, [*self.entrant.first(MOST_TESTED_SEEDS).policies.values()]
        jobs = [(self.name, make, None) for make in own]
        stand_ins = [(name, own[0], recipe.blueprint.baselines[name]) for name in scripts]

        def play(job: tuple[str, PolicyMaker, PolicyMaker | None]) -> Ledger:
            _, make, script = job
            seated = self._seated(make, script, stress == ADVERSARY)
            is_plain = stress is None and job is jobs[0]
            scenario = None if stress == ADVERSARY else stress
            is_alone = script and len(recipe.spec.agents) == 1
            world = recipe.batched() if is_alone else recipe
            return keep_books(world, seated, self.episodes, self.seat, scenario, is_plain)

        every, books = [*jobs, *stand_ins], dict[str, list[Ledger]]()
        for job, ledger in zip(every, side_by_side(recipe, play, every), strict=True):
            books.setdefault(job[0], []).append(ledger)
        return books

    def _seated(
        self, make: PolicyMaker, script: PolicyMaker | None, is_hunted: bool
    ) -> PolicyMaker:
        spec = self.entrant.env.spec
        seating = np.array([2 * (name == ADVERSARY and not is_hunted) for name in spec.names])
        seating[self.seat] = script is not None
        makers: dict[int, PolicyMaker] = {
            0: make,
            1: script or make,
            2: lambda env: IdlePolicy(spec),
        }
        used, places = np.unique(seating, return_inverse=True)
        if len(used) == 1:
            return makers[used[0]]
        return lambda env: Lineup([makers[each](env) for each in used], [places])


def run_backtest(desk: Desk) -> Backtest:
    record, books, own = desk.record, desk.books, desk.books[desk.name]
    contest = partial(_contest, desk)
    pair = {name: books[name] for name in (desk.name, HOLDER)}
    rivals = [HOLDER] * (desk.name != HOLDER)
    scenarios = [*STRESSES, *[ADVERSARY] * (desk.settings.adversary and bool(desk.entrant.run))]
    seeds = [seed for seed in desk.entrant.policies if seed is not None]
    groups = [name for name, size in desk.settings.crowd.items() if size]
    crowd = np.expm1(np.minimum(own[0].crowd.mean(axis=0) * desk.bars_per_year, 50))
    return Backtest(
        trader=desk.entrant.env.spec.names[desk.seat],
        first_date=str(record.dates[int(record.cutoffs[0]) + 1]) if record else None,
        last_date=str(record.dates[-1]) if record else None,
        bars_per_year=desk.bars_per_year,
        edge=find_edge(own, desk.bars_per_year).model_copy(update={"caveats": _caveats(desk)}),
        overall=contest(books),
        seeds={n: contest({"": [each]})[""] for n, each in zip(seeds, own, strict=False)},
        periods=_parts(contest, pair, _periods(record)) if record else {},
        regimes=_parts(contest, pair, _regimes(own[0])),
        stress={name: contest(desk.play(rivals, name)) for name in scenarios},
        crowd=dict(zip(groups, crowd.tolist(), strict=True)),
        adjustment=record.adjustment if record else None,
        notes=_notes(desk),
    )


def _contest(desk: Desk, books: Books) -> Contest:
    is_stitched = desk.record is not None
    return {name: measure(each, desk.bars_per_year, is_stitched) for name, each in books.items()}


def _parts(
    contest: Callable[[Books], Contest], books: Books, parts: Mapping[str, Array]
) -> dict[str, Contest]:
    return {
        label: contest({name: [each.select(rows) for each in own] for name, own in books.items()})
        for label, rows in parts.items()
    }


def _periods(record: "Record") -> dict[str, Array]:
    first, ends = int(record.cutoffs[0]), [*record.cutoffs[1:].tolist(), len(record.dates) - 1]
    return {
        f"{record.dates[start + 1]} to {record.dates[end]}": np.arange(start, end) - first
        for start, end in zip(record.cutoffs.tolist(), ends, strict=True)
    }


def _regimes(ledger: Ledger) -> dict[str, Array]:
    rows = {name: np.flatnonzero(ledger.regime == kind) for kind, name in enumerate(REGIMES)}
    return {name: own for name, own in rows.items() if len(own) >= _LEAST_BARS_OF_A_REGIME}


def _caveats(desk: Desk) -> tuple[str, ...]:
    if not desk.record:
        return ("These prices are simulated, and say nothing about any real market.",)
    return (
        "This measures the past and promises no profit. The test holds for one attempt: try "
        "twenty settings or seeds on one file, and one may pass by luck.",
    )


def _notes(desk: Desk) -> tuple[str, ...]:
    spec, seeds = desk.entrant.env.spec, len(desk.entrant.policies)
    notes = [*(desk.record.notes if desk.record else ())]
    if desk.settings.traders > 1:
        notes.append(f"This is about {spec.names[desk.seat]}. --team picks another trader.")
    if desk.settings.adversary:
        notes.append("The adversary is idle, except in the stress of its name.")
    if seeds > 1:
        notes.append(f"Figures are means over {min(seeds, MOST_TESTED_SEEDS)} seeds.")
    if len(desk.episodes) < len(desk.asked):
        notes.append(f"The books cover the first {len(desk.episodes):,} episodes.")
    return tuple(notes)
