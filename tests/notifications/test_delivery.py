"""From a fault in the samples to a mail server and a webhook."""

import re
import subprocess
import sys
import threading
from contextlib import ExitStack

import pytest

from eigenwatch.demo.plant import TAGS, Reactor
from tests.harness import Server, empty_database, eventually, free_port, ok, refusal, table, timeline
from tests.notifications.peers import PASSWORD, Listener, MailServer

TOKEN = "t0ken-of-the-hook"
FAULT = "xxxxx" + "." * 10  # raises an alarm and clears it


def configured(database_url, folder, routes, **settings):
    (folder / "eigenwatch.toml").write_text(routes)
    server = Server(database_url, folder, log_level="debug", **settings)
    server.command.append(f"--config={folder / 'eigenwatch.toml'}")
    server.env |= {"MAIL_PASSWORD": PASSWORD, "HOOK_TOKEN": TOKEN, "NO_PROXY": "127.0.0.1"}
    return server


def state(server, route, target="hook"):
    states = server.get("/v1/notifications")["items"]
    return next(one for one in states if (one["route"], one["target"]) == (route, target))


@pytest.fixture(scope="module")
def mail():
    with MailServer() as running:
        yield running


@pytest.fixture(scope="module")
def hook():
    with Listener() as running:
        yield running


@pytest.fixture(scope="module")
def site(mail, hook, tmp_path_factory):
    folder = tmp_path_factory.mktemp("notifying")
    routes = f"""
        [routes.shift]
        monitors = ["reactor *"]
        targets.dead = "json://127.0.0.1:{free_port()}/${{HOOK_TOKEN}}"
        targets.mail = "{mail.url("nobody@example.com,ann@example.com")}"
        targets.locked = "{mail.url("bo@example.com", password="wr0ng-password")}"

        [routes.chosen]
        monitors = ["chosen-?"]
        kinds = ["process"]
        priorities = ["low"]
        events = ["cleared", "monitor_out_of_service"]
        targets.hook = "{hook.url("chosen")}"

        [routes.shelf]
        monitors = ["shelf*"]
        events = ["raised", "cleared"]
        targets.hook = "{hook.url("shelf")}"

        [routes.flood]
        monitors = ["flood"]
        digest_after = 3
        digest_seconds = 1
        targets.hook = "{hook.url("flood")}"

        [routes.outage]
        monitors = ["outage"]
        targets.hook = "{hook.url("outage")}"
    """
    with (
        empty_database("sqlite", folder) as url,
        configured(url, folder, routes, public_url="https://plant.example.com/watch/") as server,
    ):
        yield server
        said = server.http.get("/metrics").text + server.http.get("/v1/notifications").text
    assert not re.search("s3cret|wr0ng|t0ken", said + server.log.read_text())


def test_a_mail_has_the_culprit_its_value_and_a_link_whatever_other_targets_do(site, mail):
    unit, rows = site.unit("reactor 1"), [TAGS, TAGS.values(), *Reactor(seed=1).run(1000)]
    unit.train("\n".join(",".join(map(str, row)) for row in rows).encode(), method="pca")
    fault = timeline("xxxxx")
    fault[:, 0] = 250.5
    (alarm,) = unit.send(table(fault))["alarms"]

    (letter,) = eventually(lambda: mail.mails("reactor 1"))
    tag, its_unit = next(iter(TAGS.items()))
    assert letter["To"] == "ann@example.com"
    assert letter["Subject"] == f"reactor 1: process alarm {alarm['id']} raised (high priority)"
    assert f"{tag} reads 250.5 {its_unit}, expected " in letter.get_content()
    assert "(0% of the blame)" not in letter.get_content()
    assert letter.get_content().split()[-1] == f"https://plant.example.com/watch/#/alarms/{alarm['id']}"
    for target, cause in {"dead": "connection was refused", "mail": "recipient", "locked": "login"}.items():
        assert cause in eventually(lambda target=target: state(site, "shift", target)["failure"])


def test_a_route_chooses_by_monitor_kind_priority_and_type(site, hook):
    other, urgent, wanted = (
        site.trained(name, policy={"priority": priority})
        for name, priority in {"chosen-10": "low", "chosen-1": "high", "chosen-2": "low"}.items()
    )
    for unit in (other, urgent, wanted):
        unit.send(table(timeline(FAULT)))
    urgent.patch(out_of_service="turnaround")

    eventually(lambda: len(hook.posts("chosen")) >= 2)
    assert hook.titles("chosen") == [
        f"chosen-2: process alarm {wanted.alarms()[0]['id']} cleared (low priority)",
        "chosen-1: monitor out of service",
    ]
    assert "turnaround" in hook.posts("chosen")[1]["message"]
    assert hook.posts("chosen")[1]["message"].endswith("/#/monitors/chosen-1")


