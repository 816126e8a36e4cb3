"""Writing to the terminal. Tag names and comments come from outside, so all text stays text."""

import json
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Column, Table
from rich.text import Text

from eigenwatch.client import Json

OnProgress = Callable[[str, float | None], None]  # the stage, and the share done if that is known

_CONTROL_CATEGORIES = {"Cc", "Cf", "Cs", "Zl", "Zp"}


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey: escapes, line breaks, direction overrides."""
    return "".join(
        ascii(character)[1:-1] if unicodedata.category(character) in _CONTROL_CATEGORIES else character
        for character in text
    )


def say(line: str = "", style: str = "") -> None:
    Console().print(Text(printable(line), style), soft_wrap=True)


def report(reply: Json, as_json: bool, print_for_people: Callable[[Json], None]) -> None:
    if as_json:
        print(json.dumps(reply, indent=2))  # ASCII only, so control characters are escaped here too
    else:
        print_for_people(reply)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Cells fold rather than lose their ends, and not at all for a file or another program."""
    columns = (Column(Text(header), overflow="fold") for header in headers)
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console()
    if not console.is_terminal:
        console.width = 10_000
    console.print(table)


@contextmanager
def progress_bar() -> Iterator[OnProgress]:
    """A bar on standard error, shown only on a terminal and gone when the work is done."""
    console = Console(stderr=True)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("connecting", total=None)

        def show(stage: str, share: float | None) -> None:
            bar.tasks[task].total = None if share is None else 1  # without a total, the bar pulses
            bar.update(task, description=printable(stage), completed=share or 0)

        yield show


def duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
