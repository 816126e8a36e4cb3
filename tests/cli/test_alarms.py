import re

import pytest

from eigenwatch.cli.terminal import printable
from tests.harness import ok, stamp, table, timeline
from tests.service.test_first_out import CONSEQUENCE, PRECURSOR, breakdown


@pytest.fixture(scope="module")
def unit(server):
    """120 alarms, two seconds apart; the last is active, and the first acknowledged."""
    unit = server.trained(policy={"on_delay": 1, "off_delay": 1})
    first, *_ = unit.send(table(timeline(".x" * 120)))["alarms"]
    comment = "[bold]valve[/] :fire: \x1b[2J sticks"
    ok(server.http.post(f"/v1/alarms/{first['id']}/acknowledge", json={"comment": comment}))
    return unit


@pytest.mark.parametrize(
    ("options", "seconds"),
    [
        ("--limit 2", [239, 237]),
        ("--limit 500", range(239, 0, -2)),
        ("--state active", [239]),
        ("--kind feed", []),
        ("--acknowledged", [1]),
        (f"--unacknowledged --to {stamp(6)}", [5, 3]),
        (f"--from {stamp(236)}", [239, 237]),
    ],
)
def test_alarms_come_filtered_and_newest_first(options, seconds, eigenwatch, unit):
    found = eigenwatch("alarms", "--monitor", unit.name, "--json", *options.split()).json

    assert [alarm["raised_at"] for alarm in found["items"]] == [stamp(second) for second in seconds]


def test_the_table_has_a_line_per_alarm_and_says_when_there_are_more(eigenwatch, unit):
    _, _, newest, older, note = eigenwatch("alarms", "--monitor", unit.name, "--limit", 2).text.splitlines()

    assert all(part in newest for part in ("2024-03-01 00:03:59", "active", "FI-101"))
    assert "cleared after 0:00:01" in older
    assert "--limit" in note
    assert eigenwatch("alarms", "--monitor", unit.name, "--kind", "feed").text == "No alarms.\n"


def test_a_comment_is_shown_as_text_and_never_obeyed(eigenwatch, unit):
    text = eigenwatch("alarms", "--monitor", unit.name, "--acknowledged").text

    assert r"[bold]valve[/] :fire: \x1b[2J sticks" in text


def test_only_control_characters_are_spelled_out():
    assert printable("Δp °C 温度") == "Δp °C 温度"
    assert printable("a\r\n\x9b\u202e\udcff") == r"a\r\n\x9b\u202e\udcff"


def test_the_first_out_stands_beside_the_latest_and_comments_under_the_table(eigenwatch, server):
    unit = server.trained()
    (alarm,) = unit.send(table(breakdown()))["alarms"]
    eigenwatch("comment", alarm["id"], "Seal leaks.")
    eigenwatch("comment", alarm["id"], "Seal replaced.")
    header, _, culprits, first, second = eigenwatch("alarms", "--monitor", unit.name).text.splitlines()

    assert culprits[header.index("First out") :].startswith(f"{PRECURSOR} 100%")
    assert re.match(rf"{CONSEQUENCE} 7\d%, {PRECURSOR} 2\d%", culprits[header.index("Latest") :])
    assert first.startswith(f"Alarm {alarm['id']}, local at 20")
    assert (first.split("UTC: ")[1], second.split("UTC: ")[1]) == ("Seal leaks.", "Seal replaced.")


def test_accepting_clears_the_alarm_and_keeps_the_comment(eigenwatch, server):
    unit = server.trained()
    (alarm,) = unit.send(table(timeline("." * 10 + "x" * 70)))["alarms"]
    assert "is accepted and cleared" in eigenwatch("accept", alarm["id"], "--comment", "New feed.").text
    assert [(each["state"], each["comment"]) for each in unit.alarms()] == [("cleared", "New feed.")]
