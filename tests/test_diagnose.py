import time
from itertools import permutations, product

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import jensenshannon

import teamlens
from benchmarks.calibration import lab
from teamlens.analysis.arena import Arena
from teamlens.analysis.donors import Donors
from teamlens.analysis.findings import holm
from teamlens.analysis.tails import redraw_p_value
from teamlens.core.env import Episodes
from teamlens.core.policy import Controller, RandomPolicy
from teamlens.runs.recipes import EnvRecipe
from tests.conftest import QUIET, SMALL
from tests.logs import planted_log
from tests.toys import Gift, Workshop

pytestmark = pytest.mark.usefixtures("toys")
FOLLOWING = {"env.rules": lab.Rules(pays_for=(lab.ITS_CUE, lab.MATES_LAST))}


def by_name(finding):
    return {part.name: part for part in finding.parts}


def work(observations):
    return dict.fromkeys(observations, 1)


def test_shapley_values_match_a_game_solved_by_hand():
    # The tool pays 6 if it is held and either twin uses it. Of the six orders of those three, the
    # holder completes it in four and each twin in one. The loner earns 2 whatever others do.
    parts = by_name(teamlens.diagnose(work, "workshop", settings={"env.steps": 1}).contribution)
    idle = {name: part.extras["no_op"]["effect"] for name, part in parts.items()}
    assert idle == pytest.approx({"holder": 4, "twin_0": 1, "twin_1": 1, "loner": 2, "tourist": 0})
    assert parts["twin_0"].extras["leave_one_out"]["effect"] == 0 < parts["twin_0"].low
    assert [name for name, part in parts.items() if part.extras["free_rider"]] == ["tourist"]


def test_shapley_values_against_random_stand_ins_match_every_ordering_and_sum_to_the_gap():
    def value(playing):
        holder, first, second, loner, _ = (1 if seat in playing else 0.5 for seat in range(5))
        return 6 * holder * (1 - (1 - first) * (1 - second)) + 2 * loner

    orders = list(permutations(range(5)))
    exact = [
        np.mean([value(o[: o.index(a) + 1]) - value(o[: o.index(a)]) for o in orders])
        for a in range(5)
    ]
    finding = teamlens.diagnose(
        work, "workshop", episodes=400, settings={"env.steps": 1}
    ).contribution
    for part, truth in zip(finding.parts, exact, strict=True):
        assert part.effect == pytest.approx(truth, abs=2 * (part.high - part.effect) + 1e-9)
    assert sum(part.effect for part in finding.parts) == pytest.approx(finding.details["gap"])


def test_a_large_team_gets_sampled_orderings(monkeypatch):
    monkeypatch.setattr(Workshop, "agents", (*Workshop.agents, *(Gift.agents)))
    finding = teamlens.diagnose(
        work, "workshop", episodes=300, settings={"env.steps": 1}
    ).contribution
    idle = [part.extras["no_op"]["effect"] for part in finding.parts]
    assert not finding.details["exact"]
    assert idle == pytest.approx([4, 1, 1, 2, 0, 0, 0], abs=0.4) and sum(idle) == pytest.approx(8)


def test_a_deterministic_callable_is_probed_and_its_reliance_found():
    def follow(seen):
        return {"a": int(seen["a"][lab.CUE]), "b": int(seen["b"][lab.MATE_LAST])}

    result = teamlens.diagnose(follow, "lab", episodes=100, settings=FOLLOWING)
    influence, reliance = by_name(result.influence), by_name(result.reliance)
    assert (influence["a → b"].verdict, influence["b → a"].verdict) == ("detected", "inconclusive")
    assert influence["a → b"].extras["lag"] == 1 and result.influence.details["return_lost"] > 0
    assert (reliance["a"].verdict, reliance["a"].effect) == ("negligible", 0)
    assert reliance["b"].effect == pytest.approx(6, abs=0.5)  # half of 12 steps


def test_a_callable_may_give_probabilities_and_keep_state(tmp_path):
    class Counting:
        def reset(self):
            self.step = 0

        def act(self, observations):
            self.step += 1
            return dict.fromkeys(observations, (0.25, 0.75) if self.step == 1 else (1, 0))

    result = teamlens.evaluate(Counting(), "gift", episodes=400, log=tmp_path / "a.csv")
    assert result.agents["a"].mean == pytest.approx(1.5, abs=0.2) and "random" in result.baselines
    assert set(pl.read_csv(tmp_path / "a.csv").filter(step=0)["prob_1"]) == {0.75}
    teamlens.evaluate(work, "gift", episodes=2, log=tmp_path / "b.csv")
    assert "prob_0" not in pl.read_csv(tmp_path / "b.csv").columns
    for policy, message in [
        (lambda seen: {}, "none for a"),
        (lambda seen: dict.fromkeys(seen, (0.9, 0.9)), "sum to 1"),
        (3, "not int"),
    ]:
        with pytest.raises(teamlens.TeamlensError, match=message):
            teamlens.evaluate(policy, "gift")


