"""From steps to transitions and advantages, against a plain-Python oracle."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from teamlens.core.batch import empty_batch
from teamlens.core.spec import Spec
from teamlens.core.transitions import (
    NO_DECISION,
    OPEN,
    TERMINATED,
    TRUNCATED,
    carry_over,
    collect_step,
    empty_transitions,
    open_decisions,
)
from teamlens.learners.ppo.advantages import estimate_targets
from tests.toys import agent

SPEC = Spec(agents=[agent("a"), agent("b")], time_limit=9, outcomes=["end"])
AGENTS = np.arange(2)
ENDINGS = {TERMINATED: "terminated", TRUNCATED: "truncated"}

seat_steps = st.tuples(
    st.booleans(), st.integers(-3, 3), st.sampled_from([None] * 3 + [*ENDINGS.values()])
)
scripts = st.lists(st.tuples(seat_steps, seat_steps), min_size=12, max_size=12)


def windows(script, length, team_spirit=0.0):
    """Yield each window, with the step at which each of its decisions was made."""
    batch = empty_batch(SPEC, 1)
    window, steps = empty_transitions(length, 1, 2), np.zeros((length + 1, 1, 2), int)
    for step, seats in enumerate(script):
        slot = 1 + step % length
        batch.acting[0], batch.rewards[0], endings = zip(*seats, strict=True)
        batch.terminated[0] = [ending == "terminated" for ending in endings]
        batch.truncated[0] = [ending == "truncated" for ending in endings]
        steps[slot] = batch.tick[0] = step
        open_decisions(window, slot, batch.acting, batch.tick, AGENTS)
        collect_step(window, batch, AGENTS, AGENTS, team_spirit)
        if slot == length:
            yield window, steps
            following = empty_transitions(length, 1, 2), np.zeros_like(steps)
            carry_over(window, following[0], [(steps, following[1])])
            window, steps = following


def transitions_of(script, length, **options):
    return sorted(
        (
            seat,
            steps[slot, 0, seat],
            window.reward[slot, 0, seat],
            ENDINGS.get(successor) or steps[successor, 0, seat],
        )
        for window, steps in windows(script, length, **options)
        for (slot, seat), successor in np.ndenumerate(window.successor[:, 0])
        if successor not in (NO_DECISION, OPEN)
    )


def oracle(script):
    found = []
    for seat in range(2):
        began = reward = None
        for step, (acts, paid, ending) in enumerate(seats[seat] for seats in script):
            if acts:
                found += [(seat, began, reward, step)] * (began is not None)
                began, reward = step, 0
            if began is not None:
                reward += paid
                if ending:
                    found.append((seat, began, reward, ending))
                    began = None
    return found


@given(scripts, st.sampled_from([1, 2, 3, 4, 6, 12]))
def test_deaths_turns_and_late_joins_give_the_same_transitions_in_any_window(script, length):
    assert transitions_of(script, length) == oracle(script)


def test_a_loser_is_charged_on_its_last_move():
    script = [
        ((True, 0, None), (False, 0, None)),
        ((False, 0, None), (True, 0, None)),
        ((True, 1, "terminated"), (False, -1, "terminated")),
    ]
    expected = [(0, 0, 0, 2), (0, 2, 1, "terminated"), (1, 1, -1, "terminated")]
    assert transitions_of(script, 3) == expected


@pytest.mark.parametrize(("spirit", "expected"), [(0.0, [4, 0]), (0.5, [3, 1]), (1.0, [2, 2])])
def test_team_spirit_mixes_own_reward_with_the_teams_mean(spirit, expected):
    script = [((True, 4, "terminated"), (True, 0, "terminated"))]
    assert [reward for _, _, reward, _ in transitions_of(script, 1, team_spirit=spirit)] == expected


def test_a_time_limit_bootstraps_an_ending_does_not_and_advantages_stop_at_both():
    playing, rich = (True, 1, None), (True, 1000, "terminated")
    script = [(playing, playing), ((True, 1, "truncated"), (True, 1, "terminated")), (rich, rich)]
    window, _ = next(windows(script, 3))
    values = np.full((4, 1, 2), 2, np.float32)
    targets = estimate_targets(window, values, np.full_like(values, 10), gamma=0.9, gae_lambda=0.5)
    assert targets.value[2, 0].tolist() == pytest.approx([10, 1])
    # The error of this step, 1 + 0.9 * 2 - 2, and 0.9 * 0.5 of the next step's advantage.
    assert targets.advantage[1, 0].tolist() == pytest.approx([0.8 + 0.45 * 8, 0.8 + 0.45 * -1])
    assert targets.counts[:, 0, 0].tolist() == [False, True, True, True]
