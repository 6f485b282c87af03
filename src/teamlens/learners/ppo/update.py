"""The update rule."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

from teamlens.learners.deep.network import Parameters
from teamlens.learners.ppo.model import ActorCritic

FIGURES = ("policy_loss", "value_loss", "entropy", "approx_kl", "clip_fraction")
_ADAM = optax.scale_by_adam(eps=1e-5)


class Samples(NamedTuple):
    """Indexed by sample and member. A sample is one lane at one step."""

    features: Any
    legal: Any
    actions: Any
    probability: Any
    advantage: Any
    target: Any
    counts: Any


class Coefficients(NamedTuple):
    """Passed as data, so that other values need no new compilation."""

    lr: Any
    clip: Any
    entropy: Any
    value_weight: Any
    max_grad_norm: Any


def ppo_loss(
    parameters: Parameters, model: ActorCritic, samples: Samples, weights: Coefficients
) -> tuple[jax.Array, jax.Array]:
    """The loss, and the values of FIGURES."""

    def mean(per_seat: jax.Array) -> jax.Array:
        return jnp.where(samples.counts, per_seat, 0).sum() / jnp.maximum(samples.counts.sum(), 1)

    log_probabilities, values = model(parameters, samples.features, samples.legal)
    taken = samples.actions + jnp.array(model.head_edges[:-1])
    was_taken = (taken[..., None] == jnp.arange(model.head_edges[-1])).any(axis=-2)
    log_probability = jnp.where(was_taken, log_probabilities, 0).sum(axis=-1)
    log_ratio = log_probability - jnp.log(samples.probability)
    ratio = jnp.exp(log_ratio)
    clipped = jnp.clip(ratio, 1 - weights.clip, 1 + weights.clip)

    policy_loss = -mean(jnp.minimum(ratio * samples.advantage, clipped * samples.advantage))
    value_loss = mean((values - samples.target) ** 2) / 2
    entropy = -mean((jnp.exp(log_probabilities) * log_probabilities).sum(axis=-1))
    loss = policy_loss + weights.value_weight * value_loss - weights.entropy * entropy
    approx_kl, clip_fraction = mean(ratio - 1 - log_ratio), mean(ratio != clipped)
    return loss, jnp.stack([policy_loss, value_loss, entropy, approx_kl, clip_fraction])


@partial(jax.jit, static_argnums=0)
def update(
    model: ActorCritic,
    parameters: Parameters,
    adam: dict[str, Any],
    samples: Samples,
    minibatches: jax.Array,
    weights: Coefficients,
) -> tuple[Parameters, dict[str, Any], jax.Array]:
    """One gradient step for each row of sample indices in `minibatches`."""

    def step(state: tuple[Parameters, Any], indices: jax.Array) -> tuple[Any, jax.Array]:
        parameters, moments = state
        minibatch = Samples(*(column[indices] for column in samples))
        gradients, figures = jax.grad(ppo_loss, has_aux=True)(parameters, model, minibatch, weights)
        gradients, _ = optax.clip_by_global_norm(weights.max_grad_norm).update(gradients, ())
        directions, moments = _ADAM.update(gradients, moments)
        return (optax.tree.add_scale(parameters, -weights.lr, directions), moments), figures

    start = (parameters, optax.ScaleByAdamState(**adam))
    (parameters, moments), figures = jax.lax.scan(step, start, minibatches)
    return parameters, moments._asdict(), figures.mean(axis=0)
