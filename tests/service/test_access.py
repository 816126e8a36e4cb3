"""Nobody gets in uninvited."""

import asyncio
import json
import socket
import subprocess
from contextlib import closing
from pathlib import Path

import httpx
import pytest
from pydantic import SecretStr

from eigenwatch.api.access import Access
from eigenwatch.monitoring.store import Store
from eigenwatch.monitoring.tokens import Tokens
from eigenwatch.storage.admin.migrate import migrate
from eigenwatch.storage.database import Database
from tests.harness import Server, ok, refusal, table, timeline

ADMIN = "the-admin-secret"


@pytest.mark.parametrize(
    ("headers", "cause"),
    [
        ({"Host": "plant.example"}, "Host"),
        ({"Host": "127.0.0.1.plant.example"}, "Host"),
        ({"Origin": "https://plant.example"}, "origin"),
        ({"Origin": "http://127.0.0.1:1"}, "origin"),
        ({"Origin": "null"}, "origin"),
        ({"X-Forwarded-For": "127.0.0.1"}, "proxy"),
        ({"Forwarded": "for=127.0.0.1"}, "proxy"),
        ({"X-Real-IP": "127.0.0.1"}, "proxy"),
    ],
)
def test_without_tokens_neither_a_web_page_nor_a_proxy_gets_in(server, headers, cause):
    detail = refusal(server.http.get("/v1/monitors", headers=headers), 403)
    assert cause in detail
    assert "EIGENWATCH_ADMIN_TOKEN" in detail


@pytest.mark.parametrize("host", ["localhost:8000", "127.0.0.1", "[::1]:8000"])
def test_without_tokens_local_callers_and_the_services_own_pages_do(server, host):
    headers = {"Host": host, "Origin": f"http://{host}"}
    assert ok(server.http.get("/v1/caller", headers=headers)) == {"name": "local", "role": "admin"}


def test_without_tokens_nginx_does_not_even_if_it_adds_no_header(server):
    with socket.create_connection(("127.0.0.1", server.port)) as proxy:
        proxy.sendall(b"GET /v1/monitors HTTP/1.0\r\nHost: 127.0.0.1\r\nConnection: close\r\n\r\n")
        assert b"came through a proxy" in proxy.makefile("rb").read()


def test_without_tokens_another_machine_does_not():
    async def call():  # in process: only the peer's address is made up
        transport = httpx.ASGITransport(Access(None, Tokens(None, None)), client=("192.0.2.7", 1234))
        async with httpx.AsyncClient(transport=transport) as client:
            return await client.get("http://localhost/v1/monitors")

    assert "another machine" in refusal(asyncio.run(call()), 403)


def test_serving_on_another_address_without_a_token_is_refused(tmp_path):
    server = Server(f"sqlite:///{tmp_path}/db", tmp_path)
    ended = subprocess.run(
        [*server.command, "--host=0.0.0.0"], env=server.env, capture_output=True, text=True, timeout=60
    )
    assert ended.returncode == 1
    assert "EIGENWATCH_ADMIN_TOKEN" in ended.stderr


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guarded")
    with Server(f"sqlite:///{folder}/db", folder, admin_token=ADMIN) as server:
        yield server


def new_token(server, name, role):
    return ok(server.http.post("/v1/tokens", json={"name": name, "role": role}), 201)["token"]


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


def test_with_tokens_only_the_probes_and_static_pages_are_open(guarded):
    nobody = {"Authorization": ""}
    for path in ("/healthz", "/readyz", "/docs", "/openapi.json"):
        assert guarded.http.get(path, headers=nobody).is_success
    for path, methods in guarded.get("/openapi.json")["paths"].items():
        for method in methods if path not in ("/healthz", "/readyz") else ():
            for headers in (nobody, bearer("wrong")):
                response = guarded.http.request(method, path, headers=headers)
                assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer")


