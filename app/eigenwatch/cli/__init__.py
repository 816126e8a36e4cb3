"""The `eigenwatch` command. Each module of commands offers a `commands` group, added here.

So that `--help` is quick, a command imports what it needs (the service, the client, rich) when it runs.
"""

import io
import sys
from typing import Annotated, NoReturn

import typer

from eigenwatch.cli.commands import (
    alarms,
    backtest,
    backup,
    candidates,
    demo,
    diagnosis,
    fleet,
    notifications,
    opcua,
    score,
    serve,
    train,
)
from eigenwatch.domain.errors import EigenwatchError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # plain help is several times quicker, and its errors take one line
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for module in (
    demo,
    serve,
    train,
    fleet,
    score,
    backtest,
    alarms,
    candidates,
    diagnosis,
    notifications,
    opcua,
    backup,
):
    app.add_typer(module.commands)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"eigenwatch {version('eigenwatch')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Learn what normal looks like from a plant's history, and raise few, true, explained alarms."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a tag's name may not fit the terminal's encoding
    try:
        app(prog_name="eigenwatch")
    except EigenwatchError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))


def _fail(message: str) -> NoReturn:
    from eigenwatch.cli.terminal import printable

    print("Error:", printable(" ".join(message.splitlines())), file=sys.stderr)
    sys.exit(1)
