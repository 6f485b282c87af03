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
from teamlens.core.display import html_table, html_text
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
_MOST_DRAWS, _MOST_DRAWN_BARS = 100, 500_000

Contest = dict[str, Performance]
"""By contender, with the trader first."""
Books = Mapping[str, Sequence[Ledger]]
"""By contender; then by seed, and within that by draw."""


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

    def _repr_html_(self) -> str:
        from teamlens.analysis.market import wording

        own = self.backtest
        table = html_table(*wording.contenders("", own.overall))
        small_print = " ".join((wording.scope(own), *own.edge.caveats))
        return html_text(own.edge.sentence) + table + html_text(small_print)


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
    def seeds(self) -> int:
        return min(len(self.entrant.policies), MOST_TESTED_SEEDS)

    @property
    def draws(self) -> int:
        """How often real prices are played. A user's own policy might remember them."""
        if not (record := self.record) or self.entrant.env.blueprint.one_at_a_time:
            return 1
        bars = self.seeds * (len(record.times) - int(record.cutoffs[0]))
        return min(_MOST_DRAWS, max(1, _MOST_DRAWN_BARS // bars))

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
        episodes = self.episodes.part(0, self.draws * len(self.episodes))

        def play(job: tuple[str, PolicyMaker, PolicyMaker | None]) -> list[Ledger]:
            _, make, script = job
            seated = self._seated(make, script, stress == ADVERSARY)
            is_plain = stress is None and job is jobs[0]
            scenario = None if stress == ADVERSARY else stress
            is_alone = script and len(recipe.spec.agents) == 1
            world = recipe.batched() if is_alone else recipe
            ledger = keep_books(world, seated, episodes, self.seat, scenario, is_plain)
            return ledger.split(self.draws)

        every, books = [*jobs, *stand_ins], dict[str, list[list[Ledger]]]()
        for job, draws in zip(every, side_by_side(recipe, play, every), strict=True):
            books.setdefault(job[0], []).append(draws)
        return {name: _flattened(by_seed) for name, by_seed in books.items()}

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


def _flattened(by_seed: Sequence[Sequence[Ledger]]) -> list[Ledger]:
    """Where chance plays no part, one draw stands for all."""
    varies = any(not np.array_equal(e.returns, own[0].returns) for own in by_seed for e in own)
    return [each for own in by_seed for each in (own if varies else own[:1])]


def run_backtest(desk: Desk) -> Backtest:
    record, books, own = desk.record, desk.books, desk.books[desk.name]
    contest = partial(_contest, desk)
    pair = {name: books[name] for name in (desk.name, HOLDER)}
    rivals = [HOLDER] * (desk.name != HOLDER)
    scenarios = [*STRESSES, *[ADVERSARY] * (desk.settings.adversary and bool(desk.entrant.run))]
    seeds = [seed for seed in desk.entrant.policies if seed is not None]
    groups = [name for name, size in desk.settings.crowd.items() if size]
    growth = np.mean([each.crowd.mean(axis=0) for each in own], axis=0)
    crowd = np.expm1(np.minimum(growth * desk.bars_per_year, 50))
    draws = len(own) // desk.seeds
    by_seed = (own[first : first + draws] for first in range(0, len(own), draws))
    return Backtest(
        trader=desk.entrant.env.spec.names[desk.seat],
        first_date=str(record.dates[int(record.cutoffs[0]) + 1]) if record else None,
        last_date=str(record.dates[-1]) if record else None,
        bars_per_year=desk.bars_per_year,
        edge=_qualified(find_edge(own, desk.bars_per_year), desk),
        overall=contest(books),
        seeds={n: contest({"": each})[""] for n, each in zip(seeds, by_seed, strict=False)},
        periods=_parts(contest, pair, _periods(record)) if record else {},
        regimes=_parts(contest, pair, _regimes(own[0])),
        stress={name: contest(desk.play(rivals, name)) for name in scenarios},
        crowd=dict(zip(groups, crowd.tolist(), strict=True)),
        adjustment=record.adjustment if record else None,
        notes=_notes(desk, draws),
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


def _qualified(edge: Finding, desk: Desk) -> Finding:
    """With what its prices are."""
    sentence, impact, stress = edge.sentence, desk.settings.price_impact, desk.settings.stress
    overlays = [f"env.impact={impact:g}"] * bool(impact)
    overlays += [f"env.stress={stress}"] * (stress != "none")
    caveat = (
        f"This measures {'a scenario' if overlays else 'the past'} and promises no profit. The "
        "test holds for one attempt: try twenty settings or seeds on one file, and one may pass by "
        "luck."
    )
    if not desk.record:
        caveat = "These prices are simulated, and say nothing about any real market."
    elif overlays:
        sentence += (
            f" This is not the recorded market: {' and '.join(overlays)} changed it, and any edge "
            "may come from that alone."
        )
    return edge.model_copy(update={"sentence": sentence, "caveats": (caveat,)})


def _notes(desk: Desk, draws: int) -> tuple[str, ...]:
    spec, notes = desk.entrant.env.spec, [*(desk.record.notes if desk.record else ())]
    if desk.settings.traders > 1:
        notes.append(f"This is about {spec.names[desk.seat]}. --team picks another trader.")
    if desk.settings.adversary:
        notes.append("The adversary is idle, except in the stress of its name.")
    if desk.seeds > 1:
        notes.append(f"Figures are means over {desk.seeds} seeds.")
    if draws > 1:
        notes.append(
            f"Actions are drawn by chance, so figures are means over {draws} plays of the same "
            "bars. Intervals are of that mean and count each bar once; a single play varies more."
        )
    elif desk.record and desk.draws == 1:
        notes.append("The bars were played once. Actions drawn by chance could turn out otherwise.")
    if len(desk.episodes) < len(desk.asked):
        notes.append(f"The books cover the first {len(desk.episodes):,} episodes.")
    return tuple(notes)
