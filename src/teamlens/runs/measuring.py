"""The measures that an environment declares, from the totals of episodes."""

from collections.abc import Sequence

import numpy as np

from teamlens.core.arrays import Array
from teamlens.core.intervals import Estimate, estimate_crossed_mean, estimate_mean
from teamlens.core.measures import STEPS, Measure
from teamlens.core.plain import PlainData
from teamlens.core.spec import Spec
from teamlens.runs.tally import Totals


class Paired(PlainData):
    """A measure on the episodes in which it exists for both a team and a baseline."""

    episodes: int
    ours: float
    theirs: float
    difference: Estimate


def estimate_measures(spec: Spec, by_seed: Sequence[Totals]) -> dict[str, Estimate | None]:
    """None where no episode has the measure."""
    return {each.name: _estimate(_values(spec, each, by_seed)) for each in spec.measures}


def pair_measures(spec: Spec, by_seed: Sequence[Totals], baseline: Totals) -> dict[str, Paired]:
    """For measures of one outcome. Compared on all episodes, a team that also wins the hard ones
    would look slow."""
    paired = {}
    for measure in (each for each in spec.measures if each.when):
        ours, theirs = _values(spec, measure, by_seed), _values(spec, measure, [baseline])
        both = ~np.isnan(ours - theirs)
        if difference := _estimate(ours - theirs):
            own = _estimate(np.where(both, ours, np.nan))
            assert own
            paired[measure.name] = Paired(
                episodes=int(both.sum()),
                ours=own.mean,
                theirs=own.mean - difference.mean,
                difference=difference,
            )
    return paired


def _values(spec: Spec, measure: Measure, by_seed: Sequence[Totals]) -> Array:
    """By seed and episode. NaN where it is left out."""

    def counts(name: str) -> Array:
        return np.array([_count(spec, name, totals) for totals in by_seed], float)

    values, divisors = counts(measure.count), counts(measure.per) if measure.per else 1.0
    divisors = divisors * counts(measure.when) if measure.when else divisors
    return np.divide(
        measure.scale * values, divisors, np.full_like(values, np.nan), where=divisors != 0
    )


def _count(spec: Spec, name: str, totals: Totals) -> Array:
    if name == STEPS:
        return totals.steps
    if name in spec.outcomes:
        return np.equal(totals.outcome, spec.outcomes.index(name))
    return np.sum(totals.events[..., spec.events.index(name)], axis=1)  # type: ignore[no-any-return]


def _estimate(values: Array) -> Estimate | None:
    known = ~np.isnan(values)
    if known.all():
        return estimate_crossed_mean(values)
    if not known.any():
        return None
    if len(values) == 1:
        return estimate_mean(values[known])
    # Each seed has its own episodes missing. Scaled residuals in a full table have the variance
    # of the pooled mean, by the delta method.
    mean = values[known].mean()
    return estimate_crossed_mean(mean + np.where(known, values - mean, 0) / known.mean())
