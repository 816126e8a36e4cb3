"""Each page against the shared service. The tests' clock starts at 01:00 in Berlin."""

import json
import re
from datetime import UTC, datetime

import numpy as np
import pytest
from playwright.sync_api import expect

from eigenwatch.demo.plant import TAGS, Reactor
from tests.console.screen import Chart, answer, as_csv, blamed, drop, fact, follow, milliseconds, press
from tests.harness import START, eventually, live_table, table, timeline
from tests.service.test_first_out import CONSEQUENCE, PRECURSOR, breakdown

NAMES = list(TAGS)


def visit(page, unit, tab=""):
    page.goto(f"{unit.server.url}/#/monitors/{unit.name}{tab}")


def breaks(line):
    return [time for time, height in zip(line["x"], line["y"], strict=True) if height is None]


def test_the_fleet_puts_trouble_first_and_old_data_is_not_normal(page, server):
    server.trained("fleet a").send(live_table(timeline("." * 20)))
    server.trained("fleet b").send(table(timeline("." * 20)))
    reply = server.trained("fleet c").send(live_table(timeline("....xxxxxx")))
    server.trained("fleet d").patch(out_of_service="Turnaround")
    page.goto(server.url)
    page.get_by_label("Find a monitor").fill("fleet ")

    rows = page.locator("tbody tr")
    expect(rows).to_contain_text(["Alarmfleet c", "Not livefleet b", "Turnaround", "Normalfleet a"])
    shown = rows.first.locator(".gauge.over").last.inner_text().removesuffix(" × limit").replace(",", "")
    assert float(shown) == pytest.approx(reply["statistics"]["spe"][-1] / reply["limits"]["spe"], rel=0.05)
    expect(rows.nth(1).locator(".gauge")).to_have_count(0)
    follow(page, "fleet c")
    expect(blamed(page).first).to_contain_text(NAMES[0])


def test_charts_show_limits_alarms_and_gaps_and_explain_what_is_picked(page, server):
    unit, values = server.trained(), timeline("." * 600)
    values[100:150, 0] += 20
    values[400:450, 12] += 20
    seconds = [*range(300), *range(500, 800)]
    reply = unit.send(table(values, seconds=seconds))
    unit.send(table(timeline("..."), start=-50))  # late
    visit(page, unit)

    assert breaks(Chart(page, "Trend chart").trace("read")) == [milliseconds(0), milliseconds(500)]
    chart = Chart(page, "SPE chart")
    line, layout = chart.trace("spe"), chart.layout()
    assert breaks(line) == [milliseconds(500)]
    assert max(filter(None, line["y"])) == pytest.approx(max(reply["statistics"]["spe"]))
    assert (layout["yaxis"]["type"], set(chart.trace("limit")["y"])) == ("log", {reply["limits"]["spe"]})
    assert sorted(shape["x0"] for shape in layout["shapes"]) == [milliseconds(100), milliseconds(600)]

    chart.click(125)
    expect(page.get_by_text("At the picked moment")).to_contain_text("2024-03-01 01:02:0")
    expect(blamed(page).first).to_contain_text(NAMES[0])
    chart.drag(550, 700)
    expect(blamed(page).first).to_contain_text(NAMES[12])
    expect(page.get_by_text("Mean of 50 samples over a limit")).to_be_visible()

    blamed(page).nth(1).get_by_role("button").click()
    second = blamed(page).nth(1).get_by_role("button").inner_text()
    expect(page.get_by_label("Tag to trend")).to_have_value(second)
    page.reload()
    chart = Chart(page, "SPE chart")
    assert chart.layout()["xaxis"]["range"] == pytest.approx([milliseconds(550), milliseconds(700)], abs=3000)
    expect(page.get_by_label("Tag to trend")).to_have_value(second)

    press(page, "Follow live")
    eventually(lambda: chart.layout()["xaxis"]["range"][1] >= milliseconds(799))
    chart.node.press("End")
    chart.node.press("ArrowLeft")
    expect(page.get_by_text("At the picked moment")).to_contain_text("2024-03-01 01:13:18 CET")


def test_the_repeated_autumn_hour_is_drawn_twice_with_its_zones(page, server):
    unit, change = server.trained(), (datetime(2024, 10, 27, 1, tzinfo=UTC) - START).total_seconds()
    unit.send(table(timeline("." * 20), seconds=change + np.arange(20)))
    visit(page, unit, "?from=2024-10-26T23:00:00Z&to=2024-10-27T03:00:00Z")

    ticks = Chart(page, "Trend chart").layout()["xaxis"]["ticktext"]
    assert ticks[:5] == ["01:00<br>2024-10-27 CEST", "01:30", "02:00", "02:30", "02:00<br>2024-10-27 CET"]