@pytest.mark.parametrize("role", ["read", "ingest", "operate", "admin"])
def test_a_role_may_do_its_job_and_no_more(guarded, role):
    headers, monitor = bearer(new_token(guarded, f"the {role} role", role)), "/v1/monitors/absent"
    calls = {
        ("GET", "/v1/alarms"): {"read", "operate"},
        ("GET", "/metrics"): {"read", "operate"},
        ("POST", f"{monitor}/backtest"): {"read", "operate"},
        ("POST", f"{monitor}/comparison"): {"read", "operate"},
        ("POST", f"{monitor}/samples"): {"ingest", "operate"},
        ("POST", "/v1/samples"): {"ingest", "operate"},
        ("POST", f"{monitor}/fleet"): {"operate"},
        ("POST", "/v1/alarms/0/acknowledge"): {"operate"},
        ("POST", f"{monitor}/reset"): {"operate"},
        ("PATCH", monitor): {"operate"},
        ("DELETE", monitor): set(),
        ("GET", "/v1/tokens"): set(),
        ("POST", "/v1/tokens"): set(),
    }
    for call, roles in calls.items():
        allowed = guarded.http.request(*call, headers=headers).status_code != 403
        assert allowed == (role in roles | {"admin"}), call


def test_a_named_token_signs_its_events_is_never_stored_or_logged_and_can_be_revoked(guarded):
    secret, unit = new_token(guarded, "night shift", "operate"), guarded.trained(policy={"on_delay": 1})
    assert "taken" in refusal(
        guarded.http.post("/v1/tokens", json={"name": "night shift", "role": "read"}), 409
    )
    path = f"/v1/alarms/{unit.send(table(timeline('x')))['alarms'][0]['id']}/acknowledge"
    assert ok(guarded.http.post(path, headers=bearer(secret)))["acknowledged_by"] == "night shift"
    assert [event["actor"] for event in unit.events()[-3:]] == ["admin", None, "night shift"]

    assert guarded.http.delete("/v1/tokens/night shift").status_code == 204
    assert secret not in refusal(guarded.http.post(path, headers=bearer(secret)), 401)
    for file in Path(guarded.log).parent.iterdir():
        assert secret.encode() not in file.read_bytes()
        assert ADMIN.encode() not in file.read_bytes()
    logged = [json.loads(line) for line in guarded.log.read_text().splitlines()]
    assert any(line["message"] == "acknowledged" and line["actor"] == "night shift" for line in logged)


def test_no_token_can_be_made_without_an_admin_token(server):
    reply = server.http.post("/v1/tokens", json={"name": "later", "role": "admin"})
    assert "EIGENWATCH_ADMIN_TOKEN" in refusal(reply, 403)
    assert server.get("/v1/tokens")["items"] == []


def test_tokens_that_no_admin_stands_behind_are_revoked_at_the_start(database_url, tmp_path):
    makers = {"planted": "local", "its child": "planted", "remade": "admin", "deputy's": "remade"}
    with closing(Database(database_url)) as database:
        migrate(database)
        tokens = Tokens(Store(database), SecretStr(ADMIN))
        tokens.create("remade", "admin", "local")
        tokens.revoke("remade", "admin")
        secrets = {name: tokens.create(name, "admin", maker)[1] for name, maker in makers.items()}
    with Server(database_url, tmp_path, admin_token=ADMIN) as server:
        valid = [n for n in secrets if server.http.get("/v1/caller", headers=bearer(secrets[n])).is_success]
        revoked = [event["detail"] for event in server.get("/v1/events")["items"][-2:]]
    assert valid == ["remade", "deputy's"]
    assert [(one["name"], "admin token" in one["reason"]) for one in revoked] == [
        ("its child", True),
        ("planted", True),
    ]


@pytest.mark.parametrize("lines", [("wait=10", "respond-async"), ("respond-async", "wait=10")])
def test_a_list_may_come_in_several_header_lines(server, lines):
    reply = server.unit().post("models", table(timeline("...")), [("Prefer", line) for line in lines])
    assert (reply.status_code, reply.headers["preference-applied"]) == (202, "respond-async")
