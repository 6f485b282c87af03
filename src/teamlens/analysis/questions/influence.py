"""Do agents influence each other? Every sampled action is a small randomised experiment: its
surprise cannot come from any shared cause, so whatever follows it in a teammate is its effect."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np
from scipy.special import ndtr, ndtri

from teamlens.analysis.experiments import LAGS, Experiments, cell_effect, pair_experiments, rows_in
from teamlens.analysis.findings import (
    ALPHA,
    LEAST_EPISODES,
    Evidence,
    Finding,
    Part,
    Verdict,
    not_measurable,
)
from teamlens.analysis.play import Play, sample_note
from teamlens.analysis.tails import redraw_p_value
from teamlens.core.arrays import Array

LEAST_SURPRISES = 20
MOST_ACTIONS = 64
_MOST_WORK = 150_000_000
"""Rows × teammates × actions."""
_SURVIVAL_ALPHA = 0.01
_CELLS_REFINED = 3


def has_surprises(play: Play) -> bool:
    """Whether enough actions were left to chance."""
    if play.probabilities is None:
        return False
    return bool((1 - play.probabilities.max(axis=1)).sum() >= LEAST_SURPRISES)


def measure_influence(whole: Play) -> Evidence | Finding:
    if whole.probabilities is None:
        return not_measurable(
            "Without the probabilities that actions were drawn from, influence cannot be told from "
            "a shared cause.",
            "Log them as prob_0, prob_1, ..., or diagnose the policy itself with its environment.",
        )
    if not has_surprises(whole):
        return not_measurable(
            "The agents act all but deterministically, so their actions hold no experiment.",
            "Log play in which 5% of actions are random, or diagnose the policy itself.",
        )
    if len(whole.actions) > MOST_ACTIONS:
        return not_measurable(f"There are over {MOST_ACTIONS} actions.", "Group them into fewer.")
    teammates = len(whole.agents) - 1
    most_rows = _MOST_WORK // (max(1, teammates) * max(6, len(whole.actions)))
    play = whole.sample(min(most_rows, 4_000_000), LEAST_EPISODES)
    pairs = list(permutations(range(len(play.agents)), 2))
    parts = [part for pair in pairs if (part := _test_pair(play, *pair, len(pairs)))]
    if not parts:
        return not_measurable(
            "No agent's chance actions come before a teammate's decisions.",
            "It takes two agents that play in the same episodes.",
        )
    caveats = ["Influence includes effects through the world, such as taking another's target."]
    if confounded := [part.name for part in parts if part.extras["survival_confounded"]]:
        caveats.append(
            f"Survival-confounded, and so not counted: {', '.join(confounded[:6])}. The action "
            "changes whether the teammate plays on."
        )
    unit = "change in probability"
    return Evidence(parts, unit, play.episodes, _describe, caveats + sample_note(whole, play))


def _test_pair(play: Play, sender: int, receiver: int, pairs: int) -> Part | None:
    tried = pair_experiments(play, sender, receiver)
    if tried.gone.all() or not (tried.chances * (1 - tried.chances)).any():
        return None
    flat = tried.responses.reshape(len(tried.episode), -1)
    cell, p_value, cells = _strongest_cell(tried, flat, ALPHA / pairs)
    context, action, column = cell
    lag, response = divmod(column, len(play.actions))
    effect, error = cell_effect(tried, context, action, lag, response)
    # The interval allows for having picked the strongest cell, and agrees with the test.
    error = max(error, abs(effect) / max(-ndtri(max(p_value, 1e-300) / 2), 1))
    reach = -ndtri(ALPHA / 2 / (cells * pairs)) * error
    confounded = p_value * cells <= ALPHA and _changes_survival(tried)
    return Part(
        name=f"{play.agents[sender]} → {play.agents[receiver]}",
        effect=abs(effect),
        low=abs(effect) - reach,
        high=abs(effect) + reach,
        p_value=1.0 if confounded else min(1.0, p_value * cells),
        smallest_detectable=reach - ndtri(0.2) * error,
        verdict="inconclusive",
        extras={
            "sender": play.agents[sender],
            "receiver": play.agents[receiver],
            "action": play.actions[action],
            "response": play.actions[response],
            "direction": 1 if effect >= 0 else -1,
            "lag": lag + 1,
            "context": context,
            "survival_confounded": bool(confounded),
        },
    )


def _strongest_cell(
    tried: Experiments, responses: Array, level: float
) -> tuple[tuple[int | None, int, int], float, int]:
    """The context, action and response column with the least p-value; that value; and the number
    of cells that were in the running."""
    found = np.flatnonzero(np.bincount(tried.context)).tolist()
    contexts = [None, *found] if len(found) > 1 else [None]
    sums, variances = [], []
    for context in contexts[len(contexts) > 1 :]:
        rows = rows_in(tried, context)
        chances, some = tried.chances[rows], responses[rows]
        sums.append(tried.surprises[rows].T @ some)
        variances.append((chances * (1 - chances)).T @ (some * some))
    if len(contexts) > 1:
        sums, variances = [np.sum(sums, 0), *sums], [np.sum(variances, 0), *variances]
    variance = np.array(variances, np.float64)
    z = np.where(variance > 1e-10, np.abs(sums) / np.sqrt(np.maximum(variance, 1e-10)), 0)
    # With two actions, one's cells mirror the other's. Equal scores count once.
    cells = max(1, len(np.unique(np.c_[z[z > 0], variance[z > 0] ** 0.5].round(3), axis=0)))
    best: tuple[float, tuple[int | None, int, int]] = (2.0, (None, 0, 0))
    for flat in np.argsort(-z, axis=None, kind="stable")[:_CELLS_REFINED]:
        index, action, column = map(int, np.unravel_index(flat, z.shape))
        p_value = float(2 * ndtr(-z.flat[flat]))
        if p_value * cells <= 4 * level:
            rows = rows_in(tried, contexts[index])
            observed = float(sums[index][action, column])
            p_value = redraw_p_value(tried.chances[rows, action], responses[rows, column], observed)
        if p_value < best[0]:
            best = p_value, (contexts[index], action, column)
        if p_value < 1e-12:
            break
    return best[1], best[0], cells


def _changes_survival(tried: Experiments) -> bool:
    centred = (tried.gone - tried.gone.mean(axis=0)).astype(np.float32)
    pooled = replace(tried, context=np.zeros_like(tried.context))
    _, p_value, cells = _strongest_cell(pooled, centred, _SURVIVAL_ALPHA)
    return p_value * cells <= _SURVIVAL_ALPHA


def _describe(verdict: Verdict, ranked: Sequence[Part]) -> str:
    if verdict != "detected":
        return (
            f"No influence was detected within {LAGS} steps, which does not rule out coordination."
        )
    lead, count = ranked[0], sum(part.verdict == "detected" for part in ranked)
    cell = lead.extras
    return (
        f"{count} of {len(ranked)} ordered pairs show influence, most of all when "
        f"{cell['sender']} picks '{cell['action']}': {cell['receiver']} is then "
        f"{100 * lead.effect:.2g} points "
        f"{'more' if cell['direction'] > 0 else 'less'} likely to pick '{cell['response']}', "
        f"{cell['lag']} step{'s' if cell['lag'] > 1 else ''} later."
    )