def test_alarms_are_filtered_shelved_labelled_and_exported(page, server):
    unit = server.trained()
    unit.send(table(timeline("." * 5 + "x" * 6 + "." * 15 + "x" * 6)))
    cleared, active = unit.alarms()
    page.goto(f"{server.url}/#/alarms?monitor={unit.name}")
    rows = page.locator("tbody tr")
    expect(rows).to_contain_text([f"alarm {active['id']}", f"alarm {cleared['id']}"])

    # A new alarm pushes the rows down; the keyboard must stay on the alarm that it was on.
    rows.last.get_by_role("button", name="Acknowledge").focus()
    unit.send(table(timeline("." * 15 + "x" * 6), start=32))
    expect(rows).to_have_count(3)
    page.keyboard.press("Enter")
    expect(rows).to_have_count(2)
    assert [alarm["acknowledged"] for alarm in unit.alarms()] == [True, False, False]

    press(rows.first, "Shelve")
    answer(page, "Shelve", Reason="Transmitter is being replaced")
    page.get_by_label("Show").select_option("Shelved")
    expect(rows).to_contain_text(["Shelved until"])
    press(rows.first, "Label")
    answer(page, "Save label", Fault="drift")
    expect(rows).to_contain_text(["Labelled: drift"])
    with page.expect_download() as download:
        press(page, "Export CSV")
    _header, line = download.value.path().read_text().splitlines()
    assert "drift" in line
    press(page, "Unshelve")
    page.mouse.move(0, 0)  # a row stays while it is pointed at
    expect(page.get_by_text("No alarm matches")).to_be_visible()
    expect(fact(page, "Alarms")).to_have_text("3")


def test_an_alarm_shows_its_first_culprit_beside_the_later_one_and_takes_comments(page, server):
    unit = server.trained()
    (alarm,) = unit.send(table(breakdown()))["alarms"]
    page.goto(f"{server.url}/#/alarms/{alarm['id']}")
    expect(page.get_by_role("region", name="First out")).to_contain_text(f"{PRECURSOR}100%")
    expect(page.get_by_role("region", name="Latest")).to_contain_text(f"{CONSEQUENCE}7")
    expect(page.get_by_label("Tag to trend")).to_have_value(PRECURSOR)
    expect(page.get_by_role("row", name="Culprit changed")).to_contain_text(CONSEQUENCE)
    press(page, "Comment")
    answer(page, "Add comment", Comment="<b>Bearing</b> replaced")
    expect(page.get_by_role("row", name="Commented")).to_contain_text("by local<b>Bearing</b> replaced")
    page.goto(f"{server.url}/#/alarms?monitor={unit.name}")
    expect(page.locator("tbody tr")).to_contain_text([f"First out: {PRECURSOR} · Latest: {CONSEQUENCE}"])
    expect(fact(page, "Time in alarm")).to_contain_text("%")


def test_a_model_is_retrained_from_history_backtested_activated_and_rolled_back(page, server):
    unit = server.trained()
    unit.send(table(Reactor(seed=3).run(500)))
    visit(page, unit, "/models")
    follow(page, "Train a new version")
    expect(page.get_by_text("Loading…")).to_be_hidden()
    drop(page, "no table")
    expect(page.get_by_role("main").get_by_role("alert")).to_be_visible()
    press(page, "Use stored samples")
    expect(fact(page, "Rows")).to_have_text("500")
    page.get_by_label("Method").select_option("pca")
    press(page, "Train")

    expect(fact(page, "Learnt from")).to_have_text("500 rows of 13 tags")
    limit = Chart(page, "Score plot").layout()["shapes"][-1]
    assert limit["x1"] ** 2 == pytest.approx(unit.get("models/2")["limits"]["t2"])
    drop(page, as_csv(timeline("." * 50 + "x" * 10 + "." * 40)))
    expect(fact(page, "Over a limit")).to_have_text("10%")
    expect(page.get_by_role("row", name="Process")).to_contain_text(re.compile(f"01:00:54 CET.*{NAMES[0]}"))
    untimed = {"tags": NAMES, "rows": timeline("." * 20 + "x" * 10 + "." * 70).tolist()}
    drop(page, json.dumps(untimed), "untimed.json")
    expect(page.get_by_role("row", name="Process")).to_contain_text("Row 25")
    eventually(lambda: Chart(page, "SPE chart").trace("spe")["x"] == list(range(1, 101)))
    assert unit.get()["active_version"] == 1

    press(page, "Activate version 2")
    answer(page, "Confirm")
    assert unit.get()["active_version"] == 2
    page.get_by_role("link", name="Version 1").click()
    press(page, "Roll back to version 1")
    answer(page, "Confirm")
    assert unit.get()["active_version"] == 1


