"""The jobs that tables can take on."""

from collections.abc import Sequence

from teamlens.core.errors import TeamlensError
from teamlens.core.machine import check_memory
from teamlens.core.profile import Profile
from teamlens.core.spec import Spec
from teamlens.learners.tabular.states import has_view, view_of
from teamlens.learners.tabular.store import MOST_DENSE_ROWS

MOST_JOINT_ACTIONS, MOST_JOINT_ENTRIES = 500_000, 250_000_000
_CACHED_BYTES = 8_000_000


def table_misfit(profile: Profile, spec: Spec, agents: Sequence[int]) -> str | None:
    seats = [spec.agents[agent] for agent in agents]
    if blind := next((each for each in seats if not has_view(each)), None):
        return f"needs discrete observations, and those of {blind.name} are not"
    if reason := profile.misfit(spec):
        return reason
    if profile.is_static and any(view_of(each, None).states > 1 for each in seats):
        return "is for games of one state, and this game has more"
    if profile.observes and (len(spec.head_edges) > 2 or spec.is_amount.any()):
        return "needs each action to be a single choice, and here it is not"
    return None


def seeds_that_fit(rows: int, entries: int) -> int:
    """More seeds at once would only push one another's tables out of the processor's cache."""
    return 1 if rows > MOST_DENSE_ROWS else max(1, _CACHED_BYTES // (8 * entries))


def check_joint_entries(entries: int) -> None:
    remedy = "Choose a smaller algo.state or world, or an independent learner such as q."
    if entries > MOST_JOINT_ENTRIES:
        raise TeamlensError(
            f"Tables of joint actions may have {MOST_JOINT_ENTRIES:,} entries, and these would "
            f"have {entries:,}. {remedy}"
        )
    check_memory(8 * entries, "These tables", remedy)


def check_strategy(spec: Spec, agents: Sequence[int], strategy: Sequence[float]) -> None:
    """The sum may be a little off, as that of three times 0.33 is."""
    for agent in agents:
        if len(strategy) != spec.sizes[agent] or abs(sum(strategy) - 1) > 0.02:
            raise TeamlensError(
                f"algo.strategy must be {spec.sizes[agent]} chances that add up to 1, one for "
                f"each action of {spec.names[agent]}."
            )
