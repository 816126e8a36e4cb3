"""A part of the scorecard, and its place in the docs."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

Tables = dict[str, list[Sequence[str]]]  # by title, which may be empty: the header, then the rows


class Section(NamedTuple):
    tables: Tables
    draw: Callable[[Tables, Path], None] | None = None  # writes a chart of them to that file


def markdown(tables: Tables) -> str:
    return "\n\n".join(
        (f"### {title}\n\n" if title else "") + table(header, rows)
        for title, (header, *rows) in tables.items()
        if rows
    )


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Markdown that also lines up in a terminal: names to the left, figures to the right."""
    widths = [max(3, *map(len, column)) for column in zip(header, *rows, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    return "\n".join(
        f"| {name.ljust(widths[0])} | {' | '.join(map(str.rjust, figures, widths[1:]))} |"
        for name, *figures in [header, rule, *rows]
    )


def percent(share: float) -> str:
    return f"{100 * share:.1f}"


def publish(name: str, section: Section, page: Path, *, is_whole: bool) -> None:
    """Put the tables between the page's two marks for `name`, and the chart beside the page.

    Unless the section is whole, the rows that it lacks stay as they are.
    """
    start, end = f"<!-- scorecard: {name} -->", f"<!-- end of {name} -->"
    text = page.read_text(encoding="utf-8")
    if start not in text or end not in text:
        raise SystemExit(f"{page} has no place for {name}; add the lines {start} and {end}.")
    before, _, rest = text.partition(start)
    old, _, after = rest.partition(end)
    tables = {} if is_whole else _read(old)
    for title, (header, *rows) in section.tables.items():
        by_name = {row[0]: row for row in [*tables.get(title, [])[1:], *rows]}
        tables[title] = [header, *by_name.values()]
    page.write_text(f"{before}{start}\n\n{markdown(tables)}\n\n{end}{after}", encoding="utf-8")
    if section.draw:
        section.draw(tables, page.parent / f"{name}.svg")


def _read(text: str) -> Tables:
    tables: Tables = {}
    title = ""
    for line in text.splitlines():
        if line.startswith("### "):
            title = line.removeprefix("### ")
        elif line.startswith("|") and not line.startswith("| ---"):
            tables.setdefault(title, []).append([cell.strip() for cell in line.split("|")[1:-1]])
    return tables
