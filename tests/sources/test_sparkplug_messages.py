"""What a host makes of an edge node's messages. npm's `sparkplug-payload` encodes them all."""

import math

import numpy as np
import pytest

from eigenwatch.connectors.sparkplug.backlog import Backlog
from eigenwatch.connectors.sparkplug.network import Network
from eigenwatch.domain import clock
from eigenwatch.domain.columns import select_columns
from eigenwatch.domain.span import Span
from eigenwatch.monitoring.sources.changes import Changes, Hold, Standing, Unit
from tests.peers.sparkplug import Codec, metric

START = 1_700_000_000  # seconds
A, B, MEMBER = "G/N/D/a", "G/N/D/b", "G/N/D/Motor/Speed"


@pytest.fixture(scope="module")
def codec():
    with Codec() as running:
        yield running


def ms(second):
    return round((START + second) * 1000)


class Scene:
    """A node on a clock that the test sets. `rows` are what a monitor with a period of 1 s would get."""

    def __init__(self, codec, monkeypatch):
        self.codec, self.now, self.seq, self.skew = codec, 0, 0, 0
        monkeypatch.setattr(clock, "now", lambda: ms(self.now) * 1000)
        self.network = Network({"G/N": (A, B, MEMBER)}, Backlog((), [clock.SECOND], 5 * clock.SECOND))

    def send(self, second, verb, *metrics, seq=None):
        self.now, self.seq = second, self.seq + 1 if seq is None else seq
        body = self.codec.encode(metrics, seq=self.seq, timestamp=ms(second + self.skew))
        self.network.take(f"spBv1.0/G/{verb}/N" + "/D" * verb.startswith("D"), body)

    def birth(self, second, *metrics, bd_seq=0, a=1, b=2):
        self.send(second, "NBIRTH", metric("bdSeq", bd_seq, "Int64"), seq=0)
        self.send(second, "DBIRTH", *(metrics or (metric("a", a, alias=0), metric("b", b, alias=1))))

    def die(self, second, bd_seq=0):
        self.send(second, "NDEATH", metric("bdSeq", bd_seq, "Int64"), seq=self.seq)

    def asked(self, second):
        self.now = second
        return self.network.to_be_reborn(silent_too=False)

    def rows(self, until, tags=(A, B)):
        end = ms(until) * 1000
        self.got = self.network.collect(end, end)
        hold = Hold(Standing(), Changes.of(self.got.readings, Span(ms(0) * 1000, end)))
        return by_second(hold.rows(tags, [Unit(tags, clock.SECOND)]), tags)

    def history(self, until):
        self.rows(until)
        return {at: row for piece in self.got.history for at, row in by_second(piece.table, (A, B)).items()}


