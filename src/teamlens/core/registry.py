"""Names for classes that are imported only when they are used."""

from collections.abc import Iterator
from pkgutil import resolve_name
from typing import Generic, TypeVar, cast

from teamlens.core.errors import unknown

Entry = TypeVar("Entry")


class Registry(Generic[Entry]):
    def __init__(self, kind: str, paths: dict[str, str]) -> None:
        self.kind = kind
        self.paths = paths
        """Each name's `module:Class`."""

    def __iter__(self) -> Iterator[str]:
        return iter(self.paths)

    def __getitem__(self, name: str) -> type[Entry]:
        if str(name) not in self.paths:
            raise unknown(self.kind, str(name), self.paths)
        return cast(type[Entry], resolve_name(self.paths[name]))
