"""A part of the scorecard, and its place in the docs."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple


class Section(NamedTuple):
    text: str  # Markdown
    draw: Callable[[Path], None] | None = None  # writes a chart to that file


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Markdown that also lines up in a terminal: names to the left, figures to the right."""
    widths = [max(3, *map(len, column)) for column in zip(header, *rows, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    return "\n".join(
        f"| {name.ljust(widths[0])} | {' | '.join(map(str.rjust, figures, widths[1:]))} |"
        for name, *figures in [header, rule, *rows]
    )


def publish(name: str, section: Section, page: Path) -> None:
    """Put the text between the page's two marks for `name`, and the chart beside the page."""
    start, end = f"<!-- scorecard: {name} -->", f"<!-- end of {name} -->"
    text = page.read_text(encoding="utf-8")
    if start not in text or end not in text:
        raise SystemExit(f"{page} has no place for {name}; add the lines {start} and {end}.")
    before, after = text.partition(start)[0], text.partition(end)[2]
    page.write_text(f"{before}{start}\n\n{section.text}\n\n{end}{after}", encoding="utf-8")
    if section.draw:
        section.draw(page.parent / f"{name}.svg")
