import json
import sys
from contextlib import closing

import pytest

from eigenwatch import connectors
from eigenwatch.connectors.mqtt.broker import Broker
from eigenwatch.connectors.mqtt.poison import Trials
from eigenwatch.connectors.mqtt.subscriber import Subscriber
from eigenwatch.demo.plant import TAGS
from eigenwatch.domain.errors import InvalidError
from eigenwatch.monitoring.service import Service
from eigenwatch.settings import Settings
from tests.harness import eventually, stamp, table, timeline
from tests.integrations.mosquitto import PASSWORD, PATIENCE, stored


def untimed(rows):
    return {"tags": list(TAGS), "rows": rows.tolist()}


def test_messages_are_scored_as_over_http_and_their_events_are_published(site, collector):
    over_mqtt, over_http = site.trained(), site.trained()
    rows = timeline("." * 10 + "x" * 10 + "." * 20)

    for second, row in enumerate(rows[:30].tolist()):
        values = dict(zip(TAGS, row, strict=True))
        collector.send(over_mqtt, {"samples": [{"timestamp": stamp(second), "values": values}]})
    collector.send(over_mqtt, table(rows[30:], start=30))
    expected = over_http.send(table(rows))
    stored(over_mqtt, len(rows))

    scores = over_mqtt.get("scores")
    assert scores["in_alarm"] == expected["in_alarm"]
    assert scores["statistics"]["spe"] == pytest.approx(expected["statistics"]["spe"])
    events = over_mqtt.events()
    assert [event["type"] for event in events[-2:]] == ["raised", "cleared"]
    eventually(lambda: len(collector.events_of(over_mqtt)) >= len(events), PATIENCE)
    assert collector.events_of(over_mqtt) == events


def test_the_sites_topic_feeds_those_that_joined_in_order_with_their_own_topics(site, collector):
    units, rows = [site.trained(), site.trained()], timeline("." * 20)
    for unit in units:
        unit.patch(site_tags="MQTT/{tag}")
    for second in range(len(rows)):
        if second % 4:
            collector.send(None, table(rows[[second]], second, [f"MQTT/{tag}" for tag in TAGS]))
        else:
            for unit in units:
                collector.send(unit, table(rows[[second]], second))
    for unit in units:
        stored(unit, len(rows))
        assert (unit.get("samples")["rows"], any(unit.get("scores")["late"])) == (rows.tolist(), False)


def test_bad_messages_are_counted_and_logged_and_the_good_ones_among_them_stored(site, collector):
    unit, rows = site.trained(), timeline("." * 8)
    refused = site.metric("eigenwatch_mqtt_messages_total", outcome="refused")
    bad = [
        (unit, b"\xff{", None, "cannot be read"),
        (
            unit,
            {"tags": ["other"], "timestamps": [stamp(0)], "rows": [[1]]},
            None,
            "none of the model's tags",
        ),
        (unit, table(rows[:1], start=10**10 // 2), None, "in the future"),
        (unit, untimed(rows[:1]), None, "Add timestamps or an Idempotency-Key"),
        (unit, untimed(rows[:1]), "k" * 256, "longer than 255"),
        (unit, json.dumps(table(rows[:1])) + " " * 2**21, None, "larger than the limit"),
        (site.unit("nowhere"), table(rows[:1]), None, "no monitor named 'nowhere'"),
    ]

    for second, (target, body, key, _) in enumerate(bad):
        collector.send(unit, table(rows[[second]], start=second))
        collector.send(target, body, key)
    collector.send(unit, table(rows[7:], start=7))
    stored(unit, 8)

    assert unit.get("samples")["rows"] == rows.tolist()
    assert site.metric("eigenwatch_mqtt_messages_total", outcome="refused") == refused + len(bad)
    log = site.log.read_text()
    assert [cause for *_, cause in bad if cause not in log] == []
    assert PASSWORD not in log


def test_rows_without_timestamps_count_once_by_their_key_or_come_at_most_once(site, collector):
    unit, rows = site.trained(), timeline("...")

    collector.send(unit, untimed(rows[[0]]), key="first")
    collector.send(unit, untimed(rows[[0]]), key="first")
    collector.send(unit, untimed(rows[[1]]), key="second")
    stored(unit, 2)
    collector.send(unit, untimed(rows[[2]]), qos=0)
    stored(unit, 3)

    assert unit.get("samples")["rows"] == rows.tolist()


@pytest.fixture
def attempt(broker, site):
    """Connects once, with some settings changed; returns why it failed, if it did."""

    def attempt(**changes):
        own = {"database_url": site.database_url, "mqtt_client_id": "attempt"}
        service = Service(Settings(**broker.secure_settings | own | changes))
        with (
            closing(service.ingest),
            closing(
                Subscriber(
                    service, Broker.of(service.settings), Trials(service.database, "test"), lambda: None
                )
            ) as it,
        ):
            eventually(lambda: it.subscribed or it.failure, PATIENCE)
            return it.failure

    return attempt


def test_a_wrong_password_is_reported(attempt):
    assert attempt() is None
    assert attempt(mqtt_password="wrong") == "it was refused (Not authorized)"


def test_a_broker_is_trusted_only_with_a_known_certificate_for_its_name(attempt, broker):
    assert "certificate verify failed" in attempt(mqtt_ca_file=None)
    assert "mismatch" in attempt(mqtt_url=f"mqtts://localhost:{broker.tls_port}")


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        ({"mqtt_url": "127.0.0.1:1883"}, "must be mqtt://host"),
        ({"mqtt_url": "mqtt://127.0.0.1:99999"}, "must be mqtt://host"),
        ({"mqtt_url": "mqtt://me:hunter2@127.0.0.1"}, "Credentials go in"),
        ({"mqtt_url": "mqtt://127.0.0.1", "mqtt_password": "hunter2"}, "USERNAME too"),
        ({"mqtt_url": "mqtt://127.0.0.1", "mqtt_ca_file": __file__}, "with mqtts://"),
        ({"mqtt_url": "mqtts://127.0.0.1", "mqtt_ca_file": __file__}, "readable PEM files"),
        ({"mqtt_url": "mqtts://127.0.0.1", "mqtt_key_file": __file__}, "CERT_FILE too"),
    ],
)
def test_settings_that_cannot_work_are_refused_without_quoting_a_secret(settings, remedy):
    with pytest.raises(InvalidError, match=remedy) as refusal:
        connectors.check(Settings(**settings))

    assert "hunter2" not in str(refusal.value)


def test_the_extra_is_needed_only_with_a_broker(monkeypatch):
    monkeypatch.setitem(sys.modules, "paho", None)

    connectors.check(Settings())
    with pytest.raises(InvalidError, match="`mqtt` extra"):
        connectors.check(Settings(mqtt_url="mqtt://127.0.0.1"))
