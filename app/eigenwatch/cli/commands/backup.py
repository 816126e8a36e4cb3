"""`eigenwatch backup`"""

from pathlib import Path
from typing import Annotated

import typer

commands = typer.Typer()


@commands.command()
def backup(file: Annotated[Path, typer.Argument(help="The new file to write.")]) -> None:
    """Copy the SQLite database consistently, while the service runs.

    It finds the database as the service does, by EIGENWATCH_DATABASE_URL.
    """
    from eigenwatch.settings import load_settings
    from eigenwatch.storage.admin.backup import back_up
    from eigenwatch.storage.database import Database

    back_up(Database(load_settings().database_url.get_secret_value()), file)
    typer.echo(f"Wrote {file}.")
