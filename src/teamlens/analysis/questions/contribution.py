"""Who carries the team? Shapley values of the return, with absent agents played by a stand-in."""

from collections.abc import Sequence
from math import comb

import numpy as np

from teamlens.analysis.arena import Arena
from teamlens.analysis.findings import (
    ALPHA,
    Evidence,
    Part,
    Verdict,
    listed,
    mean_part,
    with_extras,
)
from teamlens.analysis.plausibility import (
    Glimpses,
    unfamiliar_caveat,
    unfamiliar_share,
)
from teamlens.core.arrays import Array, Mask
from teamlens.core.policy import IdlePolicy, Policy, RandomPolicy
from teamlens.runs.playing import side_by_side
from teamlens.runs.wording import number

MOST_AGENTS_EXACT = 6


def cost_in_passes(arena: Arena) -> int:
    """How many times it plays the arena's episodes."""
    size = len(arena.team)
    return len(_stand_ins(arena)) * (2**size - 1 if size <= MOST_AGENTS_EXACT else 2 * size)


def measure_contribution(arena: Arena) -> Evidence:
    games = {name: _Coalitions(arena, policy) for name, policy in _stand_ins(arena).items()}
    values = {name: game.shapley_values() for name, game in games.items()}
    parts = []
    for member, seat in enumerate(arena.team):
        name = arena.spec.agents[seat].name
        by_stand_in = {
            key: mean_part(name, each[member], arena.margin) for key, each in values.items()
        }
        part, idle = by_stand_in["random"], by_stand_in.get("no-op")
        lost, unfamiliar = games["random"].left_out(member)
        parts.append(
            with_extras(
                part,
                no_op=idle and _interval(idle),
                leave_one_out=_interval(mean_part(name, lost, arena.margin)),
                free_rider=bool(
                    idle and arena.gap and part.verdict == idle.verdict == "negligible"
                ),
                stand_ins_disagree=bool(idle and _direction(idle) != _direction(part)),
                unfamiliar=unfamiliar,
            )
        )
    return Evidence(
        parts=parts,
        unit="return",
        samples=len(arena.episodes),
        describe=lambda verdict, ranked: _describe(arena, verdict, ranked),
        caveats=_caveats(parts, len(games)),
        details={"gap": arena.gap, "exact": len(parts) <= MOST_AGENTS_EXACT},
    )


def _stand_ins(arena: Arena) -> dict[str, Policy]:
    stand_ins: dict[str, Policy] = {"random": RandomPolicy(arena.spec)}
    if all(arena.spec.agents[seat].noop is not None for seat in arena.team):
        stand_ins["no-op"] = IdlePolicy(arena.spec)
    return stand_ins


class _Coalitions:
    """The team's return, by episode, when only some members play their own policy."""

    def __init__(self, arena: Arena, stand_in: Policy) -> None:
        self._arena, self._stand_in, self._size = arena, stand_in, len(arena.team)
        self._played: dict[bytes, Array] = {np.zeros(self._size, bool).tobytes(): arena.intact[0]}
        self._glimpses: dict[int, Glimpses] = {}
        if isinstance(stand_in, RandomPolicy):
            self._played[np.ones(self._size, bool).tobytes()] = arena.random_returns

    def shapley_values(self) -> Array:
        """By member and episode. In each episode they sum to all playing less none playing."""
        return self._exact() if self._size <= MOST_AGENTS_EXACT else self._sampled()

    def left_out(self, member: int) -> tuple[Array, float | None]:
        """What is lost without this member, and how unfamiliar the others then find their lot."""
        returns, intact = self._arena.intact
        lost = returns - self._without(np.arange(self._size)[None] == member)
        return lost, unfamiliar_share(intact, self._glimpses[member]) if self._size > 1 else None

    def _exact(self) -> Array:
        size = self._size
        values = np.zeros((size, len(self._arena.episodes)))
        coalitions = np.arange(2**size)[:, None] >> np.arange(size) & 1 == 1
        played = side_by_side(self._arena.recipe, self._without, ~coalitions[:, None])
        for present, returns in zip(coalitions, played, strict=True):
            count = int(present.sum())
            if count > 0:
                values[present] += returns / (size * comb(size - 1, count - 1))
            if count < size:
                values[~present] -= returns / (size * comb(size - 1, count))
        return values

    def _sampled(self) -> Array:
        """Each episode has its own random order in which the members join."""
        episodes = self._arena.episodes
        generator = np.random.default_rng(episodes.seed)
        ranks = generator.permuted(np.tile(np.arange(self._size), (len(episodes), 1)), axis=1)
        seated = np.roll(ranks, episodes.first, axis=0)
        levels = side_by_side(
            self._arena.recipe, self._without, (seated >= n for n in range(self._size + 1))
        )
        return np.take_along_axis(np.diff(levels, axis=0), ranks.T, axis=0)

    def _without(self, absent: Mask) -> Array:
        absent = absent[:1] if (absent == absent[0]).all() else absent
        if absent.tobytes() not in self._played:
            arena = self._arena
            policy = arena.replacing(absent, self._stand_in)
            if absent.sum() == 1 and self._size > 1 and isinstance(self._stand_in, RandomPolicy):
                others = np.array(arena.team)[~absent[0]].tolist()
                glimpses = Glimpses(arena.spec, others, len(arena.episodes))
                self._glimpses[int(absent.argmax())], policy = glimpses, glimpses.of(policy)
            self._played[absent.tobytes()] = arena.returns(policy)
        return self._played[absent.tobytes()]


def _interval(part: Part) -> dict[str, float]:
    return {"effect": part.effect, "low": part.low, "high": part.high}


def _direction(part: Part) -> int:
    matters = part.p_value <= ALPHA and part.verdict != "negligible"
    return int(np.sign(part.effect)) if matters else 0


def _caveats(parts: Sequence[Part], stand_ins: int) -> list[str]:
    caveats = ["This is contribution to this frozen team, which never trained beside a stand-in."]
    if disputed := [part.name for part in parts if part.extras["stand_ins_disagree"]]:
        caveats.append(f"A random and an idle stand-in disagree about {listed(disputed)}.")
    if stand_ins == 1:
        caveats.append("The environment declares no no-op, so nobody can be called a free rider.")
    return caveats + unfamiliar_caveat(parts, "a stand-in in that seat")


def _describe(arena: Arena, verdict: Verdict, ranked: Sequence[Part]) -> str:
    if verdict == "negligible":
        return "No agent adds more than a random one would."
    if verdict != "detected":
        least = number(max(part.smallest_detectable for part in ranked))
        return (
            f"No agent clearly adds more than a random one; {least} per episode would have shown."
        )
    detected = [part for part in ranked if part.verdict == "detected"]
    clauses = []
    if carriers := [part for part in detected if part.effect > 0]:
        verb = "carries" if len(carriers) == 1 else "carry"
        total = arena.amount(sum(part.effect for part in carriers))
        clauses.append(f"{listed([part.name for part in carriers])} {verb} the team ({total})")
    if harmful := [part.name for part in detected if part.effect < 0]:
        clauses.append(f"it would do better with random play for {listed(harmful)}")
    if riders := [part.name for part in ranked if part.extras["free_rider"]]:
        clauses.append(f"{listed(riders)} {'rides' if len(riders) == 1 else 'ride'} for free")
    return "; ".join(clauses) + "."
