import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from teamlens.core.layout import Layout, Rows
from teamlens.core.spec import Spec
from teamlens.learners.deep.encoder import Encoder
from teamlens.runs.recipes import EnvRecipe
from tests.toys import agent


def spec_with(**fields):
    things = Rows(
        name="things",
        start=2,
        width=5,
        count=3,
        position=(0, 1),
        heading=(2, 3),
        values=(4,),
        present="nonzero",
        **fields,
    )
    layout = Layout(own=Rows(name="own", start=0, width=2, heading=(0, 1)), others=[things])
    return Spec(agents=[agent("a", size=17)], time_limit=1, outcomes=["end"], layout=layout)


def encode(spec, observations, entities=2, seats=True):
    encoder = Encoder(spec, range(len(spec.agents)), entities)
    shape = (1, len(spec.agents))
    features = np.full((*shape, encoder.size), np.nan, np.float32)
    observations = np.array(observations, np.float32).reshape(*shape, -1)
    encoder.encode(observations, np.full(shape, seats), features)
    return features[0]


FACING_UP = [0, -1]
FAR, NEAR, ABSENT = [0, -0.5, 0, -1, 7], [0.05, 0, 1, 0, 8], [0] * 5
AS_SEEN = {"far": [1, 1, 0, 0, 1, 0, 7], "near": [1, 0, 0.1, 0.5, 0, 1, 8]}


@pytest.mark.parametrize(("ranked", "order"), [(False, ("near", "far")), (True, ("far", "near"))])
def test_entities_are_seen_from_the_observer_nearest_first_unless_ranked(ranked, order):
    features = encode(spec_with(ranked=ranked), FACING_UP + FAR + ABSENT + NEAR)[0]
    assert features.tolist() == pytest.approx(FACING_UP + AS_SEEN[order[0]] + AS_SEEN[order[1]])


def test_only_the_nearest_are_kept_and_spare_slots_are_zero():
    spec, seen = spec_with(), FACING_UP + FAR + ABSENT + NEAR
    assert encode(spec, seen, entities=1)[0, 2:].tolist() == pytest.approx(AS_SEEN["near"])
    assert encode(spec, seen, entities=9)[0, 16:].tolist() == [0] * 7
    assert encode(spec, seen, entities=0)[0].tolist() == FACING_UP
    assert not encode(spec, seen, seats=False).any()


@given(st.integers(0, 10**6), st.floats(0, 6.3), st.permutations(range(3)))
def test_turning_the_world_or_shuffling_rows_changes_no_entity_feature(seed, angle, order):
    things = np.random.default_rng(seed).uniform(-1, 1, (3, 5))
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    turned = np.hstack([things[:, :2] @ turn, things[:, 2:4] @ turn, things[:, 4:]])[list(order)]
    before = encode(spec_with(), [1, 0, *things.flat])
    after = encode(spec_with(), [*turn[0], *turned.flat])
    np.testing.assert_allclose(before[:, 2:], after[:, 2:], atol=1e-4)


def test_kaz_features_do_not_give_away_who_is_looking():
    spec = EnvRecipe.checked("kaz", {}).spec
    observations = np.zeros((4, 27, 5))
    for seat in range(4):
        players = [[0.1 * i, 0.1 * i, 0.1, 1, 0] for i in (1, 2, 3)]
        players.insert(seat, [0, 0, 0, 0, -1])
        observations[seat, :5] = [[0, 0.5, 0.5, 0, -1], *players]
    features = encode(spec, observations, entities=4)
    assert features.any() and (features == features[0]).all()


def test_a_layout_that_reaches_past_the_observation_is_refused():
    with pytest.raises(ValueError, match="do not fit"):
        Spec(agents=[agent("a", size=3)], time_limit=1, outcomes=["end"], layout=Layout.flat(4))
