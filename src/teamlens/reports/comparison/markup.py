"""Tables as Markdown and as LaTeX. Users' names stay text."""

import re
from collections.abc import Sequence

from teamlens.studies.compare.tables import Table

_LATEX = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    "[": "{[}",
    "±": r"$\pm$",
    "−": "$-$",
    "–": "--",
}


def as_markdown(table: Table) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\`*_|<>\[\]$&~]", r"\\\g<0>", " ".join(text.split()))

    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(map(escaped, cells))} |"

    lines = map(line, [table.titles, ["---"] * len(table.titles), *table.rows])
    return "\n".join([escaped(table.caption), "", *lines, ""])


def as_latex(table: Table) -> str:
    """It needs the package booktabs."""

    def escaped(text: str) -> str:
        return "".join(_LATEX.get(mark, mark) for mark in " ".join(text.split()))

    def line(cells: Sequence[str]) -> str:
        return " & ".join(map(escaped, cells)) + r" \\"

    return "\n".join(
        [
            r"\begin{table}",
            rf"\caption{{{escaped(table.caption)}}}",
            rf"\begin{{tabular}}{{{'l' * len(table.titles)}}}",
            r"\toprule",
            line(table.titles),
            r"\midrule",
            *map(line, table.rows),
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table}",
            "",
        ]
    )
