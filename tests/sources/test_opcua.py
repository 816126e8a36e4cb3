"""The OPC UA source against node-opcua, which takes seconds to start; so one serves the whole file."""

import asyncio
import json
import math
import stat
import time
import tomllib
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from asyncua import ua
from asyncua.crypto import cert_gen
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.x509.oid import ExtendedKeyUsageOID
from typer.testing import CliRunner

from eigenwatch.cli import app
from eigenwatch.configuration import load_configuration
from eigenwatch.connectors.opcua import certificates, history, nodes, session
from eigenwatch.connectors.opcua.access import Access
from eigenwatch.connectors.opcua.source import OpcUaSource
from eigenwatch.connectors.opcua.subscription import Subscription
from eigenwatch.demo.plant import TAGS, Reactor
from eigenwatch.domain import clock
from eigenwatch.domain.errors import EigenwatchError, InvalidError
from eigenwatch.domain.span import Span
from tests.harness import Server, eventually, table
from tests.peers.opcua import PASSWORD, OpcUaServer

PERIOD = 250  # milliseconds between a monitor's rows
PAST = Reactor(seed=1).run(400)
PAST_TIMES = 1_700_000_000_000 + 1000 * np.arange(len(PAST))  # in the server's history from the start


def nodes_of(folder):
    return {f"{folder}.{tag}": f"nsu=urn:plant;s={folder}.T{at}" for at, tag in enumerate(TAGS)}


def readings(folder, row, at=None):
    return [(f"{folder}.T{column}", value, at) for column, value in enumerate(row.tolist())]


def declare(path, tags, **keys):
    lines = [f"{key} = {json.dumps(value)}" for key, value in {"type": "opcua", **keys}.items()]
    path.write_text("\n".join(["[sources.plc]", *lines, *(f'tags."{t}" = "{n}"' for t, n in tags.items())]))
    return path


def opcua(*arguments, **keys):
    """What the command prints; keys become its options."""
    options = [f"--{key.replace('_', '-')}={value}" for key, value in keys.items() if value]
    environment = {"OPCUA_PASSWORD": PASSWORD}
    return (
        CliRunner()
        .invoke(app, ["opcua", *arguments, *options], env=environment, catch_exceptions=False)
        .stdout
    )


def browse(peer, *arguments, **keys):
    return opcua("browse", peer.url, *arguments, **peer.access | {"url": None, "password": None} | keys)


@pytest.fixture(scope="module")
def peer(tmp_path_factory):
    with OpcUaServer(tmp_path_factory.mktemp("opcua"), len(TAGS)) as running:
        running.write(
            [
                r
                for row, at in zip(PAST, PAST_TIMES.tolist(), strict=True)
                for r in readings("Reactor", row, at)
            ]
        )
        running.write([("Odd.String", "open\x1b[2J", None), ("Odd.Boolean", True, None)])
        yield running


@pytest.mark.parametrize(
    ("keys", "told"),
    [
        ({"url": "http://plc"}, "such as opc.tcp://"),
        ({"url": "opc.tcp://me:hunter2@plc"}, "not in the URL"),
        ({"security": "none", "username": "me", "password": "hunter2"}, "password_in_clear = true"),
        ({"security": "sign", "username": "me", "password": "hunter2"}, "password_in_clear = true"),
        ({"security": "none", "server_fingerprint": "ab" * 32}, "cannot be checked"),
        ({"server_fingerprint": "ab" * 20}, "SHA-256"),
        ({"tags": {"flow": "Plant/Flow"}}, "the node of 'flow'"),
        ({"tags": {"flow": "ns=70000;i=1"}}, "the node of 'flow'"),
    ],
)
def test_an_unsafe_or_mistaken_source_is_refused_at_the_start(keys, told, tmp_path):
    path = declare(tmp_path / "plant.toml", **{"url": "opc.tcp://127.0.0.1", "tags": {"a": "i=1"}} | keys)
    with pytest.raises(InvalidError, match=told) as refusal:
        load_configuration(path)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("content", "status", "expected"),
    [
        (1.5, "Good", 1.5),
        (True, "Good", 1),
        (-3, "GoodLocalOverride", -3),
        (1.5, "UncertainLastUsableValue", math.nan),
        (1.5, "BadSensorFailure", math.nan),
        (math.inf, "Good", math.nan),
        ("1.5", "Good", math.nan),
        ([1.5], "Good", math.nan),
    ],
)
def test_only_a_good_number_is_a_reading(content, status, expected):
    value = ua.DataValue(ua.Variant(content), ua.StatusCode(getattr(ua.StatusCodes, status)))
    np.testing.assert_equal(nodes.number(value), expected)


