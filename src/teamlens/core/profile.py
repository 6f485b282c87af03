"""Where a learner stands in the taxonomy of Buşoniu, Babuška and De Schutter's survey (2008)."""

from typing import Literal

from teamlens.core.plain import PlainData
from teamlens.core.spec import Spec


class Profile(PlainData):
    task: Literal["cooperative", "competitive", "mixed"] = "mixed"
    """A learner for mixed tasks takes on the other two as well."""
    is_static: bool = False
    """It is only for games of one state."""
    awareness: Literal["independent", "tracking", "aware"] = "independent"
    knows: Literal["", "own payoffs", "the game", "friends", "a graph"] = ""
    observes: tuple[Literal["actions", "rewards", "strategies", "messages"], ...] = ()
    """Of the other agents."""
    is_homogeneous: bool = False
    """Its promise holds only if all agents use it."""
    players: int | None = None
    actions: int | None = None
    """Where it needs exactly so many."""
    ends_on_average: bool = False
    """Its result is how often it played each action, and not its last strategy."""
    paper: str = ""

    def misfit(self, spec: Spec) -> str | None:
        """Why it does not fit this game, in words that follow the learner's name."""
        stakes = spec.stakes or ("common-payoff" if len(spec.teams) == 1 else None)
        sizes = {len(head.choices) for agent in spec.agents for head in agent.heads}
        if self.task == "cooperative" and stakes != "common-payoff":
            here = f"this game is {stakes}" if stakes else "teams compete here"
            return f"is for one team with a common payoff, and {here}"
        if self.task == "competitive" and stakes not in ("zero-sum", None):
            here = (
                f"this game is {stakes}" if spec.stakes else "all are on one team (see spec.teams)"
            )
            return f"is for zero-sum games, and {here}"
        if self.players not in (None, len(spec.agents)):
            return f"is for {self.players} players, and this game has {len(spec.agents)}"
        if self.actions and sizes != {self.actions}:
            other = max(sizes - {self.actions})
            return f"is for {self.actions} actions a player, and this game has {other}"
        if self.knows in ("own payoffs", "the game") and not spec.payoffs:
            return "must know the payoffs of a matrix game, and this is not one"
        if self.observes and spec.takes_turns:
            return "needs simultaneous moves, and these agents take turns"
        return None
