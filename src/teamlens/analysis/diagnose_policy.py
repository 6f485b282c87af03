"""The questions that take a policy and its environment."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from time import monotonic

from teamlens.analysis.arena import Arena
from teamlens.analysis.descriptions import describe_play
from teamlens.analysis.diagnosis import QUESTIONS, Diagnosis, across_seeds
from teamlens.analysis.findings import LEAST_EPISODES, Evidence, Finding, judge, not_measurable
from teamlens.analysis.play import Play
from teamlens.analysis.questions import contribution, convention, reliance
from teamlens.analysis.questions.exploitability import Search, measure_exploitability
from teamlens.analysis.questions.influence import has_surprises, measure_influence
from teamlens.analysis.questions.probes import probe_influence
from teamlens.analysis.questions.roles import measure_roles
from teamlens.analysis.schedule import Schedule, plan_tests, skipped_finding
from teamlens.core.env import Episodes
from teamlens.runs.entrants import Entrant
from teamlens.runs.pace import Allowance, affordable_episodes

Answers = dict[str, Evidence | Finding]

_RECORDING_SHARE = 0.2
"""Of the budget: what recording all seeds' own play may take."""
_MOST_RECORDED_ROWS = 2_000_000


@dataclass(frozen=True)
class Sitting:
    """The first seed's arena with its recorded play, and what that cost."""

    entrant: Entrant
    arena: Arena
    play: Play
    wanted: int
    episode_seconds: float


def open_sitting(entrant: Entrant, team: str | None, episodes: Episodes, seconds: float) -> Sitting:
    """Records as many of `episodes` as fit into `seconds`."""
    spec, policy = entrant.env.spec, next(iter(entrant.policies.values()))
    arena = Arena(entrant.env, entrant.team_named(team), policy, episodes)
    in_memory = max(LEAST_EPISODES, _MOST_RECORDED_ROWS // (spec.time_limit * len(spec.agents)))
    count = affordable_episodes(entrant.env, policy, min(len(episodes), in_memory), seconds)
    arena = arena.first(count)
    play = arena.record(policy)
    began = monotonic()
    timed = arena if count >= LEAST_EPISODES else arena.first(1)
    _ = timed.intact
    return Sitting(entrant, arena, play, len(episodes), (monotonic() - began) / len(timed.episodes))


def recording_seconds(entrant: Entrant, allowance: Allowance) -> float:
    return _RECORDING_SHARE * allowance.left / (len(entrant.policies) + 1)


def diagnose_sitting(
    sitting: Sitting, allowance: Allowance, search: Search | None, command: str
) -> Diagnosis:
    entrant, first = sitting.entrant, sitting.arena
    seeds, recorded = len(entrant.policies), len(first.episodes)
    passes = {
        "reliance": seeds * (2 + reliance.cost_in_passes(first)),
        "contribution": seeds * (2 + contribution.cost_in_passes(first)),
    }
    if crossing := convention.cost_in_passes(seeds):
        passes["convention"] = crossing
    reserved = 3 * seeds * recorded * sitting.episode_seconds
    schedule = plan_tests(
        passes, sitting.episode_seconds, sitting.wanted, allowance.left - reserved
    )
    whole_cost = plan_tests(
        passes | {"recording": 4 * seeds}, sitting.episode_seconds, sitting.wanted, 0
    ).skipped
    skipped: Answers = {
        name: skipped_finding(cost, 1.2 * sum(whole_cost.values()), command)
        for name, cost in schedule.skipped.items()
    }
    if recorded < LEAST_EPISODES:
        too_few = skipped_finding(whole_cost["recording"], 1.2 * sum(whole_cost.values()), command)
        skipped |= {"roles": too_few, "influence": too_few}
    random = first.record(first.random_team)
    if "convention" not in skipped:
        trained = {seed: make for seed, make in entrant.policies.items() if seed is not None}
        margin = first.margin if crossing else 0
        skipped["convention"] = convention.measure_convention(
            first.first(schedule.episodes), trained, margin
        )
    by_seed, means = {}, []
    for seed, policy in entrant.policies.items():
        arena = first if policy is first.policy else replace(first, policy=policy)
        play = sitting.play if arena is first else arena.record(policy)
        by_seed[str(seed)] = judge(
            ask_questions(arena, play, random, schedule, skipped, search, command)
        )
        means.append(float(play.reward.sum()) / play.episodes if play.reward is not None else 0.0)
    findings = {
        name: across_seeds({seed: each[name] for seed, each in by_seed.items()})
        for name in QUESTIONS
    }
    findings["convention"] = max(
        (each["convention"] for each in by_seed.values()), key=lambda f: f.verdict != "detected"
    )
    return Diagnosis(
        subject=entrant.name,
        team=first.team_name,
        episodes=recorded,
        is_log=False,
        descriptions=describe_play(sitting.play, random, means),
        notes=tuple(_notes(sitting, schedule, len(schedule.skipped) < len(passes))),
        **findings,
    )


def ask_questions(
    arena: Arena,
    play: Play,
    random: Play,
    schedule: Schedule,
    settled: Mapping[str, Evidence | Finding],
    search: Search | None,
    command: str,
) -> Answers:
    """Every question that is not already `settled`."""
    played = arena.first(max(2, schedule.episodes))
    questions = {
        "contribution": lambda: contribution.measure_contribution(played),
        "roles": lambda: measure_roles(play, random),
        "influence": lambda: (
            measure_influence(play) if has_surprises(play) else probe_influence(arena, play)
        ),
        "reliance": lambda: reliance.measure_reliance(played),
        "exploitability": lambda: _exploit(arena, search, command),
    }
    return {name: ask() for name, ask in questions.items() if name not in settled} | dict(settled)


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


def _notes(sitting: Sitting, schedule: Schedule, anything_played: bool) -> list[str]:
    notes, teams = [], sitting.arena.spec.teams
    if len(teams) > 1:
        notes.append(
            f"This is about the team {sitting.arena.team_name!r}. --team picks among: {', '.join(teams)}."
        )
    if anything_played and schedule.episodes < sitting.wanted:
        notes.append(
            f"To keep within the budget, tests that replay the game used {schedule.episodes} of "
            f"{sitting.wanted} episodes."
        )
    return notes
