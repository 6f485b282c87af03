"""Are there roles? How much an agent's behaviour gives away which agent it is."""

from collections.abc import Iterator, Sequence
from math import sqrt

import numpy as np
from scipy.special import entr, gammaincc, ndtr

from teamlens.analysis.findings import (
    DETECTABLE_ERRORS,
    LEAST_EPISODES,
    Evidence,
    Finding,
    Part,
    Verdict,
    listed,
    not_measurable,
    with_extras,
)
from teamlens.analysis.play import Play, sample_note
from teamlens.analysis.profiles import ACTIONS, REGIONS, action_shares, count_behaviour
from teamlens.core.arrays import Array, Mask
from teamlens.core.kernels import kernel
from teamlens.core.streams import Key, uniform

MARGIN = 0.002
"""About the divergence of two agents whose use of an action differs by five points."""
_DRAWS, _RESAMPLES = 999, 400
_MOST_ROWS, _MOST_TRACKS = 4_000_000, 100_000
_Z_90, _Z_95 = 1.645, 1.96


def measure_roles(whole: Play, random: Play | None = None) -> Evidence | Finding:
    """`random` is a random team's play, which shows what bodies and starting places alone do."""
    play = whole.sample(
        _MOST_ROWS, LEAST_EPISODES, max(LEAST_EPISODES, _MOST_TRACKS // len(whole.agents))
    )
    parts = list(_parts(play, random))
    if not parts:
        return not_measurable(
            f"No two agents of one type play together in {LEAST_EPISODES} episodes or more.",
            "Agents of different types can be compared with a random team, given the environment.",
            details={"action_shares": action_shares(play)},
        )
    caveats = [
        "Roles that are dealt anew in each episode are missed, and a role need not be useful."
    ]
    return Evidence(
        parts=parts,
        unit="scaled divergence",
        samples=play.episodes,
        describe=_describe,
        caveats=caveats + sample_note(whole, play),
        details={"action_shares": action_shares(play)},
    )


def divergence(counts: Array) -> Array:
    """Jensen-Shannon divergence of the profiles (..., agent, category), scaled to at most 1."""
    totals = counts.sum(axis=-1, keepdims=True)
    profiles, agents = counts / np.maximum(totals, 1e-12), (totals > 0).sum(axis=(-2, -1))
    mixture = profiles.sum(axis=-2) / np.maximum(agents, 1)[..., None]
    spread = entr(mixture).sum(axis=-1) - entr(profiles).sum(axis=(-2, -1)) / np.maximum(agents, 1)
    scaled: Array = np.maximum(spread, 0) / np.log(np.maximum(agents, 2))
    return scaled


def _parts(play: Play, random: Play | None) -> Iterator[Part]:
    types = {role: [a for a, own in enumerate(play.roles) if own == role] for role in play.roles}
    for role, members in types.items():
        for aspect, counts in count_behaviour(play, members).items():
            name = f"{aspect} of {listed([play.agents[member] for member in members])}"
            if aspect != REGIONS:
                odd_one = play.agents[members[_most_distinct(counts)]] if len(members) > 2 else None
                yield with_extras(
                    _among_alike(name, counts), role=role, aspect=aspect, most_distinct=odd_one
                )
            elif random and REGIONS in (usual := count_behaviour(random, members)):
                yield with_extras(
                    _beyond_random(name, counts, usual[REGIONS]), role=role, aspect=aspect
                )
    if random and len(types) > 1:
        everyone = range(len(play.agents))
        tables = [count_behaviour(each, everyone).get(ACTIONS) for each in (play, random)]
        if tables[0] is not None and tables[1] is not None:
            by_type = [np.stack([t[:, m].sum(axis=1) for m in types.values()], 1) for t in tables]  # type: ignore[index]
            name = f"{ACTIONS} of the types {listed(list(types))}"
            yield with_extras(_beyond_random(name, *by_type), role=None, aspect=ACTIONS)


def _most_distinct(counts: Array) -> int:
    totals = counts.sum(axis=0)
    expected = np.outer(totals.sum(axis=1), totals.sum(axis=0)) / totals.sum()
    return int((np.abs(totals - expected).sum(axis=1) / np.maximum(totals.sum(axis=1), 1)).argmax())


def _among_alike(name: str, counts: Array) -> Part:
    """Without roles, the names within an episode could be swapped at will."""
    observed = float(divergence(counts.sum(axis=0)))
    pooled = np.zeros((_DRAWS, *counts.shape[1:]))
    _pool_shuffled(counts, counts.sum(axis=2) > 0, np.zeros((2, counts.shape[1]), np.int64), pooled)
    null = divergence(pooled)
    bias, noise = float(null.mean()), float(null.var())
    p_value = (1 + (null >= observed - 1e-12).sum()) / (1 + _DRAWS)
    if p_value == 1 / (1 + _DRAWS) and noise > 0:
        # Past every draw, a gamma fit gives the small p-values that the corrections need.
        p_value = min(p_value, gammaincc(bias**2 / noise, observed * bias / noise))
    # The variance grows with the true divergence, so the interval holds each value that the
    # estimate is close enough to. Plain bootstrap intervals fail near zero.
    own_bias, variance = _bootstrap(counts)
    growth = max(0.0, variance - noise) / max(observed, 1e-12)
    # Shuffling strong roles adds noise that the data lack, so the null's bias can be too large.
    # But only the null knows what comes from agents' being in different episodes.
    everyone_attends = counts.sum(axis=2).all()
    effect = max(0.0, observed - (min(bias, own_bias) if everyone_attends else bias))

    def bounds(z: float) -> tuple[float, float]:
        centre = effect + z * z * growth / 2
        reach = z * sqrt(noise + growth * effect + (z * growth / 2) ** 2)
        return max(0.0, centre - reach), min(1.0, centre + reach)

    low, high = bounds(_Z_95)
    return Part(
        name=name,
        effect=effect,
        low=low,
        high=high,
        p_value=p_value,
        smallest_detectable=float(np.quantile(null, 0.95)) * (DETECTABLE_ERRORS / _Z_95) ** 2,
        verdict="negligible" if bounds(_Z_90)[1] <= MARGIN else "inconclusive",
        extras={},
    )


def _beyond_random(name: str, counts: Array, usual: Array) -> Part:
    excess, variance = 0.0, 0.0
    for sign, table in ((1, counts), (-1, usual)):
        own_bias, own_variance = _bootstrap(table)
        excess += sign * (float(divergence(table.sum(axis=0))) - own_bias)
        variance += own_variance
    error = max(sqrt(variance), 1e-12)
    return Part(
        name=f"{name}, beyond a random team's",
        effect=excess,
        low=excess - _Z_95 * error,
        high=excess + _Z_95 * error,
        p_value=ndtr(-excess / error),
        smallest_detectable=DETECTABLE_ERRORS * error,
        verdict="negligible" if excess + _Z_90 * error <= MARGIN else "inconclusive",
        extras={},
    )


def _bootstrap(counts: Array) -> tuple[float, float]:
    """The bias and the variance of the divergence, from resampled episodes."""
    episodes = len(counts)
    picks = np.random.default_rng(0).integers(episodes, size=(_RESAMPLES, episodes))
    flat = (picks + episodes * np.arange(_RESAMPLES)[:, None]).ravel()
    weights = np.bincount(flat, minlength=picks.size).reshape(picks.shape)
    pooled = (weights @ counts.reshape(episodes, -1)).reshape(-1, *counts.shape[1:])
    resampled = divergence(pooled)
    return float(resampled.mean() - divergence(pooled.mean(axis=0))), float(resampled.var(ddof=1))


@kernel
def _pool_shuffled(counts: Array, present: Mask, scratch: Array, pooled: Array) -> None:
    """For each draw, add up the episodes with the agents present in each one shuffled."""
    seats, order, number = scratch[0], scratch[1], 0
    for episode in range(len(counts)):
        size = 0
        for agent in range(counts.shape[1]):
            if present[episode, agent]:
                seats[size] = order[size] = agent
                size += 1
        for draw in range(len(pooled)):
            for last in range(size - 1, 0, -1):
                other = int(uniform(Key(0), number) * (last + 1))
                order[last], order[other] = order[other], order[last]
                number += 1
            for place in range(size):
                source, target = counts[episode, order[place]], pooled[draw, seats[place]]
                for category in range(len(source)):
                    target[category] += source[category]


def _describe(verdict: Verdict, ranked: Sequence[Part]) -> str:
    if verdict == "negligible":
        return (
            "The agents behave alike: no role is larger than a five-point difference in an action."
        )
    if verdict != "detected":
        return "No lasting roles were detected, but small ones cannot be ruled out."
    found = [part for part in ranked if part.verdict == "detected"]
    alike = [part for part in found if part.extras["role"] is not None]
    if not alike:
        return "Agents of different types act differently, but none of one type has its own role."
    odd_one = alike[0].extras.get("most_distinct")
    ending = f", {odd_one} most of all" if odd_one else ""
    return f"Agents keep their own roles: the {alike[0].name.split(', beyond')[0]} differ{ending}."
