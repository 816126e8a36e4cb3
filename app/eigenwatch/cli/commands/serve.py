"""`eigenwatch serve`"""

import os
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from eigenwatch.cli.options import DEFAULT_PORT

commands = typer.Typer()


@commands.command()
def serve(
    host: Annotated[
        str, typer.Option(help="The address to listen on. Any but loopback needs EIGENWATCH_ADMIN_TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")] = DEFAULT_PORT,
    workers: Annotated[int, typer.Option(min=1, help="The number of processes that serve.")] = 1,
    config: Annotated[
        Path | None,
        typer.Option(envvar="EIGENWATCH_CONFIG", help="A TOML file of sources and notification routes."),
    ] = None,
) -> None:
    """Run the service.

    Its settings are EIGENWATCH_* variables. Without EIGENWATCH_DATABASE_URL, data go to a SQLite file.
    """
    from eigenwatch.server import serve

    # Once drained, the server passes SIGTERM on. By default that would skip the clean-up of temporary files.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    if config:
        os.environ["EIGENWATCH_CONFIG"] = str(config)  # which is how the workers learn of it
    serve(host, port, workers)
