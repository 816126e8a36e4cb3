"""The fleet, the alarm list, the top bar and the sources, with more than fits on a page."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from eigenwatch.demo.plant import TAGS
from tests.console.screen import answer, follow, press, sign_in
from tests.harness import Server, free_port, ok, table, timeline

AT_ONCE = {"on_delay": 1, "off_delay": 1}
TOKEN = "t" * 40
# What sticks out of the screen, and what is printed over its neighbour.
MISPLACED = """() => [...document.querySelectorAll("tbody tr > *, tbody button")].filter((cell) =>
    cell.getBoundingClientRect().right > innerWidth || cell.scrollWidth > cell.clientWidth + 1
).map((cell) => cell.innerText)"""


def test_a_long_list_is_counted_paged_filtered_by_day_and_acknowledged(page, server):
    standing, noisy = server.trained(policy=AT_ONCE), server.trained(policy=AT_ONCE)
    for unit in (standing, noisy):
        unit.patch(labels={"list": noisy.name})
    standing.send(table(timeline(".x")))
    noisy.send(table(timeline(".x" * 120 + "."), start=10))
    page.goto(f"{server.url}/#/alarms?label=list:{noisy.name}")
    rows = page.locator("tbody tr")

    expect(page.get_by_text("121 alarms · 1 active · 121 unacknowledged")).to_be_visible()
    expect(rows.first).to_contain_text(standing.name)
    bar = re.compile(
        r"^\d[1-9][\d,]* active · [\d,]{3,} unack"
    )  # after the priority; other tests add to both
    expect(page.locator("#annunciator")).to_have_text(bar)

    press(page, "Next page")
    expect(rows).to_have_count(21)
    follow(page, "Sources")
    expect(page.get_by_text("No source is read")).to_be_visible()
    page.go_back()
    press(page, "Acknowledge the 21 on this page")
    noisy.send(table(timeline("x"), start=251))
    answer(page, "Acknowledge")
    assert [alarm["acknowledged"] for alarm in noisy.alarms(limit=200)] == [True] * 21 + [False] * 100

    day = page.get_by_label("To", exact=True)
    day.press_sequentially("02022024")  # the same in either order of day and month
    expect(page.get_by_text("No alarm matches")).to_be_visible()
    assert "to=2024-02-02T22%3A59%3A59.999Z" in page.url
    day.fill("2024-03-01")
    page.get_by_label("To, time of day").fill("01:00:05")
    expect(rows).to_have_count(1)
    for width in (768, 390):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(MISPLACED) == []
        assert rows.first.bounding_box()["height"] < 250  # no cell is squeezed into a thin column


def test_nothing_moves_under_the_pointer_and_a_slow_acknowledgement_shows(page, server):
    unit = server.trained(policy=AT_ONCE)
    unit.send(table(timeline(".x.x.")))
    page.goto(f"{server.url}/#/alarms?monitor={unit.name}")
    rows, hanging = page.locator("tbody tr"), []
    aimed = rows.first.get_by_role("button").first
    aimed.hover()
    box, key = aimed.bounding_box(), rows.first.get_attribute("data-key")
    tap = box["x"] + 20, box["y"] + 10

    unit.send(table(timeline("x"), start=5))
    expect(rows).to_have_count(3)
    assert (aimed.bounding_box(), rows.first.get_attribute("data-key")) == (box, key)

    page.route("**/acknowledge", lambda route: hanging.append(route))
    with page.expect_request("**/acknowledge"):
        page.mouse.click(*tap)
    expect(aimed).to_have_text("Sending…")
    page.unroute_all()
    expect(rows.first).to_contain_text("Has left this list")
    page.mouse.click(*tap)
    page.mouse.move(0, 0)
    expect(rows).to_have_count(2)
    assert [alarm["acknowledged"] for alarm in unit.alarms()] == [False, True, False]


def test_the_fleet_is_sorted_searched_and_grouped_by_label(page, server):
    for name, hall in [("Press 10", "east"), ("Press 2", "east"), ("Press 3", "west")]:
        server.trained(name).patch(labels={"hall": hall})
    server.unit("Press 3").send(table(timeline("....xxxxxx")))
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(server.url)
    page.get_by_label("Find a monitor").fill(" press  ")
    names = page.get_by_role("rowheader").get_by_role("link")

    expect(names).to_have_text(["Press 3", "Press 2", "Press 10"])
    assert page.evaluate(MISPLACED) == []
    page.get_by_label("Group by").select_option("hall")
    expect(page.get_by_role("button", name="west")).to_contain_text("Alarm: 1")
    page.get_by_role("button", name="east").click()
    page.reload()
    expect(names).to_have_text(["Press 2", "Press 10"])


@pytest.mark.slow
def test_a_sensor_alarm_leads_with_its_tag_and_values_outlast_the_samples(page, server):
    unit, values = server.trained(), timeline("." * 80 + "x" * 10 + "." * 20)
    values[10:, 5] = np.nan
    unit.send(table(values))
    (sensor,), (process,) = unit.alarms(kind="sensor"), unit.alarms(kind="process")
    page.goto(f"{server.url}/#/alarms/{sensor['id']}")
    expect(page.get_by_label("Tag to trend")).to_have_value(list(TAGS)[5])
    expect(page.get_by_role("rowheader").first).to_have_text(list(TAGS)[5])

    unit.patch(policy={"retention_days": 1})
    assert unit.get()["samples"] == 0
    page.goto(f"{server.url}/#/alarms/{process['id']}")
    read = page.get_by_role("region", name="First out").get_by_role("cell").nth(1).inner_text()
    assert float(read.split()[0]) == pytest.approx(process["first_out"][0]["value"], rel=1e-3)


@pytest.mark.slow
def test_failing_sources_and_targets_say_why_and_a_reader_has_no_buttons(page, tmp_path):
    config = tmp_path / "eigenwatch.toml"
    config.write_text(
        f'[routes.operators]\ntargets.hook = "json://127.0.0.1:{free_port()}"\n'
        f'[sources.plc]\ntype = "opcua"\nurl = "opc.tcp://127.0.0.1:{free_port()}"\n'
        'security = "none"\ntags.Flow = "ns=2;s=Flow"\n'
    )
    with Server(f"sqlite:///{tmp_path / 'db'}", tmp_path, admin_token=TOKEN, config=config) as server:
        server.trained().send(table(timeline("....xxxxxx")))
        reader = ok(server.http.post("/v1/tokens", json={"name": "wall", "role": "read"}), 201)["token"]
        page.goto(f"{server.url}/#/sources")
        sign_in(page, TOKEN)
        source = page.get_by_role("article", name="plc")
        expect(source).to_contain_text("Not connected")
        expect(source.locator(".error")).to_be_visible()
        expect(page.get_by_role("article", name="operators")).to_contain_text("Failing")
        press(page, "Send a test to every target")
        (tried,) = ok(server.http.post("/v1/notifications/test"))["items"]
        expect(page.get_by_role("listitem")).to_contain_text(tried["failure"])

        press(page, "Sign out")
        sign_in(page, reader)
        follow(page, "Alarms")
        expect(page.locator("tbody tr")).to_have_count(1)
        expect(page.get_by_role("main").get_by_role("button")).to_have_text(["Export CSV"])
        page.close()
