"""Turns what goes wrong inside an environment into one message that says where."""

import traceback
from pathlib import Path

from teamlens.core.errors import TeamlensError

_OWN_FOLDER = str(Path(__file__).parents[2])


class EnvFaultError(TeamlensError):
    """The message is complete: it says where."""


def fault(error: BaseException, where: str) -> EnvFaultError:
    if isinstance(error, EnvFaultError):
        return error
    if isinstance(error, TeamlensError):
        return EnvFaultError(f"The environment failed {where}: {str(error).rstrip('.')}.")
    trace = traceback.TracebackException.from_exception(error)
    theirs = [frame for frame in trace.stack if not frame.filename.startswith(_OWN_FOLDER)]
    trace.stack[:] = theirs or trace.stack
    return EnvFaultError(f"The environment failed {where}:\n\n{''.join(trace.format())}")


def moment(step: int, agents: list[str], episode: int | None = None) -> str:
    who = ", ".join(agents[:4]) + f" and {len(agents) - 4} more" * (len(agents) > 4)
    which = "of a trial episode" if episode is None else f"of episode {episode}"
    return f"at step {step} {which}" + f", with {who} to act" * bool(agents)
