"""`--ray`. Ray itself runs only in a namespace with nothing but loopback."""

import shutil
import socket
import sys
from pathlib import Path

import pytest

import teamlens
from tests import cluster, markets
from tests.conftest import QUIET, SMALL, weights_of

_EXAMPLE = Path(__file__).parents[1] / "examples" / "own_environment.py"


def same_weights(first, second):
    return all(weights_of(a) == weights_of(b) for a, b in zip(first, second, strict=True))


def everything_on_two_nodes():
    found, is_killed = {}, False
    shutil.copy(_EXAMPLE, "own.py")
    markets.walk(1500).write_csv("prices.csv")
    files = {"settings": {"env.prices": "prices.csv"}, "steps": 4000, "seeds": 2, **QUIET}
    own = {"settings": SMALL, "steps": 512, **QUIET}
    grid = {"grid": {"algo.lr": [1e-3, 3e-3]}, "settings": SMALL, "steps": 150_000, "seeds": 2}
    kill_second = cluster.two_nodes()

    def both_ways(name, *arguments, **options):
        there = teamlens.train(*arguments, **options, out=f"{name}-ray", ray=cluster.ADDRESS)
        here = teamlens.train(*arguments, **options, out=name)
        found[name] = same_weights([there], [here])

    both_ways("files", "market", "q", **files)
    both_ways("rollouts", "own.py:Movers", **own)
    both_ways("own code", "own.py:Movers", seeds=2, **own)
    tuning = teamlens.tune("climbing", "q", trials=3, ray=cluster.ADDRESS, progress=False)
    found["tuning"] = tuning.trials[0].state == "complete" and len(tuning.trials) == 3
    under_way = set()

    def kill_in_mid_run(progress):
        nonlocal is_killed
        (under_way.add if progress.share < 0.7 else under_way.discard)(progress.run.name)
        if len(under_way) == 2 and not is_killed:
            is_killed = True
            kill_second()

    there = teamlens.study(
        "kaz", **grid, out="ray", ray=cluster.ADDRESS, report=False, progress=kill_in_mid_run
    )
    here = teamlens.study("kaz", **grid, out="local", **QUIET)
    found["a node lost"] = is_killed and not there.failures and same_weights(there.runs, here.runs)
    return found


@pytest.mark.skipif(not cluster.can_isolate(), reason="needs a network namespace")
def test_two_nodes_without_a_shared_disk_give_the_local_results_and_survive_a_loss(tmp_path):
    found = cluster.isolated(f"{__name__}:everything_on_two_nodes", tmp_path)
    assert found == dict.fromkeys(("files", "rollouts", "own code", "tuning", "a node lost"), True)


def test_an_unreachable_cluster_is_one_message_and_leaves_no_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("ray.init", None)  # Ray must not start here
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(teamlens.TeamlensError, match=r"Cannot reach a Ray.*Leave out --ray"):
            teamlens.study("climbing", ray=address, out=tmp_path / "study")
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("module", "extra", "call"),
    [
        ("ray", "ray", lambda out: teamlens.train("climbing", ray="unused", out=out)),
        ("optuna", "tune", lambda out: teamlens.tune("climbing", out=out)),
        (
            "tensorboardX",
            "tensorboard",
            lambda o: teamlens.train("climbing", tensorboard=True, out=o),
        ),
    ],
)
def test_a_missing_extra_says_what_to_install(module, extra, call, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(teamlens.TeamlensError, match=rf'pip install "teamlens\[{extra}\]"'):
        call(tmp_path / "out")
    assert not any(tmp_path.iterdir())
