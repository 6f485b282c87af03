"""What a benchmark reports, and how it enters docs/benchmarks.md."""

import os
import platform
import re
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from teamlens.core.machine import usable_cores

PAGE = Path(__file__).parent.parent / "docs" / "benchmarks.md"


class Result(NamedTuple):
    measure: str
    figure: str
    target: str = ""
    met: bool = True


class NotHereError(Exception):
    """This machine cannot run the benchmark."""


def hardware() -> str:
    cpu_info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpu_info.read_text()) if cpu_info.exists() else None
    processor = model[1] if model else platform.processor()
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"{processor}, {usable_cores()} cores, {memory:.0f} GiB, {platform.system()}; Python "
        f"{platform.python_version()}, JAX {version('jax')}, Numba {version('numba')}"
    )


def as_markdown(results: list[Result]) -> str:
    rows = (
        f"| {each.measure} | {each.figure} | {each.target}{'' if each.met else ' **(missed)**'} |"
        for each in results
    )
    return "\n".join(
        ["| Measure | Figure | Target |", "|---|---|---|", *rows, "", f"On {hardware()}."]
    )


def publish(name: str, markdown: str) -> None:
    opening, closing = f"<!-- {name} -->\n", f"\n<!-- /{name} -->"
    before, rest = PAGE.read_text("utf-8").split(opening)
    PAGE.write_text(before + opening + markdown + closing + rest.split(closing)[1], "utf-8")
