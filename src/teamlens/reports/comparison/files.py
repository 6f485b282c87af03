"""Writes a comparison's folder."""

import json
from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from teamlens.core.errors import TeamlensError
from teamlens.core.files import write_file
from teamlens.reports.comparison.figures import MOST_LINES, draw_figures
from teamlens.reports.comparison.markup import as_latex, as_markdown
from teamlens.reports.pages import render
from teamlens.runs.folder import REPORT
from teamlens.runs.log_file import without_formulas
from teamlens.runs.naming import slug
from teamlens.studies.compare import tables
from teamlens.studies.compare.curves import marl_eval_data
from teamlens.studies.compare.results import Comparison
from teamlens.studies.compare.sorting import Contestant

RESULTS = "comparison.json"


def check_room(folder: Path) -> None:
    """An earlier comparison is replaced, and nothing else."""
    if folder.is_file() or not ((folder / RESULTS).exists() or not any(folder.glob("[!.]*"))):
        raise TeamlensError(f"{folder} holds other files. Give an empty or new folder as --out.")


def write_comparison(
    comparison: Comparison, contestants: Sequence[Contestant], folder: Path
) -> Path:
    """Returns the page."""
    figures, shown = draw_figures(comparison, contestants), tables.main_tables(comparison)
    page = render(
        "comparison.html",
        name="Comparison",
        comparison=comparison,
        tables=tables,
        most_lines=MOST_LINES,
        figures={key: b64encode(svg).decode() for key, svg in figures.items()},
    )
    texts = {
        RESULTS: comparison.model_dump_json(indent=1, exclude={"report"}),
        REPORT: page,
        "tables.md": "\n".join(map(as_markdown, shown)),
        "tables.tex": "\n".join(map(as_latex, shown)),
        "marl-eval.json": json.dumps(marl_eval_data(comparison, contestants)),
    }
    for name, rows in tables.records(comparison).items():
        table = without_formulas(pl.LazyFrame(rows, infer_schema_length=None))
        texts[f"{name}.csv"] = table.collect().write_csv() if rows else ""
    files = {name: text.encode() for name, text in texts.items()}
    for (kind, place), svg in figures.items():
        task = "" if place is None else f"-{place + 1}-{slug(comparison.tasks[place].name)}"
        files[f"{kind}{task}.svg"] = svg
    for kind in ("seeds-[0-9]*", "curves-[0-9]*", "aggregates", "profiles", "improvement"):
        for earlier in folder.glob(f"{kind}.svg"):
            earlier.unlink()
    for name, content in files.items():
        write_file(folder / name, content)
    return folder / REPORT
