"""The update rule."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

from teamlens.learners.deep.inputs import Inputs
from teamlens.learners.deep.layers import Parameters
from teamlens.learners.dqn.model import QNetwork, Worth
from teamlens.learners.dqn.replay import Experience

FIGURES = ("td_loss", "mean_q")
HUBER_FROM = 3.0


class Data(NamedTuple):
    inputs: Inputs
    planes: Any
    experience: Experience
    target: Parameters
    reward_unit: Any
    possible_values: Any


def q_loss(
    parameters: Parameters, model: QNetwork, data: Data, rows: jax.Array
) -> tuple[jax.Array, jax.Array]:
    done = Experience(*(column[rows] for column in data.experience))
    later_rows = (rows[:, None] + done.ahead) % len(data.experience.ahead)
    seats = later_rows, jnp.arange(later_rows.shape[1])
    later = data.inputs._replace(state=None).at(seats).with_planes(data.planes)
    if data.inputs.state is not None:
        later = later._replace(state=data.inputs.state[later_rows[:, 0]])

    def value(own: Parameters, worth: Worth, chosen: jax.Array, present: jax.Array) -> jax.Array:
        if model.mixer is None:
            return worth.of(chosen)
        return model.mixer(own, jnp.where(present, worth.of(chosen), 0), worth.view)[:, None]

    judged = model(data.target, later)
    # Double Q-learning (van Hasselt et al., 2016): one network picks, and the other judges.
    picker = model(jax.lax.stop_gradient(parameters), later) if model.is_double else judged
    best = model.best(picker, later.legal)
    future = value(data.target, judged, best, data.experience.present[seats])
    future = jnp.clip(future, *(data.possible_values / data.reward_unit))
    worth = model(parameters, data.inputs.at(rows).with_planes(data.planes))
    q = value(parameters, worth, model.flags(done.actions), done.present)

    reward, discount, counts = (
        column[:, : q.shape[1]] for column in (done.reward, done.discount, done.counts)
    )
    errors = optax.huber_loss(q, reward / data.reward_unit + discount * future, delta=HUBER_FROM)
    loss, total_q = (jnp.where(counts, each, 0).sum() for each in (errors, q * data.reward_unit))
    return loss, jnp.stack([loss, total_q, counts.sum()])
