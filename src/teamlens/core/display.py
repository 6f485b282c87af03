"""Results as a notebook shows them. Users' names stay text."""

from collections.abc import Iterable, Sequence
from html import escape


def html_text(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def html_table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str], tag: str) -> str:
        inside = (f'<{tag} style="text-align: left">{escape(cell)}</{tag}>' for cell in cells)
        return f"<tr>{''.join(inside)}</tr>"

    body = "".join(line(row, "td") for row in rows)
    return f"<table><thead>{line(titles, 'th')}</thead><tbody>{body}</tbody></table>"
