"""A monitor's charts, and the view that their address holds. The tests' clock starts at 01:00 in Berlin."""

from datetime import UTC, datetime

import numpy as np
import pytest
from playwright.sync_api import expect

from eigenwatch.demo.plant import TAGS, Reactor
from tests.console.screen import Chart, answer, blamed, follow, milliseconds, press
from tests.demo.test_monitoring import RAMP, STAY, campaign
from tests.harness import START, eventually, live_table, stamp, table, timeline

NAMES = list(TAGS)


def visit(page, unit, query=""):
    page.goto(f"{unit.server.url}/#/monitors/{unit.name}{query}")


def in_view(page):
    return Chart(page, "SPE chart").layout()["xaxis"]["range"]


def band(page, name):
    return page.get_by_role("group", name=name, exact=True)


def test_the_address_holds_the_view_and_no_key_press_is_lost(page, server):
    unit = server.trained()
    (alarm,) = unit.send(table(timeline("." * 100 + "x" * 50 + "." * 150)))["alarms"]
    visit(page, unit, "?last=nonsense&moment=never&tag=none")
    chart, picked = Chart(page, "SPE chart"), page.get_by_text("At the picked moment")
    press(page, "1 h")
    chart.node.press("End")
    for _ in range(5):
        with page.expect_request("**/trend?*"):  # so the next press meets an answer on its way
            page.keyboard.press("ArrowLeft")
    expect(picked).to_contain_text("01:04:54 CET")
    page.wait_for_url("**moment=2024-03-01T00%3A04%3A54*")
    tag = page.get_by_label("Tag to trend").input_value()
    page.reload()
    expect(picked).to_contain_text("01:04:54 CET")
    expect(page.get_by_role("button", name="1 h")).to_have_attribute("aria-pressed", "true")
    expect(page.get_by_role("button", name="Pause")).to_be_visible()
    expect(page.get_by_label("Tag to trend")).to_have_value(tag)

    follow(band(page, "Alarms"), f"Process alarm {alarm['id']}")
    expect(page.get_by_text("Not following")).to_be_visible()
    Chart(page, "SPE chart").drag(90, 130)
    page.get_by_label("Tag to trend").select_option(NAMES[5])
    follow(page.get_by_role("main"), unit.name)
    expect(page.get_by_role("button", name="Pause")).to_be_visible()
    page.go_back()
    expect(page.get_by_label("Tag to trend")).to_have_value(NAMES[5])
    assert in_view(page) == pytest.approx([milliseconds(90), milliseconds(130)], abs=1000)


def test_a_period_in_the_repeated_autumn_hour_stays_and_long_names_leave_room(page, server):
    unit, change = server.unit(), (datetime(2024, 10, 27, 1, tzinfo=UTC) - START).total_seconds()
    tags = [f"PLANT_NORTH.AREA_12.REACTOR_TRAIN_B.{tag.replace('-', '_')}.PV_FILTERED" for tag in NAMES]
    unit.train(table(1e5 * Reactor(1).run(500), tags=tags), method="pca")
    unit.send(table(1e5 * timeline("." * 20), tags=tags, seconds=change + 900 + np.arange(20)))
    page.set_viewport_size({"width": 390, "height": 800})
    visit(page, unit, "?from=2024-10-27T00:40:00.250Z&to=2024-10-27T01:20:00Z")
    expect(blamed(page)).to_have_count(10)
    expected = blamed(page).first.locator("td").last.bounding_box()
    assert expected["x"] + expected["width"] <= page.evaluate("document.documentElement.scrollWidth") <= 390

    page.get_by_title("Choose a period").click()
    answer(page, "Show")
    assert page.url.count("from=2024-10-27T00%3A40%3A00.250Z&to=2024-10-27T01%3A20%3A00.000Z") == 1
    page.get_by_title("Choose a period").click()
    answer(page, "Show", To="2024-10-27T02:30")
    assert "to=2024-10-27T01%3A30%3A00.000Z" in page.url


def test_the_chart_of_a_dead_feed_moves_on_under_a_process_alarm(page, server):
    unit = server.trained()
    unit.send(live_table(timeline("....xxxxxx")))
    visit(page, unit)
    first = in_view(page)[1]

    eventually(lambda: in_view(page)[1] > first + 1000)
    assert unit.get()["status"] == "alarm"


@pytest.mark.slow
def test_modes_and_alarms_at_the_same_time_have_their_bands(page, server):
    unit = server.unit()
    card = unit.train(table(campaign(Reactor(1), "ABABA"), start=-10_000))
    values = campaign(Reactor(2), "AB")
    values[-400:, NAMES.index("PI-111")] += 15
    values[-150:, NAMES.index("AI-103")] += 0.5
    modes = unit.send(table(values))["mode"]
    visit(page, unit, f"?from={stamp(0)}&to={stamp(len(values))}")

    lanes = band(page, "Alarms").locator(".lane")
    first, second = unit.alarms(state="active")
    expect(lanes).to_have_text([f"Process alarm {first['id']}", f"Process alarm {second['id']} (fault 2)"])
    pieces, names = (
        band(page, "Mode").locator(".lane > *"),
        [f"{m['mode']}: {m['name']}" for m in card["modes"]],
    )
    expect(pieces.first).to_have_text(names[modes[0]])
    expect(pieces.last).to_have_text(names[modes[-1]])
    chart = Chart(page, "SPE chart")
    ramp_began, settled = chart.point(RAMP + STAY)[0], chart.point(3 * RAMP + STAY)[0]
    assert ramp_began < pieces.last.bounding_box()["x"] < settled
    assert lanes.first.locator("a").bounding_box()["x"] == pytest.approx(chart.point(1040)[0], abs=3)


@pytest.mark.slow
def test_a_drift_shows_its_baseline_against_the_trained_level(page, server):
    unit = server.drifting()
    alarm = unit.alarms(kind="drift", state="active")[0]
    visit(page, unit)
    expect(page.get_by_label("Tag to trend")).to_have_value(alarm["subject"])

    chart = Chart(page, "Trend chart")
    read, baseline, trained = (chart.trace(name)["y"] for name in ("read", "baseline", "trained"))
    assert abs(baseline[-1] - np.mean(read[-50:])) < abs(baseline[-1] - trained[-1]) / 3
    expect(band(page, "Alarms")).to_contain_text(f"Drift alarm {alarm['id']}")