def test_a_device_whose_clock_is_ahead_or_absent_gets_the_servers_time():
    learnt = datetime.fromtimestamp(1000, UTC)
    stamps = (learnt - timedelta(seconds=1), learnt + timedelta(hours=1), ua.get_win_epoch(), None)
    found = [nodes.moment(ua.DataValue(SourceTimestamp=stamp, ServerTimestamp=learnt)) for stamp in stamps]
    assert found == [999_000_000, *[1_000_000_000] * 3]


def test_an_authority_vouches_only_for_the_host_that_it_named(tmp_path):
    key, server_key = cert_gen.generate_private_key(), cert_gen.generate_private_key()
    names, use = [x509.DNSName("PLC-1")], [ExtendedKeyUsageOID.SERVER_AUTH]
    authority = cert_gen.generate_self_signed_app_certificate(key, "Plant CA", {}, names, [])
    impostor = cert_gen.generate_self_signed_app_certificate(server_key, "Plant CA", {}, names, use)
    request = cert_gen.generate_app_certificate_signing_request(server_key, "PLC", {}, names, use)
    issued, expired = (cert_gen.sign_certificate_request(request, authority, key, days) for days in (1, 1e-9))
    (path := tmp_path / "ca.crt").write_bytes(authority.public_bytes(serialization.Encoding.PEM))

    certificates.check_server(issued, Access(url="opc.tcp://plc-1", server_certificate=path))
    for shown, host, told in (
        (issued, "plc-2", "not issued for the host plc-2"),
        (expired, "plc-1", "is valid only from"),
        (impostor, "plc-1", "not the one that the configuration trusts"),
    ):
        with pytest.raises(InvalidError, match=told):
            certificates.check_server(shown, Access(url=f"opc.tcp://{host}", server_certificate=path))


@pytest.mark.slow
def test_each_refusal_on_the_way_to_a_first_connection_says_what_to_do(peer, tmp_path, monkeypatch):
    def refusal(**keys):
        with pytest.raises(EigenwatchError) as raised:
            opcua("browse", peer.url, **keys)
        return str(raised.value)

    monkeypatch.chdir(tmp_path)
    fingerprint = peer.access["server_fingerprint"]
    assert "`eigenwatch opcua certificate`" in refusal()
    opcua("certificate")
    assert stat.S_IMODE((tmp_path / "opcua-client.key").stat().st_mode) == 0o600
    with pytest.raises(InvalidError, match="exists"):
        opcua("certificate")

    # The server offers an open endpoint too, which must not be fallen back on.
    assert f'server_fingerprint = "{fingerprint}"' in refusal()
    assert "is not the one" in refusal(server_fingerprint="ab" * 32)
    assert "is not the one" in refusal(server_certificate="opcua-client.der")
    assert "does not offer" in refusal(server_fingerprint=fingerprint, security_policy="Basic256")
    assert "opcua-client.der to the server's trusted" in refusal(server_fingerprint=fingerprint)
    with pytest.raises(InvalidError, match="refused the login"):
        browse(peer, username="visitor")


