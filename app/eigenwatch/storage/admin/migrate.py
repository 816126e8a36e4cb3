"""Brings the schema up to date at start."""

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from eigenwatch.domain.errors import ConflictError, UnavailableError
from eigenwatch.storage.database import Database

_MIGRATION_LOCK = 0x45494745  # any number, as long as all replicas use the same


def migrate(database: Database) -> None:
    try:
        _upgrade(database)
    except (UnavailableError, sa.exc.DBAPIError) as error:
        url = database.engine.url
        place = sa.URL.create(url.get_backend_name(), url.username, None, url.host, url.port, url.database)
        failure = error.__cause__ or error
        cause = " ".join(str(getattr(failure, "orig", failure)).partition("\n")[0].split())
        raise UnavailableError(
            f"Cannot use the database {place}: {cause}. Check that it is up, and EIGENWATCH_DATABASE_URL."
        ) from None


def _upgrade(database: Database) -> None:
    config = Config()
    config.set_main_option("script_location", "eigenwatch_migrations:.")
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    with database.write() as db:
        if not database.is_sqlite:
            db.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        current = MigrationContext.configure(db).get_current_revision()
        if current is not None and current not in known:
            raise ConflictError(
                f"The database was written by a newer release of Eigenwatch (schema {current}). "
                "Upgrade Eigenwatch, or restore a backup made by this release."
            )
        config.attributes["connection"] = db
        command.upgrade(config, "head")