def test_swapped_teammates_stand_where_the_donors_stood():
    recipe = EnvRecipe.checked("kaz", {"max_cycles": 30})
    arena = Arena(
        recipe, "defenders", lambda env: RandomPolicy(env.spec), Episodes(0, "test", 0, 2)
    )
    donors, real, donor = Donors(arena, 1), recipe.build(2), recipe.build(2)
    real.reset(arena.episodes), donor.reset(arena.episodes.part(2, 2))

    controller = Controller(RandomPolicy(arena.spec), arena.spec, 2)
    for _ in range(25):
        shown = donors.swapped(real.batch).observations[:, 1]
        # The same world with the donor's teammates put into it gives the oracle.
        snapshot = real.snapshot()
        real.worlds.players[:, [0, 2, 3]] = donor.worlds.players[:, [0, 2, 3]]
        expected = real.batch.observations.copy()
        real.observe(real.batch.alive, expected)
        real.restore(snapshot)
        np.testing.assert_allclose(shown[:, :25], expected[:, 1, :25], atol=1e-6)
        np.testing.assert_array_equal(shown[:, 25:], real.batch.observations[:, 1, 25:])
        for env in (real, donor):
            env.step(controller.decide(env.batch))


def test_a_log_answers_roles_and_influence_and_says_what_it_cannot(tmp_path):
    planted_log().write_parquet(tmp_path / "a.parquet")
    result = teamlens.diagnose(tmp_path / "a.parquet")
    found = [part for part in result.influence.parts if part.verdict == "detected"]
    assert [(part.name, part.extras["lag"]) for part in found] == [("ann → bob", 1)]
    assert found[0].low < 0.5 < found[0].high and result.roles.verdict == "detected"
    for name in ("contribution", "reliance", "convention", "exploitability"):
        assert result.findings[name].verdict == "not measurable" and result.findings[name].remedy


@pytest.mark.parametrize("probabilities", ["missing", "certain"])
def test_without_chance_a_log_gives_only_association(tmp_path, probabilities):
    table = planted_log().drop("^prob_.*$")
    if probabilities == "certain":
        table = table.with_columns(
            (pl.col("action") == n).cast(float).alias(f"prob_{n}") for n in range(3)
        )
    table.write_parquet(tmp_path / "a.parquet")
    influence = teamlens.diagnose(tmp_path / "a.parquet").influence
    (pair,) = influence.details["association"]["strongest"]
    assert (influence.verdict, pair["sender"], pair["receiver"]) == ("not measurable", "ann", "bob")


def test_turn_taking_agents_influence_the_next_turn(tmp_path):
    table = planted_log(agents=("ann", "bob")).with_columns(
        step=2 * pl.col("step") - (pl.col("agent") == "bob")
    )
    table.write_parquet(tmp_path / "a.parquet")
    parts = by_name(teamlens.diagnose(tmp_path / "a.parquet").influence)
    assert (parts["ann → bob"].verdict, parts["bob → ann"].verdict) == ("detected", "inconclusive")


def test_the_descriptive_measures_match_their_definitions(tmp_path):
    table = planted_log(agents=("ann", "bob"))
    table.write_parquet(tmp_path / "a.parquet")
    described = {
        name: each.value
        for name, each in teamlens.diagnose(tmp_path / "a.parquet").descriptions.items()
    }
    ann, bob = table.partition_by("agent")
    assert described["contribution_share"]["ann"] == pytest.approx(
        ann["reward"].sum() / table["reward"].sum()
    )
    assert described["action_diversity"] == pytest.approx(
        0.5 + (ann["action"] != bob["action"]).mean() / 2
    )
    assert described["reward_synchronisation"] == pytest.approx(
        np.corrcoef(ann["reward"], bob["reward"])[0, 1]
    )
    profiles = (np.bincount(each["action"]) for each in (ann, bob))
    assert described["role_specialisation"] == pytest.approx(jensenshannon(*profiles, base=2) ** 2)
    table.with_columns(pl.col("reward").first().over("episode", "step")).write_parquet(
        tmp_path / "a.parquet"
    )
    shared = teamlens.diagnose(tmp_path / "a.parquet").descriptions["reward_synchronisation"]
    assert shared.value is None and "shared" in shared.note


def test_a_random_kaz_team_looks_diverse_and_archer_led_and_shows_no_coordination():
    result = teamlens.diagnose("random", "kaz")
    shares = result.descriptions["contribution_share"].value
    assert result.descriptions["action_diversity"].value == pytest.approx(0.78, abs=0.005)
    assert shares["archer_0"] + shares["archer_1"] == pytest.approx(0.9, abs=0.05)
    assert "detected" not in [finding.verdict for finding in result.findings.values()]


def test_standing_still_at_different_posts_is_no_role():
    def wait(observations):
        return dict.fromkeys(observations, 5)

    roles = teamlens.diagnose(wait, "kaz", episodes=20, settings={"env.max_cycles": 5}).roles
    assert "regions" in str(roles.parts) and roles.verdict != "detected"


