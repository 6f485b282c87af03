"""The questions that a log alone can answer."""

from teamlens.analysis.descriptions import describe_play
from teamlens.analysis.diagnosis import QUESTIONS, Diagnosis, across_seeds
from teamlens.analysis.findings import Evidence, Finding, judge, not_measurable
from teamlens.analysis.logs.reader import Log
from teamlens.analysis.play import Play
from teamlens.analysis.questions.association import association_sentence, measure_association
from teamlens.analysis.questions.influence import measure_influence
from teamlens.analysis.questions.roles import measure_roles
from teamlens.core.machine import single_threaded_blas

_MOST_SEEDS = 10
_WITH_POLICY = "Diagnose the policy itself, with its environment."
_BEYOND_A_LOG = {
    "contribution": not_measurable(
        "A log shows who scored, not what would happen without them.", _WITH_POLICY
    ),
    "reliance": not_measurable("A log cannot show an agent other teammates.", _WITH_POLICY),
    "convention": not_measurable(
        "A log cannot mix agents from several seeds.", "Diagnose a run of five or more seeds."
    ),
    "exploitability": not_measurable(
        "A log cannot train a challenger.", "Diagnose a run with --exploit."
    ),
}


@single_threaded_blas()
def diagnose_log(log: Log) -> Diagnosis:
    play, notes = log.play, list(log.notes)
    seeds = dict(list(log.seeds.items())[:_MOST_SEEDS])
    if len(seeds) < len(log.seeds):
        notes.append(
            f"The questions were put to the first {_MOST_SEEDS} of {len(log.seeds)} seeds."
        )
    plays = ((seed, play.select_episodes(episodes)) for seed, episodes in seeds.items())
    by_seed = {seed: _ask(each) for seed, each in (plays if seeds else [("", play)])}
    findings = {
        name: across_seeds({seed: each[name] for seed, each in by_seed.items()})
        for name in QUESTIONS
    }
    returns = None if play.reward is None else play.totals(play.reward).sum(axis=0)
    seed_means = (
        [] if returns is None else [float(returns[each].mean()) for each in log.seeds.values()]
    )
    return Diagnosis(
        subject=str(log.path),
        team=log.team,
        episodes=play.episodes,
        is_log=True,
        goals=None,
        descriptions=describe_play(play, None, seed_means),
        notes=tuple(notes),
        **findings,
    )


def _ask(play: Play) -> dict[str, Finding]:
    influence = measure_influence(play)
    if isinstance(influence, Finding) and (association := measure_association(play)):
        caveats = (association_sentence(association),)
        influence = influence.model_copy(
            update={"caveats": caveats, "details": {"association": association}}
        )
    answers: dict[str, Evidence | Finding] = {"roles": measure_roles(play), "influence": influence}
    return judge(answers | _BEYOND_A_LOG)
