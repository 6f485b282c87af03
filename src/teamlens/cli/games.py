"""Solutions and tournaments in the terminal."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from teamlens.cli.terminal import print_table
from teamlens.runs.wording import estimate_text, number

if TYPE_CHECKING:
    from teamlens.solvers.equilibria import GameSolution
    from teamlens.solvers.value_iteration import Solution
    from teamlens.studies.tournament import Tournament

_MOST_SHOWN = 20


def print_goal_solution(solution: "Solution") -> None:
    print(
        f"Best possible {solution.goal} rate: {solution.best_rate:.2%}, from random starts and "
        f"within {solution.time_limit:,} steps ({solution.states:,} states)."
    )
    sure = (
        "never certain" if solution.forced_in is None else f"certain by round {solution.forced_in}"
    )
    print(f"If the team picks its start, and then its opponent: {solution.goal} is {sure}.")


def print_game_solution(solution: "GameSolution") -> None:
    players, size = solution.players, " × ".join(str(len(own)) for own in solution.actions)
    states = f", with {solution.states:,} states and a discount of {solution.gamma}"
    print(f"A {size} {solution.stakes} game{states if solution.openings else ''}.")
    if solution.value is not None:
        print(f"Its value to {players[0]} is {_figure(solution.value)}.")
    if solution.openings:
        print(f"An equilibrium, which nobody can leave for a gain above {_gap(solution.gaps[0])}:")
        rows = (
            [
                _figures(each.state),
                _figures(each.values),
                *map(_mixture, solution.actions, each.strategies),
            ]
            for each in solution.openings
        )
        print_table(["opening", "values", *players], rows)
        return
    found = len(solution.equilibria)
    more = f" --json lists those past the first {_MOST_SHOWN}." * (found > _MOST_SHOWN)
    print(f"Nash equilibria ({solution.coverage}): {found}.{more}")
    if found:
        every = zip(
            solution.equilibria[:_MOST_SHOWN], solution.payoffs, solution.gaps, strict=False
        )
        rows = (
            [str(n), *map(_mixture, solution.actions, strategies), _figures(payoffs), _gap(gap)]
            for n, (strategies, payoffs, gap) in enumerate(every, 1)
        )
        print_table(["", *players, "payoffs", "gap"], rows)
    if (best := solution.correlated) is None:
        print("The game is too large, or its payoffs too far apart, for a correlated equilibrium.")
        return
    print(
        f"The correlated equilibrium of highest total pays {_figures(best.payoffs)}, with a gap "
        f"of {_gap(best.gap)}:"
    )
    chances = np.reshape(best.chances, [*map(len, solution.actions)])
    rows = (
        [
            *(own[part] for own, part in zip(solution.actions, joint, strict=True)),
            _figure(chances[*joint]),
        ]
        for joint in np.argwhere(chances > 1e-9)
    )
    print_table([*players, "chance"], rows)


def print_tournament(result: "Tournament") -> None:
    print(
        f"Return per episode in training on {result.game}, over all opponents and both seats. "
        f"{result.seeds} seeds × {result.steps:,} steps; ± is the 95% interval."
    )
    rows = (
        [each.learner, *map(estimate_text, (each.score, each.final))] for each in result.standings
    )
    print_table(["learner", "throughout", "last tenth"], rows, numeric=True)
    names, earned = (
        [each.learner for each in result.standings],
        {m.learners: m.returns for m in result.matches},
    )
    print("What the row's learner earns against the column's, over both seats:")
    cells = (
        [a, *(number((earned[a, b][0].mean + earned[b, a][1].mean) / 2) for b in names)]
        for a in names
    )
    print_table(["", *names], cells, numeric=True)


def _mixture(actions: Sequence[str], chances: Sequence[float]) -> str:
    played = {name: chance for name, chance in zip(actions, chances, strict=True) if chance > 1e-9}
    return "\n".join(
        played if len(played) == 1 else (f"{n}: {_figure(p)}" for n, p in played.items())
    )


def _gap(gain: float) -> str:
    return f"{gain:.0e}" if gain else "0"


def _figures(values: Sequence[float]) -> str:
    return ", ".join(map(_figure, values))


def _figure(value: float) -> str:
    return f"{round(value, 9) + 0.0:.{4 if abs(value) < 1000 else 7}g}"
