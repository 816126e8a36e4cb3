"""Train and Diagnosis: what the page shows is what is learnt, and an error points at a control."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from eigenwatch.demo.plant import TAGS, Reactor
from tests.console.screen import Chart, answer, drop, fact, press
from tests.harness import stamp, table

NAMES = list(TAGS)


def local_csv(values, tags=NAMES):
    """A row a second from midnight on 01/03/2024, which names neither its zone nor its month."""
    rows = [
        [f"01/03/2024 {stamp(second)[11:19]}", *map(str, row)] for second, row in enumerate(values.round(4))
    ]
    return "\n".join(map(",".join, [["time", *tags], *rows]))


def enter(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Enter")


def train(page, unit, version):
    press(page, "Train")
    expect(page.get_by_role("heading", name=f"Model version {version}")).to_be_visible()
    return unit.get(f"models/{version}")


def test_a_period_stays_on_its_rows_however_the_file_is_read(page, server):
    unit = server.trained(timezone="Asia/Tokyo")
    page.goto(f"{server.url}/#/train")
    drop(page, local_csv(Reactor(seed=1).run(1200)))
    press(page.get_by_role("main").get_by_role("alert"), "“Dates: Day first”")
    expect(page.get_by_label("Dates")).to_be_focused()
    page.get_by_label("Dates").select_option("dmy")
    press(page, "Leave out a period…")
    answer(page, "Leave out", From="2024-03-01T01:15:01")  # up to the end that is offered
    left_out = page.get_by_text("Left out: ")
    expect(left_out).to_contain_text("01:15:01 to 01:19:59 CET")

    enter(page, "Time zone of the file", "Europe/Berlin")
    expect(left_out).to_contain_text("00:15:01 to 00:19:59 CET")
    enter(page, "Time zone of the file", "")
    page.get_by_label("Monitor").fill(unit.name)
    expect(fact(page, "Times without a zone are in")).to_have_text("Asia/Tokyo")

    page.get_by_label("Method").select_option("pls")
    press(page, "Train")
    expect(page.get_by_label("Quality tags")).to_be_focused()
    enter(page, "Quality tags", "AI-103")
    page.route("**/v1/jobs/*", lambda route: route.abort(), times=1)
    card = train(page, unit, 2)
    assert (card["rows"], card["outputs"]) == (901, ["AI-103"])
    assert card["omitted"] == [{"from": "2024-02-29T15:15:01Z", "to": "2024-02-29T15:19:59Z", "rows": 299}]

    page.go_back()
    expect(page.get_by_text("Below: history.csv")).to_be_visible()
    expect(left_out).to_contain_text("16:15:01 to 16:19:59 CET")


@pytest.mark.slow
def test_retraining_on_stored_samples_starts_from_the_live_model(page, server):
    unit = server.trained(exclude="AI-103", alpha=0.007)
    unit.send(table(Reactor(seed=3).run(600)))
    page.goto(f"{server.url}/#/train?monitor={unit.name}")
    expect(page.get_by_text("Loading…")).to_be_hidden()
    press(page, "Use stored samples")
    expect(page.get_by_label("Use AI-103")).not_to_be_checked()
    page.get_by_label("Use AI-103").check()
    enter(page, "Context tags", NAMES[0].lower())
    page.get_by_label(re.compile("^From")).fill("2024-03-01T01:01:41")
    expect(fact(page, "Rows")).to_have_text("499")
    unit.send(table(Reactor(seed=4).run(50), start=600))  # which nobody has looked over

    card = train(page, unit, 2)
    assert (card["trained_from"], card["trained_to"]) == (stamp(101), stamp(599))
    assert (card["alpha"], card["method"], card["context"]) == (0.007, "pca", [NAMES[0]])
    assert (card["tags"], card["omitted"]) == (NAMES, [])


@pytest.mark.slow
def test_half_of_1500_long_tags_can_be_ticked(page, server):
    tags = [f"{'AB'[n % 2]}-side.{'Plant.Area.Unit.Equipment.' * 3}TI-{n:04}.PV" for n in range(1500)]
    unit = server.unit()
    page.goto(f"{server.url}/#/train?monitor={unit.name}")
    page.get_by_label("Dates").select_option("dmy")
    drop(page, local_csv(np.random.default_rng(1).normal(size=(100, 1500)), tags))
    press(page, "Use none")
    page.get_by_label("Find a tag").fill("A-side")
    press(page, "Use all")
    page.get_by_label("Method").select_option("pca")
    assert train(page, unit, 1)["tags"] == tags[::2]


@pytest.mark.slow
def test_diagnosis_reads_a_file_as_told_and_long_names_leave_the_plot_room(page, server):
    unit = server.trained()
    page.set_viewport_size({"width": 390, "height": 900})
    page.goto(f"{server.url}/#/monitors/{unit.name}/classifiers")
    press(page, "Train a classifier")
    expect(page.get_by_role("main").get_by_role("alert")).to_contain_text("at least two faults first.")

    faults = ["fouling", "sensor_bias"]
    values = np.vstack([Reactor(seed=4).run(150, fault)[30:] for fault in faults])
    labels = ["fault", *np.repeat([f"{fault} {'of the north train ' * 4}today" for fault in faults], 120)]
    page.get_by_label("Learn from").select_option("body")
    drop(page, "\n".join(map(",".join, zip(local_csv(values).splitlines(), labels, strict=True))))
    press(page, "“Dates: Day first”")
    page.get_by_label("Dates").select_option("dmy")
    expect(page.get_by_label("Column of faults")).to_have_value("fault")
    enter(page, "Tags to leave out", "AI-103")
    press(page, "Train a classifier")

    assert Chart(page, "Fisher plot").node.locator(".nsewdrag").bounding_box()["width"] > 240
    assert unit.get("classifiers/1")["dropped_tags"] == {"AI-103": "excluded"}
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
