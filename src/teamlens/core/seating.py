"""Which seat an agent's name stands for."""

import re
from collections.abc import Hashable

from teamlens.core.errors import TeamlensError, unknown
from teamlens.core.spec import Spec


def role_of(name: Hashable) -> str:
    """`archer_0` and `archer-12` are archers."""
    return re.sub(r"([\W_]*\d+)+$", "", str(name)) or "agent"


class Seating:
    """Where seats are open, a newcomer takes the seat of its role that has been free longest."""

    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self.clear()

    def clear(self) -> None:
        spec = self._spec
        self._free = list(range(len(spec.agents))) if spec.open_seats else []
        self.seats = {} if spec.open_seats else {name: n for n, name in enumerate(spec.names)}

    def seat_of(self, agent: Hashable) -> int:
        name = str(agent)
        if name not in self.seats:
            if not self._spec.open_seats:
                raise unknown("agent", name, self.seats)
            self.seats[name] = self._take(name)
        return self.seats[name]

    def vacate(self, agent: Hashable) -> None:
        if self._spec.open_seats:
            self._free.append(self.seats.pop(str(agent)))

    def _take(self, name: str) -> int:
        agents, role = self._spec.agents, role_of(name)
        is_known = any(role_of(agent.name) == role for agent in agents)
        for seat in self._free:
            if not is_known or role_of(agents[seat].name) == role:
                self._free.remove(seat)
                return seat
        raise TeamlensError(
            f"There is no seat left for {name}: more agents are in play than a short trial "
            "showed. Set spec.seats to the most of one role that can be in play at once."
        )
