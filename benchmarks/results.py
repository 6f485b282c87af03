"""What a benchmark reports, and how it enters the docs."""

import os
import platform
import re
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from teamlens.core.machine import usable_cores

DOCS = Path(__file__).parent.parent / "docs"


class Result(NamedTuple):
    measure: str
    figure: str
    target: str = ""
    met: bool = True


class Table(NamedTuple):
    titles: list[str]
    rows: list[list[str]]
    met: bool = True

    def markdown(self) -> str:
        lines = [self.titles, ["---"] * len(self.titles), *self.rows]
        return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


class NotHereError(Exception):
    """This machine cannot run the benchmark."""


def hardware() -> str:
    cpu_info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpu_info.read_text()) if cpu_info.exists() else None
    processor = model[1] if model else platform.processor()
    cores = f"{usable_cores()} core{'s' * (usable_cores() > 1)}"
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"{processor}, {cores}, {memory:.0f} GiB, {platform.system()}; Python "
        f"{platform.python_version()}, JAX {version('jax')}, Numba {version('numba')}"
    )


def as_markdown(results: list[Result | Table]) -> str:
    rows = [
        [each.measure, each.figure, each.target + ("" if each.met else " **(missed)**")]
        for each in results
        if isinstance(each, Result)
    ]
    tables = [Table(["Measure", "Figure", "Target"], rows)] * bool(rows)
    tables += [each for each in results if isinstance(each, Table)]
    return "\n\n".join([*(table.markdown() for table in tables), f"On {hardware()}."])


def publish(name: str, results: list[Result | Table]) -> None:
    """Where the tables have a page of their own, the targets stay on the benchmarks' page."""
    targets = [each for each in results if isinstance(each, Result) and each.target]
    if _fill(f"{name} targets", targets):
        results = [each for each in results if each not in targets]
    assert _fill(name, results), f"No page has a place for {name}."


def _fill(name: str, results: list[Result | Table]) -> bool:
    """Replace what stands between these markers, on whichever page has them."""
    opening, closing = f"<!-- {name} -->\n", f"\n<!-- /{name} -->"
    for page in DOCS.glob("*.md"):
        before, found, rest = page.read_text("utf-8").partition(opening)
        if found:
            after = rest.split(closing)[1]
            page.write_text(before + opening + as_markdown(results) + closing + after, "utf-8")
            return True
    return False
