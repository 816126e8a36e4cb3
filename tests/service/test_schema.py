from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from eigenwatch.domain.errors import ConflictError
from eigenwatch.storage.admin.migrate import migrate
from eigenwatch.storage.database import Database
from eigenwatch.storage.schema import metadata


@pytest.fixture
def database(database_url):
    with closing(Database(database_url)) as database:
        migrate(database)
        yield database


def test_the_migrations_build_the_schema_that_the_code_expects(database):
    with database.read() as db:
        assert compare_metadata(MigrationContext.configure(db), metadata) == []


def test_a_database_from_a_newer_release_is_refused(database):
    with database.write() as db:
        db.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(ConflictError, match="newer release"):
        migrate(database)
