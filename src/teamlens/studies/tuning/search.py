"""The search itself. Optuna chooses and prunes in this process, and workers train."""

import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from teamlens.core.errors import import_extra
from teamlens.runs.manifest import Manifest
from teamlens.runs.progress import Listener, Progress
from teamlens.runs.workers import Tell, Workers, describe
from teamlens.studies.scoring import meets_baselines
from teamlens.studies.tuning.journal import JOURNAL, open_journal
from teamlens.studies.tuning.problem import SEARCH_EPISODES, Problem
from teamlens.studies.tuning.results import Trial
from teamlens.studies.tuning.space import is_ladder

_STAGES, _FIRST_PRUNED_STAGE, _COOLED_SHARE = 10, 3, 0.7
_RANDOM_TRIALS, _TRIALS_BEFORE_PRUNING = 6, 3


def import_optuna() -> Any:
    import_extra("tomli_w", "tune", "`tune`")
    return import_extra("optuna", "tune", "`tune`")


class Search:
    def __init__(self, problem: Problem, folder: Path) -> None:
        self._problem, optuna = problem, import_optuna()
        self._states = optuna.trial.TrialState
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._study = optuna.create_study(
            storage=open_journal(optuna, folder / JOURNAL),
            study_name="teamlens",
            direction="maximize",
            load_if_exists=True,
            pruner=optuna.pruners.MedianPruner(_TRIALS_BEFORE_PRUNING, _FIRST_PRUNED_STAGE),
        )
        with warnings.catch_warnings(action="ignore"):
            self._study.sampler = optuna.samplers.TPESampler(
                n_startup_trials=_RANDOM_TRIALS,
                multivariate=True,
                constant_liar=True,
                seed=(problem.start.seeds[0] + len(self._study.trials)) % 2**32,
            )
        kinds = optuna.distributions
        self._places = {
            name: kinds.IntDistribution(0, len(values) - 1)
            if is_ladder(values)
            else kinds.CategoricalDistribution(range(len(values)))
            for name, values in problem.space.items()
        }
        if not self._study.trials:
            start = problem.first_point
            self._study.enqueue_trial({k: own.index(start[k]) for k, own in problem.space.items()})
        for stopped in self._study.get_trials(states=[self._states.RUNNING]):
            self._study.enqueue_trial(stopped.system_attrs.get("fixed_params") or stopped.params)
            self._study.tell(stopped.number, state=self._states.FAIL)

    @property
    def trials(self) -> list[Trial]:
        """Those that have ended. The start is the first."""
        ended = self._study.get_trials(False, [self._states.COMPLETE, self._states.PRUNED])
        trials = sorted(map(self._summary, ended), key=lambda each: each.number)
        return sorted(trials, key=lambda each: each.settings != self._problem.first_point)

    def try_one(self, workers: Workers, listener: Listener, ended: Callable[[Trial], None]) -> None:
        with workers.lock:
            trial = self._study.ask(self._places)
        first, count = self._problem.start.seeds[0], len(self._problem.start.seeds)
        seeds = range(first + trial.number * count, first + (trial.number + 1) * count)
        scores, failure = None, None
        try:
            point = self._point(trial.params)
            attempt = self._problem.attempt(f"trial {trial.number}", point, seeds, SEARCH_EPISODES)
            scores = workers.call(attempt, self._watch(trial, attempt.manifest, listener))
        except Exception as error:
            failure = describe(error)
        with workers.lock:
            if scores is None and workers.is_stopping:
                return
            if failure:
                trial.set_user_attr("failure", failure)
            # The sampler ignores failed trials, but learns to avoid pruned ones.
            state = self._states.PRUNED if scores is None else self._states.COMPLETE
            told = self._study.tell(trial, None if scores is None else scores.mean(), state)
            ended(self._summary(told))

    def _watch(self, trial: Any, plan: Manifest, listener: Listener) -> Tell:
        problem, reported = self._problem, 0
        settings = plan.learners[problem.side].settings
        # Returns in training say little while a learner explores, or plays against itself.
        explores = settings.get("exploration", 0)
        explores = _COOLED_SHARE if settings.get("explore") == "boltzmann" else explores
        telling_from = 1 if meets_baselines(plan.spec) else explores

        def hear(news: Progress) -> bool:
            nonlocal reported
            listener(news)
            stage, is_first = int(news.share * _STAGES), news.seed == plan.seeds[0]
            if not (
                is_first and news.returns and reported < stage and telling_from <= news.share < 1
            ):
                return False
            trial.report(news.returns[problem.team], reported := stage)
            return bool(trial.should_prune())

        return hear

    def _point(self, places: Mapping[str, int]) -> dict[str, Any]:
        return {name: values[places[name]] for name, values in self._problem.space.items()}

    def _summary(self, trial: Any) -> Trial:
        failure, is_complete = trial.user_attrs.get("failure"), trial.state == self._states.COMPLETE
        return Trial(
            number=trial.number,
            settings=self._point(trial.params),
            state="complete" if is_complete else "failed" if failure else "pruned",
            score=trial.value if is_complete else None,
            failure=failure,
        )
