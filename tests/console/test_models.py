"""The Models page: cards, backtests, candidates and imports. The clock starts at 01:00 in Berlin."""

import pytest
from playwright.sync_api import expect

from eigenwatch.demo.plant import TAGS, Reactor
from tests.console.screen import Chart, answer, as_csv, drop, fact, milliseconds, press
from tests.harness import eventually, table, timeline

NAMES = list(TAGS)


def figures(page, name):
    return page.locator(".side-by-side tr").filter(has=page.get_by_role("rowheader", name=name)).locator("td")


def unfold(page, title):
    page.locator("summary", has_text=title).click()


def add_failure(page, start, end):
    press(page, "Add a failure")
    page.get_by_label("Failure began").last.fill(f"2024-03-01T{start}")
    page.get_by_label("Failure ended").last.fill(f"2024-03-01T{end}")


def test_a_model_is_imported_and_backtested_on_the_newest_file_against_known_failures(page, server):
    unit = server.trained(omit="2024-02-29T22:40:00Z/2024-02-29T22:40:59Z")
    page.goto(f"{server.url}/#/monitors/{unit.name}/models?version=99")
    expect(page.get_by_text("There is no version 99. The newest is version 1.")).to_be_visible()
    page.goto(f"{server.url}/#/monitors/{unit.name}/models")
    with page.expect_download() as download:
        press(page, "Export")
    press(page, "Import a model")
    page.get_by_label("Model file").set_input_files(download.value.path())
    answer(page, "Import")
    expect(page.get_by_role("button", name="Activate version 2")).to_be_visible()

    expect(fact(page, "Times left out")).to_have_text("2024-02-29 23:40:00 to 23:40:59 CET: 60 rows")
    forecast = unit.get("models/2")["forecast"]
    bias = page.locator(".biases tr", has_text=NAMES[0]).locator("td").nth(1).inner_text().split()[0]
    assert float(bias) == pytest.approx(forecast["smallest_biases"][NAMES[0]], rel=0.05)
    expect(fact(page, "False alarms to expect")).to_contain_text("per week")

    unfold(page, "Known failures")
    add_failure(page, "01:01", "01:01:10")
    add_failure(page, "01:02", "01:02:10")
    held = []
    page.route("**/backtest?*", lambda route: held.append(route), times=1)
    with page.expect_request("**/backtest?*"):
        drop(page, as_csv(timeline("." * 50)), "first.csv")
    drop(page, as_csv(timeline("." * 60 + "x" * 10 + "." * 130)), "second.csv")
    held[0].continue_()
    expect(fact(page, "Tried on")).to_have_text("second.csv")
    expect(fact(page, "Rows")).to_have_text("200")
    expect(figures(page, "Failure 1")).to_have_text(f"Caught after 4 s{NAMES[0]}")
    expect(figures(page, "Failure 2")).to_have_text("Missed")
    chart = Chart(page, "SPE chart")
    marks = eventually(lambda: {note["text"]: note["x"] for note in chart.layout()["annotations"]})
    assert marks.items() >= {"Failure 1": milliseconds(60), "Failure 2": milliseconds(120)}.items()

    # The same rows, with times that name no zone and are an hour on.
    drop(page, as_csv(timeline("." * 60 + "x" * 10 + "." * 130), start=3600).replace("Z,", ","), "local.csv")
    expect(figures(page, "Failure 1")).to_have_text("No samples at that time")
    unfold(page, "How to read the file")
    page.get_by_label("Time zone of the file").fill("Europe/Berlin")
    press(page, "Run again")
    expect(figures(page, "Failures caught")).to_have_text("1 of 2")


@pytest.mark.slow
def test_a_candidate_is_compared_with_other_models_and_dismissed_or_promoted(page, server):
    unit = server.trained()
    page.goto(f"{server.url}/#/monitors/{unit.name}/models")
    values = Reactor(seed=3).run(1500)
    values[1400:1420, 0] += 20
    unit.send(table(values))
    (alarm,) = [alarm for alarm in unit.alarms(kind="process") if alarm["top_tag"] == NAMES[0]]
    server.http.put(f"/v1/alarms/{alarm['id']}/label", json={"label": "leak"}).raise_for_status()

    press(page, "Train a candidate")
    expect(page.get_by_role("heading", name="Model version 2")).to_be_visible()
    expect(figures(page, f"Alarm {alarm['id']}: leak")).to_have_text(["Caught", "Caught"])
    press(page, "Dismiss")
    answer(page, "Dismiss")
    expect(page.get_by_role("region", name="Candidate")).to_have_count(0)
    assert unit.get()["active_version"] == 1

    unfold(page, "Known failures")
    add_failure(page, "01:23:20", "01:23:40")
    unfold(page, "Compare with")
    page.get_by_label("Version 1 (PCA)").check()
    page.get_by_label("SFA", exact=True).check()
    page.get_by_label("Train until").fill("2024-03-01T01:18")
    press(page, "Backtest on the stored samples")
    expect(page.locator(".side-by-side thead th")).to_contain_text(["Version 2", "Version 1", "New: SFA"])
    expect(figures(page, "Failures caught")).to_have_text(["1 of 1"] * 3)

    press(page, "Train a candidate")
    expect(page.get_by_role("heading", name="Model version 3")).to_be_visible()
    press(page, "Promote")
    answer(page, "Promote")
    assert unit.get()["active_version"] == 3
    expect(page.get_by_role("navigation", name="Versions").get_by_role("link")).to_contain_text(
        ["Version 3Active", "Version 1"]
    )
