"""Arguments and options that several commands share."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer

DEFAULT_PORT = 8000
DEFAULT_URL = f"http://127.0.0.1:{DEFAULT_PORT}"

Monitor = Annotated[str, typer.Argument(metavar="MONITOR", help="The monitor's name, such as reactor-1.")]
File = Annotated[Path, typer.Argument(metavar="FILE", help="A table: CSV, JSON, Excel, Parquet or Arrow.")]
Exclude = Annotated[list[str] | None, typer.Option(help="A tag to leave out. Repeat for more.")]
Labels = Annotated[
    list[str] | None, typer.Option(help="Only monitors with this label, such as area:north. Repeat for more.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the service's reply as JSON.")]

Url = Annotated[str, typer.Option(envvar="EIGENWATCH_URL", help="The service's address.")]
Token = Annotated[str | None, typer.Option(envvar="EIGENWATCH_TOKEN", help="A bearer token.")]

_READING = {
    "timezone": (str, "The zone of times that name none, such as Europe/Berlin."),
    "date_order": (str, "How to read 01/02/03: dmy, mdy or ymd."),
    "decimal": (str, "The decimal mark in numbers: point or comma."),
    "time_column": (str, "The column that holds the time."),
    "tag_column": (str, "The column that names each row's tag, or its unit."),
    "value_column": (str, "The column that holds the readings."),
    "encoding": (str, "The code page of text that is not Unicode, such as gbk."),
    "good_quality": (int, "The code that means good in a quality column, such as 0, 1 or 192."),
}


def reads_a_table(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the reading options. It passes them on with `query`, and never sees them itself."""

    @wraps(command)
    def with_options(**given: Any) -> None:
        command(**{name: value for name, value in given.items() if name not in _READING})

    reading = [
        Parameter(
            name,
            Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[kind | None, typer.Option(help=text)],
        )
        for name, (kind, text) in _READING.items()
    ]
    vars(with_options)["__signature__"] = Signature([*signature(command).parameters.values(), *reading])
    return with_options


def query(context: typer.Context, *kept_back: str) -> dict[str, Any]:
    """A command's options as the query parameters of the same names, less those that are its own affair."""
    own = {"monitor", "file", "output", "url", "token", "as_json", *kept_back}
    return {name: value for name, value in context.params.items() if name not in own}
