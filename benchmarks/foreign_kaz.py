"""Five minutes on PettingZoo's own KAZ, against Stable-Baselines3, RLlib and the bare game."""

import tempfile
import time
from statistics import mean

from benchmarks.peers.pythons import required, run_peer
from benchmarks.pettingzoo_kaz import RandomTeam, original_game, score_in_original
from benchmarks.processes import on_every_core, trained
from benchmarks.results import Result
from teamlens.core.intervals import estimate_mean
from teamlens.core.machine import usable_cores
from teamlens.runs.wording import estimate_text

_SECONDS, _BARE_SECONDS, _EPISODES = 300, 15, 30
_PEERS = {"Stable-Baselines3": "stable-baselines3", "RLlib": "ray"}


def _bare_rate(seed):
    game, team, steps = original_game(), RandomTeam(seed), 0
    actions = [team.act(game.possible_agents) for _ in range(1000)]
    game.reset(seed=seed)
    start = time.perf_counter()
    while time.perf_counter() < start + _BARE_SECONDS:
        if not game.agents:
            game.reset()
        game.step(actions[steps % len(actions)])
        steps += 1
    return steps / (time.perf_counter() - start)


def _bare_rate_on_every_core():
    return sum(on_every_core(_bare_rate, [(seed,) for seed in range(usable_cores())]))


def run():
    python = required("PEER_PYTHON", "a Python that has stable-baselines3, ray[rllib], supersuit")
    with tempfile.TemporaryDirectory() as out:
        before = _bare_rate_on_every_core()
        rate = trained(out, "butterfly/knights_archers_zombies-v11", "--seconds", _SECONDS)
        bare = mean([before, _bare_rate_on_every_core()])
        score = score_in_original(out, _EPISODES)
    yield Result("The bare game, one process per core", f"{bare:,.0f} steps/s")
    peers = {n: run_peer(python, "kaz_ppo.py", p, _SECONDS, _EPISODES) for n, p in _PEERS.items()}
    for name, peer in peers.items():
        returns = estimate_text(estimate_mean(peer["returns"]))
        yield Result(f"{name} {peer['version']}", f"{peer['rate']:,.0f} steps/s; return {returns}")
    fastest = max(peer["rate"] for peer in peers.values())
    best = max(mean(peer["returns"]) for peer in peers.values())
    yield Result(
        "teamlens: speed",
        f"{rate:,.0f} steps/s, {rate / bare:.0%} of bare, {rate / fastest:.1f}× the faster peer",
        "80% of bare, and faster than both",
        rate >= 0.8 * bare and rate > fastest,
    )
    yield Result(
        "teamlens: return",
        f"{estimate_text(score)}, {score.mean / best:.1f}× the better peer",
        "2×",
        score.mean >= 2 * best,
    )
