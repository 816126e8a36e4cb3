"""Messages that kill the process, wedge it, or break its MQTT library."""

import json

import pytest

from tests.harness import Server, empty_database, eventually, table, timeline
from tests.integrations.mosquitto import PATIENCE, Collector, Mosquitto, connected, stored

ROWS = timeline("." * 40)

# No body is known to do this, so the service is given a reader with two faults.
FAULTY_SERVICE = """
import os, re, runpy
from eigenwatch.connectors.mqtt import poison
from eigenwatch.tables.formats import json as json_format

def read(body, reading, sound=json_format.read):
    if body == b"kill":
        os._exit(1)
    if body == b"wedge":
        re.match("(a+)+b", "a" * 99)  # which never lets go of the interpreter
    return sound(body, reading)

json_format.read, poison.STALL_SECONDS = read, 2
runpy.run_module("eigenwatch", run_name="__main__")
"""


@pytest.mark.slow
def test_a_fatal_message_is_dropped_in_the_end_and_those_beside_it_are_stored(tmp_path):
    with empty_database("sqlite", tmp_path) as url, Mosquitto(tmp_path) as broker:
        server = Server(url, tmp_path, mqtt_url=broker.url, mqtt_lease_seconds=3)
        server.command[1:3] = ["-c", FAULTY_SERVICE]
        with server, Collector(broker) as collector:
            unit = connected(server).trained()
            server.stop()  # so that all come at once
            for row in range(10):
                if row in (3, 6):
                    collector.send(unit, "kill" if row == 3 else "wedge")
                collector.send(unit, table(ROWS[[row]], start=row)).wait_for_publish(PATIENCE)
            for _ in range(5):  # once among the others, then twice on each alone
                server.launch().process.wait(PATIENCE)
            stored(server.launch().wait().unit(unit.name), 10)

            collector.send(unit, "kill")
            collector.send(unit, "wedge")
            collector.send(unit, table(ROWS[[10]], start=10))
            stored(unit, 11)
            assert unit.get("samples")["rows"] == ROWS[:11].tolist()
            assert "died or hung 2 times" in server.log.read_text()


def test_a_message_that_the_mqtt_library_cannot_take_holds_up_no_other(site, collector):
    unit = site.trained()
    collector.send(unit, json.dumps(table(ROWS[[0]])), key="\ufeffkey")
    for row in range(1, 40):
        collector.send(unit, table(ROWS[[row]], start=row))
    stored(unit, 39)
    eventually(lambda: "properties cannot be read" in site.log.read_text())
