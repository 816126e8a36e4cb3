import json
import signal
from contextlib import ExitStack, contextmanager
from functools import partial

import psycopg
import pytest
from paho.mqtt.client import MQTTMessage

from eigenwatch.connectors.mqtt.inbox import Inbox
from eigenwatch.connectors.mqtt.poison import Trials
from eigenwatch.demo.plant import TAGS
from eigenwatch.monitoring.service import Service
from eigenwatch.settings import Settings
from tests.harness import Server, empty_database, eventually, table, timeline
from tests.integrations.mosquitto import PATIENCE, Collector, Mosquitto, connected, stored

ROWS = timeline(("." * 30 + "x" * 10) * 25)


class Stream:
    """One-sample messages to two monitors: with timestamps, and without but with keys."""

    def __init__(self, collector, server):
        self.collector, self.sent = collector, 0
        self.timed, self.keyed = server.trained(), server.trained()

    def burst(self, count=200):
        for row in range(self.sent, self.sent + count):
            self.collector.send(self.timed, table(ROWS[[row]], start=row))
            self.collector.send(self.keyed, {"tags": list(TAGS), "rows": [ROWS[row].tolist()]}, key=str(row))
        self.sent += count

    def interrupted_by(self, outage, server):
        """The outage begins once the first of a burst is stored, with the rest on their way."""
        before = self.sent
        self.burst()
        stored(server.unit(self.timed.name), before + 1)
        outage()
        # While it reconnects, the collector's library would send new messages ahead of those that it kept.
        self.collector.last_sent.wait_for_publish(PATIENCE)
        self.burst(100)

    def check_whole(self, server):
        for unit in (server.unit(self.timed.name), server.unit(self.keyed.name)):
            stored(unit, self.sent)
            assert unit.get("samples")["rows"] == ROWS[: self.sent].tolist()
            assert server.metric("eigenwatch_late_samples_total", monitor=unit.name) == 0
            assert len(unit.alarms(kind="process")) == self.sent // 40
            self.check_events(unit)

    def check_events(self, unit):
        events = unit.events()
        eventually(lambda: len(self.collector.events_of(unit)) >= len(events), PATIENCE)
        assert self.collector.events_of(unit)[: len(events)] == events


@pytest.mark.slow
def test_no_sample_or_event_is_lost_or_doubled_when_a_replica_dies_or_the_broker_restarts(
    database_url, tmp_path
):
    with ExitStack() as stack:
        broker = stack.enter_context(Mosquitto(tmp_path))
        settings = {"mqtt_url": broker.url, "mqtt_lease_seconds": 4}
        first = connected(stack.enter_context(Server(database_url, tmp_path, **settings)))
        second = stack.enter_context(Server(database_url, tmp_path, **settings))
        stream = Stream(stack.enter_context(Collector(broker)), second)

        stream.burst(40)
        stream.check_whole(second)
        assert second.metric("eigenwatch_mqtt_messages_total") == 0

        stream.interrupted_by(first.kill, second)
        stream.check_whole(second)

        stream.interrupted_by(broker.restart, second)
        stream.check_whole(second)

        second.stop()
        stream.burst(100)
        stream.check_whole(second.launch().wait())


@pytest.mark.slow
def test_what_the_database_or_the_broker_cannot_take_for_now_is_kept_for_later(tmp_path):
    with ExitStack() as stack:
        url = stack.enter_context(empty_database("postgresql", tmp_path))
        rights = tmp_path / "rights"
        rights.write_text("topic readwrite #\nuser eigenwatch\ntopic read eigenwatch/+/samples\n")
        broker = stack.enter_context(Mosquitto(tmp_path, acl_file=rights))
        settings = {"mqtt_url": broker.url, "mqtt_username": "eigenwatch", "mqtt_lease_seconds": 3}
        server = connected(stack.enter_context(Server(url, tmp_path, database_timeout=2, **settings)))
        stream = Stream(stack.enter_context(Collector(broker)), server)

        with psycopg.connect(url) as blocker:
            blocker.execute("SELECT id FROM monitors FOR UPDATE")
            stream.burst()
            eventually(lambda: server.metric("eigenwatch_mqtt_messages_total", outcome="deferred"), PATIENCE)
        stored(stream.keyed, stream.sent)

        eventually(lambda: "for events failed" in server.log.read_text(), PATIENCE)
        assert server.metric("eigenwatch_mqtt_unpublished_events") == server.get("/v1/events")["next"]
        rights.write_text(rights.read_text() + "topic write eigenwatch/+/events\n")
        broker.process.send_signal(signal.SIGHUP)

        stream.check_whole(server)
        eventually(lambda: server.metric("eigenwatch_mqtt_unpublished_events") == 0, PATIENCE)


@contextmanager
def stalled_first_write(url, unit, fails):
    """PostgreSQL holds the unit's first write, and may then refuse it. Yields `has_begun` and `go_on`."""
    with psycopg.connect(url, autocommit=True) as db:
        (monitor,) = db.execute("SELECT id FROM monitors WHERE name = %s", [unit.name]).fetchone()
        gate = db.info.backend_pid
        db.execute(f"""
            SELECT pg_advisory_lock({gate});
            CREATE SEQUENCE writes;
            CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN
                IF nextval(''writes'') = 1 THEN
                    PERFORM pg_advisory_xact_lock({gate});
                    IF {fails} THEN RAISE disk_full; END IF;
                END IF;
                RETURN NEW;
            END';
            CREATE TRIGGER stall BEFORE UPDATE ON monitors FOR EACH ROW WHEN (NEW.id = {monitor})
                EXECUTE FUNCTION stall()""")
        go_on = partial(db.execute, "SELECT pg_advisory_unlock_all()")
        try:
            yield lambda: db.execute("SELECT is_called FROM writes").fetchone()[0], go_on
        finally:
            go_on()
            db.execute("DROP FUNCTION stall CASCADE; DROP SEQUENCE writes")


@pytest.mark.parametrize(("fails", "kept"), [(False, [1, 2, 3]), (True, [])])
def test_messages_wait_for_the_commit_and_never_overtake_one_that_failed(start_shared, fails, kept):
    server = start_shared("postgresql")
    unit, acknowledged = server.trained(), []
    service = Service(Settings(database_url=server.database_url))
    inbox = Inbox(
        service, Trials(service.database, "test"), lambda packet_id, _: acknowledged.append(packet_id)
    )
    with stalled_first_write(server.database_url, unit, fails) as (has_begun, go_on):
        for number in (1, 2, 3):
            message = MQTTMessage(number, f"eigenwatch/{unit.name}/samples".encode())
            message.payload = json.dumps(table(ROWS[[number]], start=number)).encode()
            inbox.take(message)
            eventually(has_begun)
        assert acknowledged == []
        go_on()
        service.ingest.close()

    assert (acknowledged, unit.get()["samples"]) == (kept, len(kept))