def test_shelved_alarms_are_silent_until_one_comes_back_active(site, hook):
    unit = site.trained("shelf")
    (first,) = unit.send(table(timeline("xxxxx")))["alarms"]
    eventually(lambda: hook.posts("shelf"))
    ok(site.http.post(f"/v1/alarms/{first['id']}/shelve", json={"seconds": 600, "reason": "repair"}))
    unit.send(table(timeline("." * 10 + FAULT + "xxxxx"), start=5))
    site.trained("shelf-mate").send(table(timeline("xxxxx")))
    eventually(lambda: len(hook.posts("shelf")) >= 2)
    ok(site.http.post(f"/v1/alarms/{first['id']}/unshelve"))

    eventually(lambda: len(hook.posts("shelf")) >= 3 and not state(site, "shelf")["backlog"])
    assert hook.titles("shelf") == [
        f"shelf: process alarm {first['id']} raised (high priority)",
        f"shelf-mate: process alarm {first['id'] + 3} raised (high priority)",
        f"shelf: process alarm {first['id'] + 2} back from its shelf (high priority)",
    ]


def test_a_flood_becomes_digests_that_name_every_alarm(site, hook):
    unit = site.trained("flood")
    for start, faults, messages in [(0, 2, 2), (30, 2, 3), (60, 25, 4)]:
        unit.send(table(timeline(FAULT * faults), start=start))
        eventually(lambda messages=messages: len(hook.posts("flood")) >= messages)

    assert hook.titles("flood")[2:] == ["Digest of 2 events on flood", "Digest of 25 events on flood"]
    named = re.findall(r"process alarm (\d+) raised", str(hook.posts("flood")))
    assert list(map(int, named)) == [alarm["id"] for alarm in unit.alarms()]


def test_what_a_target_missed_shows_as_its_backlog_and_comes_in_order_when_it_is_back(site, hook):
    unit, labels = site.trained("outage"), {"route": "outage", "target": "hook"}
    hook.down.add("outage")
    unit.send(table(timeline(FAULT * 2)))

    assert "503" in eventually(lambda: state(site, "outage")["failure"])
    assert state(site, "outage").items() >= {"backlog": 2, "failing": True, "last_success_at": None}.items()
    assert site.metric("eigenwatch_notification_failing", **labels) == 1
    assert site.metric("eigenwatch_notification_backlog", **labels) == 2

    hook.down.remove("outage")
    eventually(lambda: not state(site, "outage")["backlog"])
    assert [int(title.split()[3]) for title in hook.titles("outage")] == [a["id"] for a in unit.alarms()]
    assert site.metric("eigenwatch_notification_failing", **labels) == 0
    assert site.metric("eigenwatch_notification_last_success_timestamp_seconds", **labels) > 0


def test_the_test_command_says_what_became_of_each_message(site, mail):
    command = [sys.executable, "-m", "eigenwatch", "test-notifications", "shift", f"--url={site.url}"]
    ended = subprocess.run(command, capture_output=True, text=True)

    outcomes = {line.split()[1]: line for line in ended.stdout.splitlines()[2:]}
    assert (ended.returncode, list(outcomes)) == (1, ["dead", "mail", "mail.2", "locked"])
    assert "The connection was refused." in outcomes["dead"]
    assert "Sent." in outcomes["mail.2"]
    assert [letter["To"] for letter in mail.mails("test notification")] == ["ann@example.com"]


def test_a_test_can_name_only_a_route_of_the_file(site, server):
    assert "shift, chosen" in refusal(site.http.post("/v1/notifications/test?route=night"), 404)
    assert "--config" in refusal(server.http.post("/v1/notifications/test"), 404)


@pytest.mark.slow
def test_nothing_is_lost_over_a_restart_an_outage_or_a_replicas_death(database_url, tmp_path):
    with ExitStack() as stack:
        hook, mail = stack.enter_context(Listener()), MailServer()
        old = f'[routes.old]\ntargets.mail = "{mail.url("ann@example.com")}"\n'
        new = f'[routes.new]\ntargets.hook = "{hook.url("new")}"\n'
        first = stack.enter_context(configured(database_url, tmp_path, old))
        unit = first.trained("kiln")
        unit.send(table(timeline(FAULT)))
        eventually(lambda: state(first, "old", "mail")["failing"])

        (tmp_path / "eigenwatch.toml").write_text(old + new)
        first.restart()
        stack.enter_context(mail)
        (letter,) = eventually(lambda: mail.mails("alarm 1 raised"))
        assert f"{first.url}/#/alarms/1" in letter.get_content()

        second = stack.enter_context(configured(database_url, tmp_path, old + new))
        second.unit("kiln").send(table(timeline(FAULT), start=15))
        eventually(lambda: not any(one["backlog"] for one in second.get("/v1/notifications")["items"]))
        assert [title.split()[3] for title in hook.titles("new")] == ["2"]
        assert len(mail.mails("raised")) == 2

        hook.down.add("new")
        hook.held["new"] = answer = threading.Event()
        unit.send(table(timeline(FAULT), start=30))
        eventually(lambda: len(hook.asked) == 2)
        first.kill()  # with the message on its way
        hook.down.clear()
        answer.set()
        eventually(lambda: len(hook.posts("new")) == 2 and mail.mails("alarm 3 raised"), 60)
        assert [title.split()[3] for title in hook.titles("new")] == ["2", "3"]
