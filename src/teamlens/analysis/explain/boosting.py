"""Gradient boosting, scored only on episodes that it never saw."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import log_softmax

from teamlens.core.arrays import Array

FOLDS = 4
_MOST_ROUNDS, _PATIENCE = 300, 10
_PARAMETERS = {
    "learning_rate": 0.15,
    "num_leaves": 6,
    "lambda_l2": 5.0,
    "max_bin": 63,
    "feature_pre_filter": False,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbosity": -1,
}


@dataclass(frozen=True)
class Task:
    target: Array
    classes: int
    """0 for a number."""
    landmark: Array
    group: Array
    """Rows of one group are never on both sides of a split."""

    @property
    def outputs(self) -> int:
        return self.classes if self.classes > 2 else 1

    def losses(self, scores: Array) -> Array:
        """Log loss or squared error, from raw scores by row and output."""
        if not self.classes:
            errors: Array = scores[:, 0] - self.target
            return errors * errors
        logits = np.c_[np.zeros(len(scores)), scores] if self.classes == 2 else scores
        losses: Array = -log_softmax(logits, axis=1)[np.arange(len(scores)), self.target]
        return losses

    def base_scores(self, known: Array) -> Array:
        """For every row, the best guess from the `known` rows at its landmark."""
        scores = np.zeros((len(self.target), self.outputs))
        for landmark in np.unique(self.landmark):
            seen = self.target[known & (self.landmark == landmark)]
            if self.classes:
                logs = np.log(np.bincount(seen, minlength=self.classes) + 0.5)
                guess = logs[1] - logs[0] if self.classes == 2 else logs
            else:
                guess = (seen if len(seen) else self.target[known]).mean()
            scores[self.landmark == landmark] = guess
        return scores


@dataclass(frozen=True)
class HeldOut:
    scores: Array
    """By row and output."""
    attributions: Array
    """TreeSHAP values by row, output and feature. With `base` they add up to `scores`."""
    base: Array
    models: list[Any]
    fold: Array


def cross_fit(task: Task, table: Array, categorical: list[int]) -> HeldOut:
    """With no columns in `table`, this is the base rate."""
    groups = np.unique(task.group, return_inverse=True)[1]
    lot = np.random.default_rng(0).permutation(groups.max() + 1)[groups]
    fold, stops_training = lot % FOLDS, lot // FOLDS % 5 == 0
    shape = (len(table), task.outputs)
    base, attributions, models = np.zeros(shape), np.zeros((*shape, table.shape[1])), []
    for held in range(FOLDS):
        unseen = fold == held
        prior = task.base_scores(~unseen)
        base[unseen] = prior[unseen]
        if table.shape[1] and unseen.any():
            models.append(
                _fit(
                    task,
                    table,
                    categorical,
                    prior,
                    ~unseen & ~stops_training,
                    ~unseen & stops_training,
                )
            )
            shares = models[-1].predict(table[unseen], pred_contrib=True, num_threads=1)
            shares = shares.reshape(unseen.sum(), task.outputs, -1)
            attributions[unseen] = shares[..., :-1]
            base[unseen] += shares[..., -1]
    return HeldOut(base + attributions.sum(axis=2), attributions, base, models, fold)


def _fit(
    task: Task, table: Array, categorical: list[int], prior: Array, learning: Array, judging: Array
) -> Any:
    import lightgbm

    objective = {0: "regression", 2: "binary"}.get(task.classes, "multiclass")
    leaf = int(np.clip(learning.sum() // 6, 2, 15))
    parameters = _PARAMETERS | {"objective": objective, "num_class": task.outputs}
    parameters |= dict.fromkeys(("min_data_in_leaf", "min_data_per_group"), leaf)

    def dataset(rows: Array, reference: Any = None) -> Any:
        start = prior[rows] if task.outputs > 1 else prior[rows, 0]
        return lightgbm.Dataset(
            table[rows],
            task.target[rows],
            reference=reference,
            init_score=start,
            categorical_feature=categorical,
        )

    learned = dataset(learning)
    stop = lightgbm.early_stopping(_PATIENCE, verbose=False)
    return lightgbm.train(
        parameters, learned, _MOST_ROUNDS, [dataset(judging, learned)], callbacks=[stop]
    )
