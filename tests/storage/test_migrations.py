"""The rows that release 0.1.0 wrote, in its schema on each database, brought up to date."""

import gzip

import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from tests.harness import Server, stamp
from tests.production.release import ADMIN_TOKEN, DATA, EXPORTED


def load_first_release(url, folder):
    file = folder / "release.db"
    file.write_bytes(gzip.decompress((DATA / "release-0.1.0" / "eigenwatch.db.gz").read_bytes()))
    source, target = (
        sa.create_engine(place, poolclass=sa.NullPool)
        for place in (f"sqlite:///{file}", url.replace("postgresql:", "postgresql+psycopg:"))
    )
    with source.connect() as old, target.begin() as db:
        config = Config(attributes={"connection": db})
        config.set_main_option("script_location", "eigenwatch_migrations:.")
        command.upgrade(config, "0001")
        schema = sa.MetaData()
        schema.reflect(db)
        for table in schema.sorted_tables:
            db.execute(table.delete())
            if rows := [dict(row) for row in old.execute(table.select()).mappings()]:
                db.execute(table.insert(), rows)
        # That release erased an alarm's comment when it was acknowledged again without one.
        db.execute(sa.text("UPDATE alarms SET comment = NULL"))


def test_the_first_releases_alarms_keep_their_comments_and_are_found_by_period(database_url, tmp_path):
    load_first_release(database_url, tmp_path)
    with Server(database_url, tmp_path, admin_token=ADMIN_TOKEN) as server:
        unit = server.unit(EXPORTED)
        ended, standing = unit.alarms()
        assert (ended["late"], ended["state"], standing["state"]) == (False, "cleared", "active")
        (acknowledged,) = (event for event in unit.events() if event["type"] == "acknowledged")
        assert ended["comments"] == [{"at": acknowledged["at"], "by": "admin", "text": "Transmitter zeroed."}]
        assert (ended["top_tag"], standing["comments"]) == ("PI-111", [])
        assert unit.alarms(**{"from": stamp(20), "to": stamp(21)}) == [ended]
        assert unit.alarms(**{"from": stamp(500)}) == [standing]
        assert unit.alarms(**{"from": stamp(20)}, state="cleared") == [ended]
