"""Reads Gambit's `.nfg` files, with a list of payoffs or with outcomes."""

import re
from collections.abc import Callable, Sequence
from math import prod
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from teamlens.core.errors import TeamlensError
from teamlens.core.files import read_text

MOST_PLAYERS, MOST_PAYOFFS, LARGEST_PAYOFF = 16, 1_000_000, 1e15
_MOST_BYTES, _MOST_SURPLUS = 64_000_000, 100
_HEADER = re.compile(r"^[^\S\n]*NFG[\s,;]+1[\s,;]+[RD]\b", re.IGNORECASE | re.MULTILINE)
_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[{}"]|[^\s,;{}"]+', re.DOTALL)
_NUMBER = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)(?:/(\d*[1-9]\d*))?", re.ASCII)
_END = ""

Item = TypeVar("Item")


def check_size(sizes: Sequence[int]) -> None:
    if not 2 <= len(sizes) <= MOST_PLAYERS:
        raise ValueError(f"A game needs 2 to {MOST_PLAYERS} players, and this has {len(sizes)}.")
    if min(sizes) < 1:
        raise ValueError("Every player needs at least one action.")
    if len(sizes) * prod(sizes) > MOST_PAYOFFS:
        raise ValueError(f"A game can have at most {MOST_PAYOFFS:,} payoffs, and this has more.")


def read_nfg(path: Path) -> dict[str, Any]:
    """The settings of the `matrix` environment."""
    text = read_text(path, "game", _MOST_BYTES).replace("−", "-")
    if not (header := _HEADER.search(text)):
        raise TeamlensError(
            f"{path}, line 1: a game in Gambit's strategic form begins with `NFG 1 R`, and no "
            "line here does."
        )
    reader = _Reader(text, header.end())
    try:
        return reader.game()
    except ValueError as error:
        raise TeamlensError(f"{path}, line {reader.line}: {error}") from None


class _Reader:
    def __init__(self, text: str, start: int) -> None:
        self._text, self._tokens, self._place = text, _TOKEN.finditer(text, start), start
        self._token = _END
        self._take()

    @property
    def line(self) -> int:
        return 1 + self._text.count("\n", 0, self._place)

    def game(self) -> dict[str, Any]:
        title, players = self._name(), self._braced(self._name)
        check_size([1] * len(players))
        actions = self._braced(self._actions, len(players), "sets of strategies, one per player")
        sizes = [each if isinstance(each, int) else len(each) for each in actions]
        check_size(sizes)
        if self._token.startswith('"'):
            self._name()  # a comment
        if self._token == "{":
            outcomes = [[0.0] * len(players), *self._braced(lambda: self._outcome(len(players)))]
            chosen = self._rest(lambda: self._whole(len(outcomes) - 1), prod(sizes), "outcomes")
            flat = np.array(outcomes)[chosen].ravel()
        else:
            flat = np.array(self._rest(self._number, len(players) * prod(sizes), "payoffs"))
        is_named = all(isinstance(each, list) for each in actions)
        return {
            # In the file, the player varies fastest, and then the first player's strategy.
            "payoffs": flat.reshape(len(players), *sizes, order="F"),
            "players": players,
            "actions": actions if is_named else (),
            "title": title,
        }

    def _take(self) -> str:
        taken, match = self._token, next(self._tokens, None)
        self._token, self._place = (match[0], match.start()) if match else (_END, self._place)
        return taken

    def _unexpected(self, wanted: str) -> ValueError:
        found = {_END: "the file ends", '"': "a quotation mark is never closed"}.get(self._token)
        return ValueError(f"expected {wanted}, but {found or f'found {self._token[:40]!r}'}.")

    def _braced(
        self, item: Callable[[], Item], count: int | None = None, what: str = ""
    ) -> list[Item]:
        if self._token != "{":
            raise self._unexpected("'{'")
        self._take()
        return self._until_brace(item, count, what)

    def _until_brace(self, item: Callable[[], Item], count: int | None, what: str) -> list[Item]:
        items: list[Item] = []
        while self._token != "}":
            if len(items) > (most := MOST_PAYOFFS if count is None else _MOST_SURPLUS):
                raise ValueError(f"expected '}}' after at most {count or most:,} entries.")
            items.append(item())
        if count not in (None, len(items)):
            raise ValueError(f"expected {count} {what}, but found {len(items)}.")
        self._take()
        return items

    def _rest(self, item: Callable[[], Item], count: int, what: str) -> list[Item]:
        items: list[Item] = []
        while self._token != _END and len(items) < count:
            items.append(item())
        if len(items) < count:
            raise ValueError(f"the file ends after {len(items):,} of its {count:,} {what}.")
        if self._token != _END:
            raise self._unexpected(f"nothing after the {count:,} {what} (decimals take a point)")
        return items

    def _name(self) -> str:
        if len(self._token) < 2 or self._token[0] != '"':
            raise self._unexpected("a name in straight quotation marks")
        return re.sub(r'\\(["\\])', r"\1", self._take()[1:-1])

    def _actions(self) -> int | list[str]:
        return self._braced(self._name) if self._token == "{" else self._whole(MOST_PAYOFFS)

    def _outcome(self, players: int) -> list[float]:
        if self._token != "{":
            raise self._unexpected("an outcome's '{', or the '}' after the last outcome")
        self._take()
        self._name()
        return self._until_brace(self._number, players, "payoffs, one per player")

    def _whole(self, most: int) -> int:
        if not (re.fullmatch("[0-9]{1,12}", self._token) and int(self._token) <= most):
            raise self._unexpected(f"a whole number from 0 to {most:,}")
        return int(self._take())

    def _number(self) -> float:
        match = _NUMBER.fullmatch(self._token) if len(self._token) < 300 else None
        if not match or not abs(value := float(match[1]) / float(match[2] or 1)) <= LARGEST_PAYOFF:
            raise self._unexpected(f"a number such as 3, 2.5 or 5/2, within ±{LARGEST_PAYOFF:.0e}")
        self._take()
        return value
