"""Is seeing teammates useful? The return lost when an agent sees those of another episode."""

from collections.abc import Sequence

from teamlens.analysis.arena import Arena
from teamlens.analysis.donors import Donors, Misled, teammate_rows
from teamlens.analysis.findings import (
    Evidence,
    Finding,
    Part,
    Verdict,
    listed,
    not_measurable,
    t_part,
    with_extras,
)
from teamlens.analysis.plausibility import (
    Glimpses,
    unfamiliar_caveat,
    unfamiliar_share,
)
from teamlens.core.env import Env
from teamlens.runs.playing import side_by_side
from teamlens.runs.wording import number

_NAME_THE_ROWS = "Name the agents of those rows in the observation's layout (spec.layout)."


def cost_in_passes(arena: Arena) -> int:
    return 2 * len(_watchers(arena))


def measure_reliance(arena: Arena) -> Evidence | Finding:
    if not (watchers := _watchers(arena)):
        return not_measurable(
            "The environment does not say which parts of an observation describe teammates.",
            None if arena.spec.is_bound else _NAME_THE_ROWS,
        )
    margin = arena.margin
    parts = side_by_side(arena.recipe, lambda agent: _mislead(arena, agent, margin), watchers)
    caveats = ["Only the rows of teammates are swapped; their traces in the world stay real."]
    return Evidence(
        parts=parts,
        unit="return",
        samples=len(arena.episodes),
        describe=lambda verdict, ranked: _describe(arena, verdict, ranked),
        caveats=caveats + unfamiliar_caveat(parts, "teammates swapped"),
    )


def _watchers(arena: Arena) -> list[int]:
    return [agent for agent in arena.team if teammate_rows(arena.spec, agent)]


def _mislead(arena: Arena, agent: int, margin: float) -> Part:
    returns, intact = arena.intact
    donors, glimpses = Donors(arena, agent), Glimpses(arena.spec, [agent], len(arena.episodes))

    def misled(env: Env) -> Misled:
        # A policy whose memory we cannot copy must not be asked twice.
        honest = None if arena.recipe.blueprint.one_at_a_time else arena.policy(env)
        return Misled(glimpses.of(arena.policy)(env), honest, donors)

    lost = (returns - arena.returns(misled)).round(10)
    name, error = arena.spec.agents[agent].name, donors.standard_error(lost)
    comparisons = donors.comparisons.sum()
    return with_extras(
        t_part(name, float(lost.mean()), error, len(lost) - 1, margin, one_sided=True),
        policy_shift=float(donors.policy_shift.sum() / comparisons) if comparisons else None,
        splices=int(donors.splices.sum()),
        unfamiliar=unfamiliar_share(intact, glimpses),
    )


def _describe(arena: Arena, verdict: Verdict, ranked: Sequence[Part]) -> str:
    if verdict == "negligible":
        return "No agent needs to see its teammates: shown the wrong ones, the team scores as well."
    if verdict != "detected":
        least = number(max(part.smallest_detectable for part in ranked))
        return (
            f"No reliance on seeing teammates was detected; {least} per episode would have shown."
        )
    names = [part.name for part in ranked if part.verdict == "detected"]
    return (
        f"{listed(names)} {'relies' if len(names) == 1 else 'rely'} on seeing teammates: showing "
        f"{ranked[0].name} the wrong ones costs {arena.amount(ranked[0].effect)}."
    )
