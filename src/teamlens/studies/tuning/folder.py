"""A search on disk: what it is about, its journal, and the settings that won."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from teamlens.core.errors import TeamlensError
from teamlens.core.files import write_file
from teamlens.runs.folder import TUNING, check_vacant
from teamlens.runs.manifest import FORMAT
from teamlens.runs.records import read_record, write_record
from teamlens.runs.teachers import naming_copies
from teamlens.studies.study import check_unchanged, choices_of
from teamlens.studies.tuning.journal import JOURNAL
from teamlens.studies.tuning.problem import Problem

BEST = "best.toml"


def claim(path: Path, problem: Problem) -> int:
    """Begin a search here, or check that this one was. Returns the episodes that score a trial."""
    check_vacant(path, but_for=TUNING)
    space = {f"the search of {name} over": values for name, values in problem.space.items()}
    asked = choices_of(naming_copies(problem.start)) | space | {"the team": problem.team}
    if not (path / TUNING).exists():
        if (path / BEST).exists() and not (path / JOURNAL).exists():
            raise TeamlensError(f"The search would overwrite {path / BEST}. Choose another --out.")
        contents = {"format": FORMAT, "episodes": problem.episodes, "choices": asked}
        write_record(path / TUNING, json.loads(json.dumps(contents)))
    try:
        saved = read_record(path / TUNING)
        check_unchanged(path, saved["choices"], asked)
        return int(saved["episodes"])
    except (ValueError, KeyError, TypeError):
        raise TeamlensError(
            f"{path / TUNING} is cut short or altered. Delete it, and repeat the command as it was."
        ) from None


def write_settings(path: Path, keys: Mapping[str, Any]) -> Path:
    import tomli_w

    tables: dict[str, Any] = {}
    for key, value in json.loads(json.dumps(keys, default=str)).items():
        *sections, name = key.split(".")
        table = tables
        for section in sections:
            table = table.setdefault(section, {})
        table[name] = "auto" if value is None else value
    write_file(path / BEST, tomli_w.dumps(tables).encode())
    return path / BEST