def by_second(table, tags):
    values = select_columns(table.values, table.tags, tags)
    seconds = (table.times // clock.SECOND - START).tolist()
    return dict(zip(seconds, np.where(np.isnan(values), None, values).tolist(), strict=True))


def old(alias, value, second):
    return metric(alias, value, timestamp=ms(second), isHistorical=True)


@pytest.fixture
def scene(codec, monkeypatch):
    return Scene(codec, monkeypatch)


@pytest.mark.parametrize(
    ("type", "sent", "read"),
    [
        *((f"Int{bits}", n, n) for bits in (8, 16, 32) for n in (-1, -(2**bits) // 2, 2**bits // 2 - 1)),
        ("Int8", 233, -23),  # as encoders send it that do not extend the sign
        ("Int16", 65_513, -23),
        ("Int64", -5, -5),
        ("Int64", str(-(2**63)), -(2**63)),
        *((f"UInt{bits}", 2**bits - 1, 2**bits - 1) for bits in (8, 16, 32)),
        ("UInt64", str(2**63 + 2048), 2**63 + 2048),
        ("Float", -1.25, -1.25),
        ("Double", 1e-300, 1e-300),
        ("Double", "Infinity", None),
        ("Boolean", True, 1),
        ("Boolean", False, 0),
        ("DateTime", 1_700_000_000_123, 1_700_000_000_123),
        ("String", "-12.5", -12.5),
        ("String", "ON", 1),
        ("Text", "Comm Fail", None),
        ("UUID", "6f1c2a0e-0000-4000-8000-000000000000", None),
        ("Bytes", "MTI=", None),
        ("Double", None, None),
        ("Int32", None, None),
    ],
)
def test_each_data_type_is_read_in_a_birth_and_by_alias(scene, type, sent, read):
    scene.birth(0, metric("a", sent, type, alias=7), metric("b", 2))
    scene.send(1, "DDATA", metric(7, None, type))
    scene.send(2, "DDATA", metric(7, sent, type))
    assert scene.rows(2) == {0: [read, 2], 1: [None, 2], 2: [read, 2]}


def test_the_data_type_is_the_births(scene):
    scene.birth(0, metric("a", 0, "Int16", alias=0), metric("b", 2))
    scene.send(1, "DDATA", metric(0, 2**16 - 3, "UInt16"))
    assert scene.rows(1)[1] == [-3, 2]


@pytest.mark.parametrize(("code", "read"), [(192, 5), (0, None), (500, None)])
def test_only_good_quality_is_a_reading(scene, code, read):
    scene.birth(0)
    properties = {"engUnit": {"type": "String", "value": "bar"}, "Quality": {"type": "Int32", "value": code}}
    scene.send(1, "DDATA", metric(0, 5, properties=properties))
    scene.send(3, "DDATA", metric(0, 6))
    assert [a for a, _ in scene.rows(3).values()] == [1, read, read, 6]


def test_a_templates_members_are_tags_and_its_definition_is_not(scene):
    def motor(name, speed, **fields):
        return metric(name, {"metrics": [metric("Speed", speed, "Int16")], **fields}, "Template", alias=9)

    scene.birth(0, motor("Motor", -40, templateRef="Drive"), metric("b", 2))
    scene.send(1, "DDATA", motor(9, 50))
    scene.send(2, "DDATA", motor(9, 0, isDefinition=True))
    assert scene.rows(2, (MEMBER,)) == {0: [-40], 1: [50], 2: [50]}
    assert scene.network.unnamed() == [A]


def test_nothing_is_held_after_a_death_but_an_old_will_is_ignored(scene):
    scene.birth(0, bd_seq=4)
    scene.die(1.5, bd_seq=3)
    scene.die(2.5, bd_seq=4)
    scene.send(3.5, "DDATA", metric(0, 9))
    scene.birth(5, bd_seq=5, a=7)
    scene.send(5.5, "DDEATH")
    assert scene.rows(8) == {0: [1, 2], 1: [1, 2], 2: [1, 2], 5: [7, 2]}
    assert [(death.name, death.at) for death in scene.got.deaths] == [
        ("G/N", ms(2.5) * 1000),
        ("G/N/D", ms(5.5) * 1000),
    ]


@pytest.mark.parametrize("skew", [-3600, 3600])
def test_a_node_with_a_wrong_clock_comes_back_from_its_death(scene, skew):
    scene.skew = skew
    scene.birth(0)
    scene.die(0.5)
    scene.birth(3, bd_seq=1, a=7)
    scene.send(4, "DDATA", metric(1, 8, timestamp=ms(4 + skew)))
    assert scene.rows(5)[5] == [7, 8]


def test_a_device_that_is_not_born_again_is_not_held(scene):
    scene.birth(0)
    scene.send(1.5, "NBIRTH", seq=0)
    assert list(scene.rows(5)) == [0, 1]


def test_a_gap_ends_the_hold_of_what_may_have_changed_and_asks_for_a_birth(scene):
    scene.birth(0)
    scene.send(1.5, "DDATA", metric(0, 5), seq=3)
    assert scene.rows(3) == {0: [1, 2], 1: [1, 2], 2: [5, None], 3: [5, None]}
    assert scene.asked(3) == ["G/N"]


def test_overtaking_repeating_and_wrapping_round_are_no_gap(scene):
    scene.send(0, "NBIRTH", seq=253)
    scene.send(0, "DBIRTH", metric("a", 1, alias=0), metric("b", 2, alias=1))
    scene.send(1.1, "DDATA", metric(0, 6), seq=0)
    scene.send(1.2, "DDATA", metric(0, 5, timestamp=ms(0.9)), seq=255)
    scene.send(1.3, "DDATA", metric(0, 6), seq=0)
    scene.send(2.5, "DDATA", metric(0, 7), seq=1)
    assert scene.rows(3) == {0: [1, 2], 1: [5, 2], 2: [6, 2], 3: [7, 2]}
    assert scene.asked(3) == []


@pytest.mark.parametrize("is_born", [False, True])
def test_an_unknown_alias_asks_for_a_birth_at_most_every_ten_seconds(scene, is_born):
    if is_born:
        scene.birth(0)
    asked = []
    for second in range(1, 25):
        scene.send(second, "DDATA", metric(99, 5))
        asked += [second] * len(scene.asked(second))
    assert asked == [1, 11, 21]
    scene.birth(25)
    assert scene.asked(40) == []


def test_what_is_no_payload_or_no_data_is_passed_over(scene):
    scene.birth(0)
    scene.network.take("spBv1.0/G/DDATA/N/D", b'{"a": 5}')
    scene.network.take("spBv1.0/G/DDEATH/N", b"")
    scene.send(0.5, "DCMD", metric(0, 5), seq=1)
    scene.send(0.6, "DDATA", metric(1, 3, timestamp=str(2**64 - 1)))
    assert scene.rows(1)[1] == [1, 3]


def test_history_fills_an_outage_and_leaves_the_live_values_alone(scene):
    scene.birth(0)
    scene.send(1.5, "DDATA", metric(0, 3))
    scene.die(1.9)
    scene.birth(7.5, bd_seq=1, a=6)
    scene.send(7.6, "DDATA", old(0, 6, 5.5))
    scene.send(7.7, "DDATA", old(0, 4, 2.5), old(0, 5, 3.5))
    assert list(scene.rows(7.7)) == [0, 1]
    assert not list(scene.got.history), "more may come"
    assert scene.history(9) == {2: [3, 2], 3: [4, 2], 4: [5, 2], 5: [5, 2], 6: [6, 2], 7: [6, 2]}
    assert scene.history(10) == {}


def test_history_invents_nothing(scene):
    """The node was off before 50 and from 56 to 10**7, and the change of `b` is lost."""
    scene.birth(0)
    scene.die(1.5)
    scene.birth(10**7 + 1.5, bd_seq=1, a=5, b=9)
    scene.send(10**7 + 2, "DDATA", old(0, 4, 50), old(0, 5, 10**7))
    expected = {second: [4, None] for second in range(50, 56)} | {10**7: [5, None], 10**7 + 1: [5, None]}
    got = scene.network.collect(now := ms(10**7 + 3) * 1000, now)
    assert {at: row for p in got.history for at, row in by_second(p.table, (A, B)).items()} == expected
    assert [value for tag, _, value in got.readings if tag == A and not math.isnan(value)] == [1, 5]
