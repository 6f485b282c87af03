"""Do partners share a convention? The return lost when one agent comes from another seed."""

from collections.abc import Mapping, Sequence
from itertools import permutations

import numpy as np

from teamlens.analysis.arena import Arena
from teamlens.analysis.findings import Evidence, Finding, Part, Verdict, not_measurable, t_part
from teamlens.core.arrays import Array
from teamlens.core.env import PolicyMaker
from teamlens.core.policy import Lineup
from teamlens.runs.wording import number

LEAST_SEEDS = 5
MOST_SEEDS = 16


def cost_in_passes(seeds: int) -> int:
    """Mixed teams run two policies, and count double."""
    seeds = min(seeds, MOST_SEEDS)
    return 2 * seeds * seeds if seeds >= LEAST_SEEDS else 0


def measure_convention(
    arena: Arena, policies: Mapping[int, PolicyMaker], episodes: int
) -> Evidence | Finding:
    if len(policies) < LEAST_SEEDS:
        return not_measurable(
            f"Cross-play needs at least {LEAST_SEEDS} training seeds, and there "
            f"{'is one' if len(policies) <= 1 else f'are {len(policies)}'}.",
            f"Train with `--seeds {LEAST_SEEDS}`, or better 10.",
        )
    seeds = list(policies)[:MOST_SEEDS]
    crossed, halves = _cross_play(arena, [policies[seed] for seed in seeds], episodes)
    count = len(seeds)
    losses = _weaker_self_play(halves) - crossed
    pair_losses = (losses + losses.T) / 2
    np.fill_diagonal(pair_losses, 0)
    gap, error = _mean_over_pairs(pair_losses)
    part = t_part("convention gap", gap, error, count - 1, arena.margin, one_sided=True)
    mixed = crossed[~np.eye(count, dtype=bool)]
    return Evidence(
        parts=[part],
        unit="return",
        samples=count,
        describe=lambda verdict, ranked: _describe(float(mixed.mean()), verdict, ranked),
        details={
            "seeds": seeds,
            "matrix": crossed.tolist(),
            "self_play_minus_cross_play": float(crossed.diagonal().mean() - mixed.mean()),
        },
    )


def _cross_play(arena: Arena, makers: Sequence[PolicyMaker], per_cell: int) -> tuple[Array, Array]:
    """Mean returns with one agent of seed a among those of seed b, each seat taking its turn as the
    stranger; and each seed's own return in two separate sets of episodes."""
    count, size = len(makers), len(arena.team)
    cells = [
        *permutations(range(count), 2),
        *((seed, seed) for seed in range(count) for _ in range(2)),
    ]
    seatings = np.repeat([[host] * len(arena.spec.agents) for _, host in cells], size, axis=0)
    strangers = np.repeat([stranger for stranger, _ in cells], size)
    seatings[np.arange(len(seatings)), np.tile(arena.team, len(cells))] = strangers
    rounds = max(1, per_cell // size)
    episodes = arena.episodes.part(-arena.episodes.first % len(seatings), rounds * len(seatings))
    returns = arena.returns(lambda env: Lineup([make(env) for make in makers], seatings), episodes)
    means = returns.reshape(rounds, len(cells), size).mean(axis=(0, 2))
    halves, crossed = means[-2 * count :].reshape(count, 2), np.zeros((count, count))
    crossed[~np.eye(count, dtype=bool)] = means[: -2 * count]
    np.fill_diagonal(crossed, halves.mean(axis=1))
    return crossed, halves


def _weaker_self_play(halves: Array) -> Array:
    """For each pair of seeds, the weaker one's return. One set of episodes picks it and the other
    scores it, since the plain minimum of two noisy means is too low."""
    picks = [
        np.where(picking[:, None] <= picking, scoring[:, None], scoring)
        for picking, scoring in (halves.T, halves.T[::-1])
    ]
    weaker: Array = np.mean(picks, axis=0)
    return weaker


def _mean_over_pairs(pairs: Array) -> tuple[float, float]:
    """The mean off the diagonal, with its standard error over seeds."""
    count = len(pairs)
    mean = pairs.sum() / (count * (count - 1))
    without = (pairs.sum() - 2 * pairs.sum(axis=1)) / ((count - 1) * (count - 2))
    jackknife = (count - 1) * without.var()
    # When seeds split evenly between conventions the jackknife is zero, but the pairs still vary.
    upper = pairs[np.triu_indices(count, 1)]
    return float(mean), float(np.sqrt(max(jackknife, upper.var(ddof=1) / len(upper))))


def _describe(mixed: float, verdict: Verdict, ranked: Sequence[Part]) -> str:
    gap = ranked[0]
    if verdict == "detected":
        return (
            f"Partners share a convention: with one agent from another seed the team scores "
            f"{number(mixed)}, which is {number(gap.effect)} less than the weaker seed alone."
        )
    if verdict == "negligible":
        return "There is no convention to speak of: agents from different seeds play well together."
    return (
        f"No convention was detected; a loss of {number(gap.smallest_detectable)} would have shown."
    )
