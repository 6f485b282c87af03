"""Reruns the experiments of the classical papers, beside the figures that are given for them."""

from functools import partial

import numpy as np

from benchmarks.classical import plays_of, trained
from benchmarks.results import Table
from teamlens.core.env import Episodes
from teamlens.core.policy import Lineup, RandomPolicy
from teamlens.runs.entrants import resolve_team
from teamlens.runs.folder import RunFolder
from teamlens.runs.playing import play_episodes
from teamlens.runs.setup import Setup
from teamlens.runs.training import plan_run
from teamlens.runs.unsaved import train_unsaved
from teamlens.solvers.appraisal import best_response_values, guaranteed_values, values_of

_TEAM_GAMES = {
    "Climbing": ("climbing", ""),
    "Partly stochastic": ("climbing", "env.noise=partial"),
    "Fully stochastic": ("climbing", "env.noise=full"),
    "Penalty, k = −100": ("penalty", ""),
}
_BOLTZMANN = "algo.explore=boltzmann algo.lr=0.9 algo.lr_schedule=constant"
_TEAM_LEARNERS = {
    "Boltzmann Q, α = 0.9": ("q", _BOLTZMANN, 2000, (21, 18, 17, 44)),
    "FMQ, c = 10": ("fmq", "", 2000, (100, 99, 15, 93)),
    "Hysteretic, α = 0.1, β = 0.01": ("hysteretic-q", "", 2000, (100, 78, 15, 100)),
    "Distributed-Q, 300 random rounds": (
        "distributed-q",
        "algo.epsilon_end=1",
        300,
        (100, 0, 0, 100),
    ),
    "Lenient, θ = 1": ("lenient-q", "algo.leniency=1", 4000, (33, 46, 46, 92)),
    "Lenient, θ = 100": ("lenient-q", "algo.leniency=100", 4000, (16, 96, 51, 36)),
    "Lenient, θ = 10⁷": ("lenient-q", "algo.leniency=1e7", 4000, (100, 0, 0, 100)),
    "JAL": ("jal", "", 2000, None),
    "Team-Q": ("team-q", "", 2000, None),
    "Team-Q with a convention": ("team-q", "algo.coordination=convention", 2000, None),
    "OAL": ("oal", "", 2000, None),
}
_LITTMAN = (
    "algo.lr=1 algo.lr_schedule=geometric algo.initial=1 algo.epsilon_start=0.2 "
    "algo.epsilon_end=0.2 algo.lanes=1"
)
_SOCCER = {
    "MR": ("minimax-q,random", "99.3 (6500)", "35.0 (4300)"),
    "MM": ("minimax-q", "99.3 (7200)", "37.5 (4400)"),
    "QR": ("q,random", "99.4 (11300)", "0.0 (5500)"),
    "QQ": ("q", "99.5 (8600)", "0.0 (1200)"),
}
_RANDOM_PLAY = "algo.epsilon_end=1 algo.lr_schedule=visits"
_GRIDS = (
    ("grid-game-1", "nash-q", "algo.selection=first", 100),
    ("grid-game-1", "q", "", 20),
    ("grid-game-2", "nash-q", "algo.selection=first", 68),
    ("grid-game-2", "nash-q", "algo.selection=second", 90),
    ("grid-game-2", "nash-q", "algo.selection=best", None),
    ("grid-game-2", "q", "", None),
)


def optimal_share(game, algo, keys, steps, seeds):
    with trained(game, algo, keys, steps=steps, seeds=seeds) as run:
        written, plays = plays_of(run)
    return np.mean(values_of(written, plays)[:, 0] > written.payoffs.max() - 1e-6)


def team_games():
    rows = []
    for label, (algo, keys, steps, theirs) in _TEAM_LEARNERS.items():
        shares = [
            optimal_share(game, algo, f"{own} {keys}", steps, 1000)
            for game, own in _TEAM_GAMES.values()
        ]
        cells = [
            f"{100 * share:.0f}" + (f" ({theirs[n]})" if theirs else "")
            for n, share in enumerate(shares)
        ]
        rows.append([label, *cells])
    return Table(["Optimal, % of 1,000 seeds (reference)", *_TEAM_GAMES], rows)


def _won(recipe, make):
    """As Littman scores it: the share of the games won among those that 100,000 steps complete."""
    totals = play_episodes(recipe, make, Episodes(0, "test", 0, 40_000))
    wins, losses = (np.sum(totals.outcome == each) for each in (1, 2))
    return wins / (wins + losses), (wins + losses) * 1e5 / totals.steps.sum()


def _against(own, other, env):
    return Lineup([own(env), other], [[0, 1]])