def test_a_second_fault_has_its_own_alarm_and_the_state_can_be_accepted(page, server):
    unit, values = server.trained(method="auto"), Reactor(seed=2).run(400)
    values[50:, NAMES.index("PI-111")] += 15
    values[250:, NAMES.index("AI-103")] += 0.5
    unit.send(table(values))
    first, second = unit.alarms(state="active")
    page.goto(f"{server.url}/#/alarms/{second['id']}")
    expect(page.get_by_role("heading", level=1)).to_have_text(f"Process alarm {second['id']} (fault 2)")
    expect(page.get_by_role("region", name="Latest").get_by_role("rowheader").first).to_have_text("AI-103")
    expect(page.get_by_role("link", name=f"Process alarm {first['id']}")).to_be_visible()
    expect(page.get_by_text("with the faults before it")).to_be_visible()

    press(page, "This is normal now")
    expect(page.get_by_role("dialog")).to_contain_text(f"2 process alarms of {unit.name}")
    expect(page.get_by_role("dialog").get_by_role("rowheader", name="PI-111")).to_be_visible()
    answer(page, "Cancel")
    assert unit.get()["active_version"] == 1
    press(page, "This is normal now")
    answer(page, "Accept as normal", Comment="New feed")
    expect(page.get_by_role("row", name="Accepted")).to_contain_text("New feed")
    expect(page.get_by_role("button", name="This is normal now")).to_have_count(0)
    assert unit.alarms(state="active") == []
    visit(page, unit, "/models")
    modes = [f"{mode['mode']}: {mode['name']}" for mode in unit.get("models/2")["modes"]]
    expect(fact(page, "Modes").locator("div")).to_have_text(modes)


def test_a_drift_alarm_shows_its_tag_and_can_be_accepted(page, server):
    unit = server.drifting()
    alarm = unit.alarms(kind="drift", state="active")[0]
    page.goto(f"{server.url}/#/alarms?monitor={unit.name}&kind=drift")
    expect(page.get_by_label("Kind")).to_have_value("drift")
    follow(page, alarm["message"])
    expect(page.get_by_label("Tag to trend")).to_have_value(alarm["subject"])
    press(page, "This is normal now")
    answer(page, "Accept as normal")
    expect(fact(page, "State")).to_have_text("Cleared · Acknowledged")


def test_a_classifier_shows_its_classes_as_text_and_names_an_alarm(page, server):
    unit, name = server.trained(), "<b>fouling</b> %{x}"
    faults = {name: "fouling", "bias": "sensor_bias"}
    lines = [",".join([*NAMES, "fault"])] + [
        ",".join([*map(str, row), label])
        for label, fault in faults.items()
        for row in Reactor(seed=4).run(150, fault)[30:]
    ]
    visit(page, unit, "/classifiers")
    page.get_by_label("Learn from").select_option("body")
    drop(page, "\n".join(lines))
    page.get_by_label("Column of faults").fill("fault")
    press(page, "Train a classifier")

    expect(page.locator(".classes li")).to_contain_text(sorted(faults))
    shown = page.locator(".confusion .right").all_inner_texts()
    assert list(map(int, shown)) == np.diag(unit.get("classifiers/1")["confusion"]).tolist()
    unit.send(table(Reactor(seed=5).run(120, "fouling")[30:]))
    page.goto(f"{server.url}/#/alarms/{unit.alarms(kind='process')[-1]['id']}")
    expect(page.get_by_text("It looks like")).to_have_text(f"It looks like {name}.")


def test_the_policy_and_the_service_state_can_be_changed(page, server):
    unit = server.trained()
    visit(page, unit, "/settings")
    page.get_by_label("On-delay").fill("3")
    page.get_by_label("Deadband").fill("2")
    unit.patch(policy={"off_delay": 7})
    press(page, "Save policy")
    expect(page.get_by_role("main").get_by_role("alert")).to_contain_text("“Deadband")
    page.get_by_label("Deadband").fill("0.1")
    press(page, "Save policy")
    expect(page.get_by_text("Saved.")).to_be_visible()
    assert unit.get()["policy"].items() >= {"on_delay": 3, "off_delay": 7, "deadband": 0.1}.items()

    press(page, "Take out of service")
    answer(page, "Take out of service", Reason="Turnaround")
    expect(page.locator(".status")).to_contain_text("Out of service")
    unit.server.http.delete(unit.path).raise_for_status()
    expect(page.get_by_text("There is no monitor")).to_be_visible()


def test_no_page_is_wider_than_a_tablet(page, server):
    unit = server.trained()
    (alarm,) = unit.send(table(timeline("....xxxxxx")))["alarms"]
    page.set_viewport_size({"width": 768, "height": 1024})
    monitor = f"monitors/{unit.name}"
    for address in ["", "alarms", f"alarms/{alarm['id']}", "train", monitor, f"{monitor}/models"]:
        page.goto(f"{server.url}/#/{address}")
        page.evaluate("new Promise(requestAnimationFrame)")
        expect(page.get_by_text("Loading…")).to_be_hidden()
        assert page.evaluate("document.documentElement.scrollWidth") <= 768, address
