import re

import pytest

from tests.harness import refusal, table, timeline


def test_a_patch_changes_only_what_it_names(service):
    unit = service.trained()
    before = unit.patch(policy={"on_delay": 7})["policy"]
    assert unit.patch(policy={"off_delay": 2})["policy"] == before | {"on_delay": 7, "off_delay": 2}


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ('{"policy": {"on_delay": 0}}', 422, "policy.on_delay"),
        ('{"policy": {"on_delay": true}}', 422, "policy.on_delay"),
        ('{"policy": {"deadband": NaN}}', 422, "JSON"),
        ('{"policy": {"delay": 3}}', 422, "policy.delay"),
        ('{"policy": {"on_delay": 9}, "active_version": 5}', 404, "version 5"),
        ("[" * 100_000, 422, "JSON"),
        (" " * 2_000_000, 413, "limit"),
    ],
    ids=range(7),
)
def test_a_bad_patch_changes_nothing(server, body, status, cause):
    unit = server.trained()
    before = unit.get()
    response = server.http.patch(unit.path, content=body, headers={"Content-Type": "application/json"})
    assert cause in refusal(response, status)
    assert unit.get() == before


def test_a_deleted_monitor_leaves_nothing_to_its_successor(service):
    unit = service.trained("Kühler 2.a", policy={"on_delay": 1})
    unit.send(table(timeline("xxx")))
    assert service.metric("eigenwatch_samples_total", monitor=unit.name) == 3
    assert service.http.delete(unit.path).status_code == 204
    assert service.metric("eigenwatch_samples_total", monitor=unit.name) is None
    again = service.trained(unit.name)
    assert (again.get()["samples"], again.get()["active_version"], again.alarms()) == (0, 1, [])
    assert again.send(table(timeline("xxx")))["counts"]["accepted"] == 3


def test_monitors_are_listed_in_pages(service):
    names = {service.trained().name for _ in range(3)}
    first = service.get("/v1/monitors", limit=2)
    listed = [m["name"] for m in first["items"] + service.get("/v1/monitors", cursor=first["next"])["items"]]
    assert len(set(listed)) == len(listed)
    assert names <= set(listed)


def test_metrics_show_the_last_sample_and_the_alarms(service):
    unit = service.trained(policy={"on_delay": 1, "off_delay": 1})
    reply = unit.send(table(timeline("x..x")))

    def metric(name, **labels):
        return service.metric(f"eigenwatch_{name}", monitor=unit.name, **labels)

    assert metric("statistic", statistic="t2") == reply["statistics"]["t2"][-1]
    assert metric("limit", statistic="spe") == reply["limits"]["spe"]
    assert (metric("alarms_active"), metric("alarms_total"), metric("samples_total")) == (1, 2, 4)
    assert metric("last_sample_timestamp_seconds") == 1709251203
    assert service.metric("eigenwatch_request_duration_seconds_count", route="/v1/monitors/{name}/samples")


def test_the_docs_page_needs_nothing_from_the_internet(server):
    links = re.findall(r'(?:src|href)="([^"]+)"', server.http.get("/docs").text)
    assert len(links) >= 2
    for link in links:
        assert link.startswith("/")
        assert server.http.get(link).is_success


def test_an_unknown_path_is_a_problem_too(server):
    assert "/v1/monitor" in refusal(server.http.get("/v1/monitor"), 404)
