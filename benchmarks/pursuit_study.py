"""Robustness, transfer and ablations of `pursuit`, and which of the paper's claims hold."""

import tempfile
from typing import NamedTuple

import numpy as np

import teamlens
from benchmarks.processes import on_every_core
from benchmarks.results import Table
from teamlens.analysis.convergence import convergence
from teamlens.core.intervals import estimate_mean
from teamlens.runs.folder import RunFolder
from teamlens.runs.wording import count, estimate_text, number

_STEPS, _EPISODES, _SEEDS, _MORE_SEEDS = 4e6, 2000, 3, 5
_PAPER, _SPARSE, _DENSE = "algo.state=paper", "env.density=0.1", "env.density=0.4"
_NO_CROWDING, _NO_COLLISION = "env.crowding_penalty=0", "env.collision_penalty=0"
_REPULSIONS = (1, 2, 3, 4, 6, 8, 16, 64)
_SCRIPTS = ("greedy", "shortest-path")
_OTHER_SIZES = (8, 24, 32)
_ROBUSTNESS = (
    *(f"env.size={size}" for size in _OTHER_SIZES),
    *(_SPARSE, "env.density=0.2", _DENSE),
    *(f"env.assassins={size}" for size in (2, 5, 8)),
    *("env.style=rooms", "env.style=maze", "env.moves=simultaneous", "env.tracking=false"),
)
_ABLATIONS = (
    *("env.capture_reward=0", "env.step_cost=0", _NO_CROWDING, _NO_COLLISION),
    *("algo.adapt=0", "algo.sharing=agent", "env.messages=2", _PAPER),
    *(f"{_PAPER} {keys}" for keys in (_NO_CROWDING, _NO_COLLISION, _SPARSE, _DENSE)),
)
_DEEP = (
    ("pursuit", "env.tracking=false"),
    ("pursuit", "env.tracking=false env.messages=4"),
    ("pursuit", "env.samurai=learner"),
    ("pursuit-continuous", ""),
)
_DEEP_STEPS = 8e6
_FEATURE_GROUPS = {
    "clustering": ("clustering",),
    "cornering": ("cornering",),
    "map topology": ("map_", "samurai_ways"),
    "policy instability": ("action_unsteadiness", "policy_entropy"),
    "the Samurai's strength": ("stamina",),
    "distances": ("distance", "lead", "to_exit"),
}


class Trial(NamedTuple):
    scores: object
    settled: object
    extras: dict


def _train(env, algo, keys, seed, steps, out):
    settings = dict(pair.split("=") for pair in keys.split())
    options = {"out": out, "report": False, "progress": False}
    return teamlens.train(env, algo, steps=steps, seed=seed, settings=settings, **options)


def trial(keys, seed):
    with tempfile.TemporaryDirectory() as out:
        run, extras = _train("pursuit", "q", keys, seed, _STEPS, out), {}
        scores = teamlens.evaluate(run, episodes=_EPISODES, seed=seed)
        curve = RunFolder.open(run.path).checkpoints([seed])[seed].curve
        if keys in ("", _PAPER):
            features = teamlens.explain(run, seed=seed).features
            total = sum(each.importance for each in features)
            for group, words in _FEATURE_GROUPS.items():
                own = (each for each in features if any(word in each.name for word in words))
                extras[group] = sum(each.importance for each in own) / total
            early = _train("pursuit", "q", keys, seed, _STEPS / 10, f"{out}/early")
            extras["early"] = teamlens.evaluate(early, episodes=_EPISODES, seed=seed)
            for size in _OTHER_SIZES:
                options = {"episodes": _EPISODES, "seed": seed, "settings": {"env.size": size}}
                extras[size] = teamlens.evaluate(run, **options)
    return Trial(scores, convergence(curve, "assassins"), extras)


def _rate(scores):
    return 100 * scores.outcomes["capture"]


def _measure(scores, name):
    return (each := scores.measures[name]) and each.mean


def _crowding(scores):
    return sum(own["crowding"] for own in scores.events.values()) * scores.episodes / scores.steps


def _over_seeds(values):
    known = [each for each in values if each is not None]
    return estimate_text(estimate_mean(known)) if known else "–"


def _mean_text(values):
    known = [each for each in values if each is not None]
    return number(np.mean(known)) if known else "–"


def _row(keys, trials):
    every = [each.scores for each in trials]
    names = ("capture time", "coordination efficiency", "collisions")
    means = [[_measure(each, name) for each in every] for name in names]
    settled = [each.settled.steps for each in trials if each.settled]
    return [
        f"`{keys}`" if keys else "default",
        *(f"{np.mean([_rate(each.baselines[n]) for each in every]):.1f}" for n in _SCRIPTS),
        _over_seeds(map(_rate, every)),
        *(_mean_text(each) for each in (*means, [*map(_crowding, every)])),
        f"{count(np.median(settled))} ({len(settled)}/{len(trials)})" if settled else "never",
    ]


_TITLES = [
    *("Setting", *(f"`{name}` %" for name in _SCRIPTS), "`q` %"),
    *("Capture time", "Efficiency", "Collisions", "Crowding", "Settles at"),
]


def _verdict(differences, unit=""):
    """The claim is that they are above 0."""
    found = estimate_mean(list(differences))
    word = "held" if found.low > 0 else "failed" if found.high < 0 else "unclear"
    return f"**{word}**: {estimate_text(found)}{unit}"


def _over_greedy(scores, measure):
    return _measure(scores, measure) - _measure(scores.baselines["greedy"], measure)


