"""The update rule."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from teamlens.learners.deep.inputs import Inputs
from teamlens.learners.deep.layers import Parameters
from teamlens.learners.deep.network import Sequences
from teamlens.learners.deep.window import LOG_ROOT_TWO_PI
from teamlens.learners.ppo.model import ActorCritic, Estimates

FIGURES = ("policy_loss", "value_loss", "entropy", "approx_kl", "clip_fraction")
_STRAY_WEIGHT, _STRAY_FROM = 0.01, 1.2
_LARGEST_LOG_RATIO = 20


class Samples(NamedTuple):
    """Indexed by sample and member."""

    actions: Any
    amounts: Any
    log_probability: Any
    advantage: Any
    target: Any
    counts: Any


class Coefficients(NamedTuple):
    clip: Any
    entropy: Any
    value_weight: Any


class Data(NamedTuple):
    inputs: Inputs
    planes: Any
    samples: Samples
    sequences: Sequences | None
    """Given for a recurrent network, whose indices then pick whole lanes."""
    weights: Coefficients


def ppo_loss(
    parameters: Parameters, model: ActorCritic, data: Data, indices: jax.Array
) -> tuple[jax.Array, jax.Array]:
    sequences, weights = data.sequences, data.weights
    if sequences is not None:
        slots, lanes, _ = sequences.decides.shape
        sequences = Sequences(*(column[:, indices] for column in sequences))
        indices = (lanes * jnp.arange(slots)[:, None] + indices).ravel()
    samples = Samples(*(column[indices] for column in data.samples))

    def total(per_seat: jax.Array) -> jax.Array:
        return jnp.where(samples.counts, per_seat, 0).sum()

    estimates = model(parameters, data.inputs.at(indices).with_planes(data.planes), sequences)
    log_probability, entropy, stray = _likelihood(model, estimates, samples)
    log_ratio = jnp.where(samples.counts, log_probability - samples.log_probability, 0)
    ratio = jnp.exp(jnp.minimum(log_ratio, _LARGEST_LOG_RATIO))
    clipped = jnp.clip(ratio, 1 - weights.clip, 1 + weights.clip)

    policy_loss = -total(jnp.minimum(ratio * samples.advantage, clipped * samples.advantage))
    value_loss = total((estimates.values - samples.target) ** 2) / 2
    loss = policy_loss + weights.value_weight * value_loss - weights.entropy * total(entropy)
    approx_kl, clip_fraction = total(ratio - 1 - log_ratio), total(ratio != clipped)
    figures = policy_loss, value_loss, total(entropy), approx_kl, clip_fraction
    return loss + _STRAY_WEIGHT * total(stray), jnp.stack([*figures, samples.counts.sum()])


def _likelihood(
    model: ActorCritic, estimates: Estimates, samples: Samples
) -> tuple[jax.Array, jax.Array, Any]:
    """The action's log probability, the entropy, and how far means have strayed past their spans,
    where clipping would leave them nothing to learn from."""
    logs, starts = estimates.log_probabilities, np.array(model.edges[:-1])
    was_taken = ((samples.actions + starts)[..., None] == jnp.arange(model.edges[-1])).any(axis=-2)
    log_probability = jnp.where(was_taken, logs, 0).sum(axis=-1)
    entropy = -(jnp.exp(logs) * logs).sum(axis=-1)
    if (log_deviations := estimates.log_deviations) is None:
        return log_probability, entropy, 0.0

    def over_amounts(per_head: jax.Array) -> jax.Array:
        return jnp.where(model.is_amount, per_head, 0).sum(axis=-1)

    means, log_width = estimates.means[..., starts], log_deviations + LOG_ROOT_TWO_PI
    distances = (samples.amounts - means) * jnp.exp(-log_deviations)
    return (
        log_probability - over_amounts(distances**2 / 2 + log_width),
        entropy + over_amounts(log_width + 0.5),
        over_amounts(jnp.maximum(jnp.abs(means) - _STRAY_FROM, 0) ** 2),
    )
