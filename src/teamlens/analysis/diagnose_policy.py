"""The questions that take a policy and its environment."""

from collections.abc import Callable
from dataclasses import replace

from teamlens.analysis.arena import Arena
from teamlens.analysis.descriptions import describe_play
from teamlens.analysis.diagnosis import QUESTIONS, Diagnosis, across_seeds
from teamlens.analysis.findings import (
    Evidence,
    Finding,
    judge,
    not_measurable,
    team_note,
)
from teamlens.analysis.games.goals import measure_goals
from teamlens.analysis.games.wording import exact_exploitability
from teamlens.analysis.play import Play, heads_note
from teamlens.analysis.questions.contribution import measure_contribution
from teamlens.analysis.questions.convention import measure_convention
from teamlens.analysis.questions.exploitability import Search, measure_exploitability
from teamlens.analysis.questions.influence import has_surprises, measure_influence
from teamlens.analysis.questions.probes import probe_influence
from teamlens.analysis.questions.reliance import measure_reliance
from teamlens.analysis.questions.roles import measure_roles
from teamlens.analysis.schedule import schedule_tests
from teamlens.analysis.sitting import Sitting
from teamlens.core.machine import single_threaded_blas
from teamlens.runs.allowance import Allowance

Answers = dict[str, Evidence | Finding]
_TRIALS_SHARE = 0.4


@single_threaded_blas()
def diagnose_sitting(
    sitting: Sitting, allowance: Allowance, search: Search | None, command: str
) -> Diagnosis:
    entrant, first = sitting.entrant, sitting.arena
    goals = measure_goals(sitting.whole, _TRIALS_SHARE * allowance.left)
    schedule = schedule_tests(sitting, allowance.left, command)
    random, settled = first.record(first.random_team), Answers(schedule.skipped)
    if first.spec.time_limit == 1:
        unseen = not_measurable("An episode is one step, so no agent can respond to another.", None)
        settled |= {"influence": unseen, "reliance": unseen}
    if len(first.team) == 1:
        alone = not_measurable("The team has one agent.", None)
        settled |= dict.fromkeys(("roles", "influence", "reliance", "convention"), alone)
    if goals and len(first.spec.teams) > 1 and search is None:
        settled["exploitability"] = exact_exploitability(goals)
    if "convention" not in settled:
        trained = {seed: make for seed, make in entrant.policies.items() if seed is not None}
        settled["convention"] = measure_convention(first, trained, schedule.episodes)
    by_seed, means = {}, []
    for seed, policy in entrant.policies.items():
        arena = first if policy is first.policy else replace(first, policy=policy)
        play = sitting.play if arena is first else arena.record(policy)
        own = {"exploitability": _exploit(arena, search, command)} | settled
        by_seed[str(seed)] = judge(ask_questions(arena, play, random, schedule.episodes, own))
        assert play.reward is not None
        means.append(float(play.reward.sum()) / play.episodes)
    findings = {
        name: across_seeds({seed: each[name] for seed, each in by_seed.items()})
        for name in QUESTIONS
    }
    # Cross-play is one test of all the seeds, so it has no verdict by seed.
    findings["convention"] = next(iter(by_seed.values()))["convention"]
    return Diagnosis(
        subject=entrant.name,
        team=first.team_name,
        episodes=len(first.episodes),
        is_log=False,
        goals=goals,
        descriptions=describe_play(sitting.play, random, means),
        notes=(
            *team_note(first.team_name, first.spec.teams),
            *heads_note(first.spec, first.team),
            *schedule.notes,
            *[f"The tests are of the first {len(by_seed)} seeds."]
            * (len(by_seed) < len(sitting.whole.policies)),
        ),
        **findings,
    )


def ask_questions(
    arena: Arena, play: Play, random: Play | None, episodes: int, settled: Answers
) -> Answers:
    """Adds what is not already `settled`. Tests that replay the game get `episodes`."""
    replayed = arena.first(episodes)
    questions: dict[str, Callable[[], Evidence | Finding]] = {
        "contribution": lambda: measure_contribution(replayed),
        "roles": lambda: measure_roles(play, random),
        "influence": lambda: (
            measure_influence(play) if has_surprises(play) else probe_influence(arena, play)
        ),
        "reliance": lambda: measure_reliance(replayed),
    }
    return {name: ask() for name, ask in questions.items() if name not in settled} | settled


def _exploit(arena: Arena, search: Search | None, command: str) -> Evidence | Finding:
    if len(arena.spec.teams) < 2:
        return not_measurable(
            "There is no opposing team.", "It takes a game in which teams compete."
        )
    if search is None:
        return not_measurable(
            "It costs training, so it runs only on request.", f"Run `{command} --exploit`."
        )
    return measure_exploitability(arena, search)