_CLAIMS = {
    "Wins more often than `greedy`": (
        lambda t: 100 * _over_greedy(t.scores, "capture rate"),
        " points",
    ),
    "Captures sooner than `greedy`, where both win": (
        lambda t: -t.scores.paired["greedy"]["capture time"].difference.mean,
        " steps",
    ),
    "Coordinates more efficiently than `greedy`": (
        lambda t: _over_greedy(t.scores, "coordination efficiency"),
        "",
    ),
    "Captures sooner than after a tenth of the training": (
        lambda t: _measure(t.extras["early"], "capture time") - _measure(t.scores, "capture time"),
        " steps",
    ),
    "The Samurai still escapes": (lambda t: 100 * t.scores.outcomes["escape"], "%"),
    "Beats `greedy` on each other size, untrained for it": (
        lambda t: min(100 * _over_greedy(t.extras[n], "capture rate") for n in _OTHER_SIZES),
        " points",
    ),
    "Clustering and topology explain more than any other group": (
        lambda t: (
            t.extras["clustering"]
            + t.extras["map topology"]
            - max(
                t.extras[name]
                for name in (
                    "cornering",
                    "policy instability",
                    "distances",
                    "the Samurai's strength",
                )
            )
        ),
        "",
    ),
    "Policy instability explains more than the Samurai's strength": (
        lambda t: t.extras["policy instability"] - t.extras["the Samurai's strength"],
        "",
    ),
}


def _claims(results):
    def change(state, measure, more, less):
        pairs = zip(*(results[f"{state} {keys}".strip()] for keys in (more, less)), strict=False)
        return [measure(one.scores) - measure(other.scores) for one, other in pairs]

    def spread(trials):
        rates = [_rate(each.scores) for each in trials]
        word = "held" if np.ptp(rates) < 10 and all(each.settled for each in trials) else "failed"
        settled = sum(bool(each.settled) for each in trials)
        return f"**{word}**: {min(rates):.0f}% to {max(rates):.0f}%, {settled}/{len(trials)} settle"

    both = results[_PAPER], results[""]
    contrasts = {
        "Denser maps bring more captures": (_rate, _DENSE, _SPARSE),
        "Denser maps bring more clustering": (_crowding, _DENSE, _SPARSE),
        "The penalty lowers crowding": (_crowding, _NO_CROWDING, ""),
        "The penalty lowers collisions": (lambda s: _measure(s, "collisions"), _NO_COLLISION, ""),
    }
    rows = [["Every seed settles, within 10 points of the others", *map(spread, both)]]
    rows += [
        [claim, *(_verdict(map(margin, trials), unit) for trials in both)]
        for claim, (margin, unit) in _CLAIMS.items()
    ]
    rows += [
        [claim, *(_verdict(change(state, *contrast)) for state in (_PAPER, ""))]
        for claim, contrast in contrasts.items()
    ]
    return Table(["Claim", "The paper's state", "The default state"], rows)


def _deep_rows():
    for env, keys in _DEEP:
        with tempfile.TemporaryDirectory() as out:
            scores = teamlens.evaluate(
                _train(env, "ppo", keys, 0, _DEEP_STEPS, out), episodes=_EPISODES
            )
        script = [*scores.baselines][-1]
        games = {"`ppo`": scores, f"`{script}`": scores.baselines[script]}
        if mixed := scores.against.get(script):
            games |= {"`ppo` on the scripted Samurai": mixed["assassins"]}
            games |= {f"`{script}` on the learned Samurai": mixed["samurai"]}
        rates = "; ".join(f"{label} {_rate(each):.1f}" for label, each in games.items())
        yield [" ".join(f"`{word}`" for word in (env, *keys.split())), rates]


def run():
    jobs = [
        (keys, seed)
        for keys in ("", *_ROBUSTNESS, *_ABLATIONS)
        for seed in range(_MORE_SEEDS if keys in ("", _PAPER) else _SEEDS)
    ]
    results = {}
    for (keys, _), result in zip(jobs, on_every_core(trial, jobs), strict=True):
        results.setdefault(keys, []).append(result)
    yield _claims(results)
    for group in (_ROBUSTNESS, _ABLATIONS):
        yield Table(_TITLES, [_row(keys, results[keys]) for keys in ("", *group)])
    yield Table(
        ["Size", "`q` trained there, %", "`q` trained on 16×16, %"],
        [
            [
                str(size),
                _over_seeds(_rate(each.scores) for each in results[f"env.size={size}"]),
                _over_seeds(_rate(each.extras[size]) for each in results[""]),
            ]
            for size in _OTHER_SIZES
        ],
    )
    yield Table(
        ["Share of SHAP importance", *_FEATURE_GROUPS],
        [
            [
                label,
                *(f"{np.mean([t.extras[g] for t in results[keys]]):.0%}" for g in _FEATURE_GROUPS),
            ]
            for label, keys in (("The paper's state", _PAPER), ("The default state", ""))
        ],
    )
    options = [{"episodes": 20_000, "settings": {"env.repulsion": each}} for each in _REPULSIONS]
    rates = [_rate(teamlens.evaluate("shortest-path", "pursuit", **each)) for each in options]
    yield Table(
        ["`env.repulsion`", *map(str, _REPULSIONS)],
        [["`shortest-path` %", *(f"{rate:.1f}" for rate in rates)]],
    )
    yield Table(["Beyond tables", "Capture rates, %"], list(_deep_rows()))
