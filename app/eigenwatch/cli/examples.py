"""`eigenwatch examples`"""

from pathlib import Path
from typing import Annotated

import typer

commands = typer.Typer()


@commands.command()
def examples(folder: Annotated[Path, typer.Argument(help="Where to write them.")] = Path()) -> None:
    """Write the tutorial's three CSV files, from the simulated reactor."""
    from eigenwatch.demo.examples import write_examples

    for file in write_examples(folder):
        typer.echo(f"Wrote {file}.")
