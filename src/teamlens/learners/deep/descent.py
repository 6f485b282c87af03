"""Gradient steps with Adam, for any loss."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
import optax

from teamlens.core.arrays import Tree
from teamlens.learners.deep import scales
from teamlens.learners.deep.devices import COMPILER_OPTIONS
from teamlens.learners.deep.layers import Parameters

Loss: TypeAlias = Callable[[Parameters, Any, Any, jax.Array], tuple[jax.Array, jax.Array]]
"""From parameters, a model, data and the indices of some samples to sums over those samples: the
loss, and figures of which the last is the count."""

_ADAM = optax.scale_by_adam(eps=1e-5)


class Step(NamedTuple):
    """Passed as data, so that other values need no new compilation."""

    lr: Any
    max_grad_norm: Any


def fresh_adam(parameters: Tree) -> Tree:
    zeros = {name: np.zeros_like(array) for name, array in _split(parameters)[0].items()}
    return {"count": np.zeros((), np.int32), "mu": zeros, "nu": zeros}


@partial(jax.jit, static_argnums=(0, 1), compiler_options=COMPILER_OPTIONS)
def descend(
    loss: Loss,
    model: Hashable,
    parameters: Parameters,
    adam: Tree,
    data: Any,
    minibatches: Any,
    step: Step,
) -> tuple[Parameters, Tree, jax.Array]:
    """`minibatches` holds indices by gradient step, piece and sample. Pieces that fit in the
    processor's cache are quicker than one large batch, and add up to the same gradient."""
    trained, fixed = _split(parameters)

    def gradient(trained: Parameters, indices: jax.Array) -> Any:
        return jax.grad(lambda own: loss(own | fixed, model, data, indices), has_aux=True)(trained)

    def take_step(state: tuple[Parameters, Any], pieces: jax.Array) -> tuple[Any, jax.Array]:
        trained, moments = state

        def add_piece(total: Any, indices: jax.Array) -> tuple[Any, None]:
            return optax.tree.add(total, gradient(trained, indices)), None

        if len(pieces) == 1:
            gradients, sums = gradient(trained, pieces[0])
        else:
            zeros = optax.tree.zeros_like(jax.eval_shape(gradient, trained, pieces[0]))
            (gradients, sums), _ = jax.lax.scan(add_piece, zeros, pieces)
        gradients = optax.tree.scale(1 / jnp.maximum(sums[-1], 1), gradients)
        gradients, _ = optax.clip_by_global_norm(step.max_grad_norm).update(gradients, ())
        directions, moments = _ADAM.update(gradients, moments)
        return (optax.tree.add_scale(trained, -step.lr, directions), moments), sums

    start = (trained, optax.ScaleByAdamState(**adam))
    (trained, moments), sums = jax.lax.scan(take_step, start, minibatches)
    totals = sums.sum(axis=0)
    return trained | fixed, moments._asdict(), totals[:-1] / jnp.maximum(totals[-1], 1)


def _split(parameters: Tree) -> tuple[Tree, Tree]:
    fixed = {name: each for name, each in parameters.items() if name.startswith(scales.PREFIX)}
    return {name: each for name, each in parameters.items() if name not in fixed}, fixed