def soccer(seeds=5):
    rows, keys = [], dict(pair.removeprefix("algo.").split("=") for pair in _LITTMAN.split())
    for label, (algo, *theirs) in _SOCCER.items():
        with trained("soccer", algo, _LITTMAN, steps=1e6, seeds=seeds) as run:
            tested, (game, plays) = (
                resolve_team(run, Setup(settings={"env.draws": 0.1})),
                plays_of(run),
            )
            plan = plan_run(RunFolder.open(run.path).manifest.env, "q", keys, None, 0, 1)
        results = []
        for seed, own in tested.policies.items():
            alone = plan.model_copy(
                update={"learners": {"B": plan.learners["B"]}, "seeds": (100 + seed,)}
            )
            (challenger,) = train_unsaved(alone, 1_000_000, own)
            others = RandomPolicy(plan.spec), alone.policy(challenger.weights)
            results.append([_won(tested.env, partial(_against, own, other)) for other in others])
        ours = [f"{100 * won:.1f} ({games:.0f})" for won, games in np.mean(results, axis=0)]
        guaranteed = f"{guaranteed_values(game, plays)[:, 0].mean():.3f}"
        rows.append([label, ours[0], theirs[0], ours[1], theirs[1], guaranteed])
    titles = [
        "Soccer: % won (games)",
        "Against random",
        "Littman",
        "Against its challenger",
        "Littman",
    ]
    return Table([*titles, "Guaranteed value"], rows)


def grid_games(seeds=100):
    rows = []
    for name, algo, keys, theirs in _GRIDS:
        with trained(name, algo, f"{_RANDOM_PLAY} {keys}", steps=40_000, seeds=seeds) as run:
            game, plays = plays_of(run)
            episodes = run.curve()["episodes"].sum() / seeds
        gains = best_response_values(game, plays) - values_of(game, plays)
        share = f"{100 * np.mean(gains.max(axis=1) < 0.5):.0f}"
        rows.append([f"{name}, {algo} {keys[5:]}", f"{episodes:,.0f}", share, str(theirs or "–")])
    return Table(["Grid games", "Episodes", "At an equilibrium, %", "Hu and Wellman"], rows)


def greenwald_soccer(seeds=5):
    rows, keys = [], "env.pitch=greenwald algo.epsilon_end=1"
    for algo, own in (
        ("correlated-q", ""),
        ("friend-or-foe-q", "none"),
        ("friend-or-foe-q", "all"),
        ("q", ""),
    ):
        with trained(
            "soccer", algo, f"{keys} {own and 'algo.friends='}{own}", steps=1e6, seeds=seeds
        ) as run:
            game, plays = plays_of(run)
            saved = RunFolder.open(run.path).checkpoints(run.seeds).values()
        weights = [each.weights["0"] for each in saved]
        learned = np.mean(
            [each.get("worth", each["policy"].max(axis=1, keepdims=True))[0, 0] for each in weights]
        )
        label = {"none": "Foe-Q", "all": "Friend-Q"}.get(own, algo)
        rows.append([label, f"{learned:.1f}", f"{guaranteed_values(game, plays)[:, 0].mean():.1f}"])
    return Table(["Small soccer (exact: −26.9)", "A's learned value", "A's guaranteed value"], rows)


def matching_pennies():
    rows, starts = [], "algo.player_0.strategy=0.8,0.2 algo.player_1.strategy="
    for algo, second, theirs in (
        ("iga", "0.5,0.5", "0.352"),
        ("wolf-iga", "0.5,0.5", "under 1e-9"),
        ("giga", "0.5,0.5", "0.38"),
        ("giga-wolf", "0.5,0.5", "under 1e-4"),
        ("phc", "0.2,0.8", "reaches 0.5"),
        ("wolf-phc", "0.2,0.8", "under 0.03"),
    ):
        with trained("matching-pennies", algo, starts + second, seeds=10) as run:
            plays, curve = plays_of(run)[1][:, 0], run.curve()
        offsets = plays @ [[1, 1], [1, 0], [0, 1], [0, 0]] - 0.5
        figure, measure = np.hypot(*offsets.T).mean(), "at the end"
        if "phc" in algo:
            late = curve.filter(curve["steps"] > 300_000).select("^strategy/.*/heads$").to_numpy()
            # The curve holds what was played, of which 5% was exploration.
            figure = np.median(np.abs(late - 0.5).reshape(10, -1).max(axis=1)) / 0.95
            measure = "largest in rounds 300k to 400k"
        rows.append([algo, measure, f"{figure:.3g}", theirs])
    return Table(["Matching pennies", "Distance from (½, ½)", "Ours", "Reference"], rows)


def run():
    for table in (team_games, soccer, grid_games, greenwald_soccer, matching_pennies):
        yield table()
