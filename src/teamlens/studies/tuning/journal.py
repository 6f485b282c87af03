"""Keeps Optuna's journal as lines of JSON, each with a checksum."""

import json
from pathlib import Path
from typing import Any

from teamlens.core.errors import TeamlensError
from teamlens.core.files import writing
from teamlens.runs.records import json_object, sealed, unsealed

JOURNAL = "trials.log"


def open_journal(optuna: Any, path: Path) -> Any:
    return optuna.storages.JournalStorage(_Journal(path))


class _Journal:
    """The folder's lock makes this the only writer."""

    def __init__(self, path: Path) -> None:
        with writing(path), path.open("ab+") as file:
            file.seek(0)
            *lines, _cut_by_a_crash = file.read().split(b"\n")
        self._path, self._size = path, sum(len(line) + 1 for line in lines)
        self._entries = [self._checked(line, number) for number, line in enumerate(lines, 1)]

    def read_logs(self, log_number_from: int) -> list[dict[str, Any]]:
        return self._entries[log_number_from:]

    def append_logs(self, logs: list[dict[str, Any]]) -> None:
        entries = json.loads(json.dumps(logs))
        content = "".join(json.dumps(sealed(each)) + "\n" for each in entries).encode()
        with writing(self._path), self._path.open("ab") as file:
            file.truncate(self._size)  # drops the half line of a crash or a full disk
            file.write(content)
        self._size += len(content)
        self._entries += entries

    def _checked(self, line: bytes, number: int) -> dict[str, Any]:
        try:
            return unsealed(json_object(line), is_required=True)
        except ValueError as error:
            raise TeamlensError(
                f"{self._path}, line {number}, is damaged: {error}. Delete that line and all after "
                "it, and repeat the command: the trials before it are kept."
            ) from None