@pytest.mark.slow
def test_browsing_shows_the_nodes_and_writes_a_source_that_loads(peer, tmp_path, monkeypatch):
    listing = browse(peer, server_fingerprint=None, server_certificate=peer.certificate)
    lines = {line.split()[0]: line.split()[1:] for line in listing.splitlines()}
    assert lines["Plant/Reactor/T0"] == ["nsu=urn:plant;s=Reactor.T0", str(PAST[-1, 0]), "Good", "yes"]
    assert lines["Plant/Odd/String"] == ["nsu=urn:plant;s=Odd.String", r"open\x1b[2J", "Good"]
    assert "Reactor/T0" in opcua("browse", peer.url, "Plant", security="none")
    assert "Reactor/T0" not in browse(peer, "Plant", depth=1, security="sign", username=None)

    (path := tmp_path / "plant.toml").write_text(written := browse(peer, "Plant", toml="plc"))
    assert tomllib.loads(written)["sources"]["plc"]["password"] == "${OPCUA_PASSWORD}"
    monkeypatch.setenv("OPCUA_PASSWORD", PASSWORD)
    source = load_configuration(path).sources["plc"]
    assert source.tags['Odd.Flow "A"\\°C'] == 'nsu=urn:plant;s=Odd.Flow "A"\\°C'
    assert "Odd.String" not in source.tags
    assert next(source.history(("Reactor.T0",), Span())).tags == ("Reactor.T0",)


@pytest.mark.slow
def test_history_comes_whole_through_pages_and_pieces(peer, monkeypatch):
    monkeypatch.setattr(history, "READINGS_PER_REPLY", 25 * len(TAGS))
    source = OpcUaSource(type="opcua", tags=nodes_of("Reactor") | nodes_of("Live"), **peer.access)
    span = Span(1000 * int(PAST_TIMES[10]) + 500_000, 1000 * int(PAST_TIMES[-10]))
    pieces = list(source.history(None, span))

    ends = [span.start - 1, *(piece.span.end for piece in pieces)]
    assert [piece.span.start - 1 for piece in pieces] + [span.end] == ends
    assert len(pieces) > 1
    for column, tag in enumerate(nodes_of("Reactor")):
        values = np.concatenate([piece.values[piece.tag_of == piece.tags.index(tag)] for piece in pieces])
        assert values.tolist() == PAST[10:-9, column].tolist()  # the first is what stood at the start
    with pytest.raises(InvalidError, match="no history"):
        next(source.history(tuple(nodes_of("Live")), span))


class Plant:
    """Writes the same rows to the nodes with history and to those without, and knows what stood when."""

    def __init__(self, peer):
        self._peer, self._rows, self.written = peer, iter(Reactor(seed=2).run(5000)), []

    def step(self):
        row = next(self._rows)
        self.written += self._peer.write(readings("Reactor", row) + readings("Live", row))
        return self.written[-1][2]

    def run(self, milliseconds):
        end = self.step() + milliseconds
        eventually(lambda: self.step() > end)
        return end

    def run_until_stored(self, unit):
        now = self.step()
        eventually(lambda: self.step() and stored(unit)[0].max(initial=0) > now, 90)

    def history(self, node):
        own = [
            (at, value if "Bad" not in str(rest) else math.nan)
            for n, value, at, *rest in self.written
            if n == node
        ]
        return np.array(own).T

    def stood(self, folder, times):
        histories = (self.history(f"{folder}.T{column}") for column in range(len(TAGS)))
        return np.transpose([values[at.searchsorted(times, "right") - 1] for at, values in histories])


def stored(unit):
    """Milliseconds and values of the rows that have any."""
    page = unit.get("samples", limit=10_000)
    if not page["rows"]:
        return np.empty(0), np.empty(0)
    times = np.array([round(1000 * datetime.fromisoformat(at).timestamp()) for at in page["timestamps"]])
    values = np.array(page["rows"], float)[:, [page["tags"].index(tag) for tag in TAGS]]
    known = ~np.isnan(values).all(axis=1)
    return times[known], values[known]


