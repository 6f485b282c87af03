import numpy as np
from scipy.stats import chi2_contingency, chisquare

from teamlens.core.batch import empty_batch, empty_decision
from teamlens.core.kernels import kernel
from teamlens.core.policy import Controller, Lineup, Policy, RandomPolicy, draw_action
from teamlens.core.spec import Spec
from teamlens.core.streams import branch
from tests.toys import agent

SPEC = Spec(
    agents=[agent("a", choices=(4,)), agent("b", choices=(3,))], time_limit=1, outcomes=["end"]
)


@kernel
def branched(key, number):
    return branch(key, number)


@kernel
def draw_all(batch, edges, decision):
    for lane in range(len(batch.key)):
        draw_action(batch, lane, 0, edges, decision)


def acting_batch(lanes):
    batch = empty_batch(SPEC, lanes)
    batch.key[:] = batch.episode[:] = np.arange(lanes)
    batch.acting[:] = True
    return batch


def test_a_stream_is_splitmix64():
    # The generator's published first outputs for the seed 0.
    expected = [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4, 0x06C45D188009454F]
    assert [branched(np.uint64(0), number) for number in range(3)] == expected


def test_actions_follow_their_probabilities():
    batch, decision = acting_batch(50_000), empty_decision(SPEC, 50_000)
    decision.probabilities[:, 0] = [0, 0.7, 0.3, 0]
    draw_all(batch, np.array(SPEC.head_edges), decision)
    counts = np.bincount(decision.actions[:, 0, 0], minlength=4)
    assert counts[0] == counts[3] == 0
    assert chisquare(counts[1:3], [35_000, 15_000]).pvalue > 0.01


def test_agents_and_steps_draw_independently_among_legal_actions():
    batch = acting_batch(30_000)
    controller = Controller(RandomPolicy(SPEC), SPEC, 30_000)
    first, other = controller.decide(batch).actions[..., 0].T.copy()
    batch.tick[:] = 1
    later = controller.decide(batch).actions[:, 0, 0]
    assert set(other) == {0, 1, 2}
    for second in (other, later):
        table = np.histogram2d(first, second, bins=(4, second.max() + 1))[0]
        assert chi2_contingency(table).pvalue > 0.01


class Always(Policy):
    def __init__(self, action):
        self.action = action

    def act(self, batch, seats, memory, decision):
        decision.actions[seats] = self.action


def test_a_lineup_seats_policies_by_episode():
    lineup = Lineup([Always(1), Always(2)], seatings=[[0, 1], [1, 1]])
    actions = Controller(lineup, SPEC, 3).decide(acting_batch(3)).actions[..., 0]
    assert actions.tolist() == [[1, 2], [2, 2], [1, 2]]