def test_the_archers_carry_a_trained_kaz_team(trained):
    parts = by_name(trained.diagnosis.contribution)
    assert [name for name, part in parts.items() if part.verdict == "detected"] == [
        "archer_0",
        "archer_1",
    ]
    assert all(0 < part.extras["policy_shift"] < 1 for part in trained.diagnosis.reliance.parts)
    assert "--seeds 5" in trained.diagnosis.convention.remedy


def test_seeds_that_learned_different_codes_share_a_convention(tmp_path):
    settings = SMALL | {"algo.sharing": "agent", "algo.lr": 0.002, "algo.gamma": 0}
    run = teamlens.train(
        "handshake", steps=20_000, seeds=6, settings=settings, out=tmp_path, **QUIET
    )
    result = teamlens.diagnose(run, episodes=40)
    matrix = np.array(result.convention.details["matrix"])
    assert (
        result.convention.verdict == "detected"
        and matrix.diagonal().min() > 3.5 > 0.5 > matrix.min()
    )
    assert len(result.contribution.seeds) == 6


def test_exploitability_runs_on_request_against_each_side(tmp_path):
    run = teamlens.train(
        "rivals",
        steps=1,
        settings=SMALL | {"algo.lr": 0.01, "algo.gamma": 0},
        out=tmp_path,
        **QUIET,
    )
    assert "--exploit" in teamlens.diagnose(run, episodes=20).exploitability.remedy
    finding = teamlens.diagnose(run, episodes=50, exploit=True, exploit_steps=20_000).exploitability
    # Each side scores 3 a step at best, for 4 steps.
    room = {
        team: 12 - score.mean for team, score in teamlens.evaluate(run, episodes=50).teams.items()
    }
    assert finding.verdict == "detected"
    assert finding.parts[0].extras["gains"] == pytest.approx(room, abs=0.2)


def test_a_slow_environment_keeps_within_the_budget_and_prices_what_it_skips(monkeypatch):
    clock, play = [0.0], Workshop.play

    def slowly(env, actions):
        clock[0] += 0.02 * (env.batch.episode >= 0).sum()
        play(env, actions)

    monkeypatch.setattr(Workshop, "play", slowly)
    monkeypatch.setenv("TEAMLENS_CORES", "1")
    for module in ("runs.allowance", "analysis.sitting"):
        monkeypatch.setattr(
            f"teamlens.{module}.monotonic", lambda: clock[0] + time.monotonic() / 1e6
        )
    result = teamlens.diagnose("random", "workshop", budget=60)
    assert clock[0] <= 60 and result.roles.verdict != "not measurable"
    assert "it would take about" in result.contribution.sentence
    *command, budget = result.contribution.remedy.split("`")[1].split()
    assert command == ["teamlens", "diagnose", "random", "--env", "workshop", "--budget"]
    assert teamlens.diagnose("random", "workshop", budget=float(budget)).contribution.samples == 200
    clock[0] = 0
    evaluation = teamlens.evaluate("random", "workshop", budget=5)
    assert clock[0] <= 5 and evaluation.cut_short and evaluation.episodes >= 20


def test_holm_matches_a_worked_example():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])


@pytest.mark.parametrize("share", [0.3, 0.5, 0.7])
def test_redraw_p_values_are_close_to_the_exact_ones(share):
    generator = np.random.default_rng(0)
    chances, weights = generator.uniform(0.03, 0.3, 16), generator.uniform(0.2, 1, 16)
    draws = np.array(list(product((0, 1), repeat=16)))
    observed = share * (1 - chances) @ weights
    exact = np.where(draws, chances, 1 - chances).prod(axis=1) @ (
        (draws - chances) @ weights >= observed
    )
    assert redraw_p_value(chances, weights, observed) == pytest.approx(2 * exact, rel=0.2)


def test_agents_on_different_shifts_get_no_role_from_the_shift(tmp_path):
    night = pl.col("episode") % 2
    table = planted_log(agents=("a", "b")).select(
        "episode",
        "step",
        agent=pl.col("agent") + night.cast(str),
        action=pl.col("step") % 2 + night,
    )
    table.write_parquet(tmp_path / "a.parquet")
    roles = teamlens.diagnose(tmp_path / "a.parquet").roles
    assert roles.verdict != "detected" and roles.low < 1e-9 and roles.effect < 0.01


def test_roles_are_found_although_some_agents_never_meet(tmp_path):
    table = planted_log(agents=("ann", "bob", "cy", "di"))
    away = ((pl.col("agent") == "bob") & (pl.col("step") > 5)) | (
        (pl.col("agent") == "di") & (pl.col("step") < 9)
    )
    table.filter(~away).write_parquet(tmp_path / "a.parquet")
    assert teamlens.diagnose(tmp_path / "a.parquet").roles.verdict == "detected"