@pytest.fixture(scope="module")
def site(peer, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    tags = nodes_of("Reactor") | nodes_of("Live") | {f"Typo.{next(iter(TAGS))}": "ns=2;s=Nothing"}
    config = declare(folder / "plant.toml", tags, sampling_seconds=0, delay_seconds=1, **peer.access)
    with Server(f"sqlite:///{folder / 'e.db'}", folder, config=config, source_lease_seconds=2) as service:
        yield service


@pytest.mark.slow
def test_training_from_history_gives_the_model_that_the_same_rows_give_as_a_file(site):
    pulled, posted = site.unit(), site.unit()
    start, end = (datetime.fromtimestamp(at / 1000, UTC).isoformat() for at in PAST_TIMES[[0, -1]])
    card = pulled.train(
        None, method="pca", source="plc", site_tags="Reactor.{tag}", **{"from": start, "to": end}
    )
    expected = posted.train(table(PAST), method="pca")
    assert card["limits"] == pytest.approx(expected["limits"])
    site.http.delete(pulled.path).raise_for_status()


@pytest.mark.slow
def test_nothing_is_lost_or_doubled_when_the_service_is_killed_and_then_the_server(peer, site):
    plant = Plant(peer)
    recorded, live, _ = units = [site.unit(name) for name in ("Reactor", "Live", "Typo")]
    for unit in units:
        unit.train(table(PAST, seconds=np.arange(len(PAST)) * PERIOD / 1000), method="pca")
    plant.step()
    for unit in units[::-1]:
        unit.patch(site_tags=f"{unit.name}.{{tag}}")
    plant.run_until_stored(recorded)
    plant.written += peer.write([("Reactor.T0", 0.0, None, "BadSensorFailure")])
    time.sleep(2 * PERIOD / 1000)  # the fault must span a row
    plant.run_until_stored(recorded)
    (state,) = site.get("/v1/sources")["items"]
    assert state["connected"]
    assert f"Typo.{next(iter(TAGS))} (BadNodeIdUnknown)" in state["error"]

    site.kill()
    service_died = plant.step()
    plant.written += peer.write([("Reactor.T1", 0.0, None, "BadSensorFailure")])
    time.sleep(2 * PERIOD / 1000)
    service_launched = plant.run(1000)
    site.launch().wait()
    plant.run_until_stored(recorded)
    unbroken_until = stored(recorded)[0][-1]

    plant.step()
    peer.kill()
    server_died = plant.step()
    eventually(lambda: plant.step() and not site.get("/v1/sources")["items"][0]["connected"])
    eventually(
        lambda: plant.step() and live.get()["status"] in ("no_data", "alarm") and live.alarms(kind="feed")
    )
    plant.run(1000)
    recording_ended, launched = plant.written[-1][2], time.time() * 1000
    peer.start()
    plant.run_until_stored(recorded)

    (times, values), (live_times, live_values) = stored(recorded), stored(live)
    assert len(times) == len(set(times))
    assert PASSWORD not in site.log.read_text()

    np.testing.assert_array_equal(values, plant.stood("Reactor", times))
    assert np.isnan(values).any(axis=0)[:3].tolist() == [True, True, False]
    slots, written_at = np.arange(times[0], times[-1] + 1, PERIOD), plant.history("Reactor.T2")[0]
    is_fresh = slots - written_at[written_at.searchsorted(slots, "right") - 1] <= PERIOD
    assert set(slots[is_fresh | (slots <= unbroken_until)]) <= set(times)
    # Nothing is made up for the time in which the server neither ran nor recorded.
    assert not any((recording_ended + PERIOD < times) & (times < launched + 2 * PERIOD))

    # Without history the outages stay gaps, and the monitor carries on after them.
    np.testing.assert_array_equal(live_values, plant.stood("Live", live_times))
    assert not any((service_died < live_times) & (live_times < service_launched))
    assert not any((server_died < live_times) & (live_times < launched))
    assert live_times[-1] >= times[-1]
    assert all(alarm["cleared_at"] for alarm in live.alarms(kind="feed"))


@pytest.mark.slow
def test_the_channel_is_renewed_without_a_break_though_the_servers_clock_is_slow(peer, monkeypatch):
    class Later(datetime):
        @classmethod
        def now(cls, zone):
            return datetime.now(zone) + timedelta(hours=1)

    now = clock.now
    monkeypatch.setattr(clock, "now", lambda: now() + clock.HOUR)
    monkeypatch.setattr("asyncua.common.connection.datetime", Later)

    async def listen():
        async with session.connect(Access(**peer.access)) as client:
            subscription = Subscription(client, nodes_of("Live"), 0.1)
            await subscription.open()
            for _ in range(3):
                await client.open_secure_channel(renew=True)
                client.uaclient.revolve_security_token()
                renewed = now()
                while subscription.reported_until < renewed + clock.SECOND // 2:
                    await session.server_times(client)
                    await asyncio.sleep(0.05)
                    assert not subscription.failure

    asyncio.run(listen())
