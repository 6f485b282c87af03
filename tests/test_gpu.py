"""What `algo.device=gpu` does differently, with a CPU standing in for the card."""

import threading

import numpy as np
import pytest

import teamlens
from teamlens.core.threads import LaneThreads
from teamlens.learners.deep import devices, learner, trainer
from teamlens.learners.deep.mirror import Mirror
from tests.conftest import QUIET, weights_of


@pytest.fixture
def threads_used(monkeypatch):
    """Stands in for a GPU beside three cores, and shares out even the smallest batch."""
    for module in (learner, trainer):
        monkeypatch.setattr(module, "device_for", lambda *_: devices.cpu_device(devices.ACTING))
    monkeypatch.setenv("TEAMLENS_CORES", "3")
    used, share = set(), LaneThreads.share

    def share_all(self, work, *by_lane, least):
        def noted(*part):
            used.add(threading.current_thread())
            work(*part)

        share(self, noted, *by_lane, least=1)

    monkeypatch.setattr(LaneThreads, "share", share_all)
    return used


_COMMON = {"env.max_cycles": 21, "algo.lanes": 7, "algo.horizon": 4, "algo.width": 8}
_COMMON |= {"algo.lr": 1e-3, "algo.sharing": "heads"}
_SMALL = {
    "ppo": {"algo.epochs": 1, "algo.minibatches": 2},
    "dqn": {"algo.replay": 600, "algo.batch_size": 16, "algo.replay_ratio": 1},
}


@pytest.mark.parametrize("obs", ["vector", "pixels"])
@pytest.mark.parametrize("algo", ["ppo", "dqn"])
def test_threads_and_mirrors_change_no_result(threads_used, tmp_path, algo, obs):
    def weights_on(device):
        settings = _COMMON | _SMALL[algo] | {"env.obs": obs, "algo.device": device}
        out = tmp_path / device
        return weights_of(
            teamlens.train("kaz", algo, steps=700, settings=settings, out=out, **QUIET)
        )

    expected = weights_on("cpu")
    assert not any(each.name.startswith("teamlens-lanes") for each in threads_used)
    np.testing.assert_equal(weights_on("gpu"), expected)
    helpers = [each for each in threads_used if each.name.startswith("teamlens-lanes")]
    assert helpers and not any(each.is_alive() for each in helpers)


def test_a_mirror_takes_only_the_blocks_that_it_is_told_of():
    rows = np.zeros(10, np.int32)
    mirror = Mirror(rows, devices.cpu_device(devices.ACTING), block=3)
    rows[:] = range(1, 11)
    mirror.refresh(1, 3)
    mirror.refresh(9, 10)
    assert mirror.arrays.tolist() == [0, 2, 3, 4, 0, 0, 0, 8, 9, 10]


def test_a_buffer_too_large_for_the_device_is_refused_in_plain_words():
    huge = np.broadcast_to(np.float32(0), (2**25, 2**25))
    with pytest.raises(teamlens.TeamlensError, match="more memory than the device has free"):
        Mirror(huge, devices.cpu_device(devices.ACTING), block=1)


def test_a_fault_in_one_part_is_raised_once_all_have_finished():
    def work(part):
        if part[0] == 2:
            raise ValueError("the second part")
        part += 10

    lanes, threads = np.arange(7), LaneThreads(8)
    with pytest.raises(ValueError, match="the second part"):
        threads.share(work, lanes, least=2)
    assert lanes.tolist() == [10, 11, 2, 3, 14, 15, 16]
    threads.close()
