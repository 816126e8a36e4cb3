"""`eigenwatch serve`"""

import signal
import sys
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
) -> None:
    """Run the service.

    Its settings are EIGENWATCH_* variables. Without EIGENWATCH_DATABASE_URL, data go to a SQLite file.
    """
    from eigenwatch.server import serve

    # Once drained, the server passes SIGTERM on. By default that would skip the clean-up of temporary files.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    serve(host, port, workers)
