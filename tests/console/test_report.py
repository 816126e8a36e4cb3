"""The fleet report, in a tab in Berlin."""

import pytest
from playwright.sync_api import expect

from eigenwatch.demo.plant import TAGS, Reactor
from tests.console.screen import fact, follow, press
from tests.harness import Server, empty_database, stamp, table, timeline

LONG_TAG = (
    "<b>\\\\PISERVER01\\Site.Area12.Unit345.Reactor_R101.Feed_Flow_Controller_FIC101.PV_Compensated</b>"
)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """One of its own, since a report covers every monitor."""
    folder = tmp_path_factory.mktemp("report")
    with empty_database("sqlite", folder) as url, Server(url, folder) as own:
        yield own


def test_the_report_fits_a_phone_and_paper_and_keeps_a_tag_as_text(page, server):
    tags, unit = (LONG_TAG, *list(TAGS)[1:]), server.unit()
    unit.train(table(Reactor(seed=1).run(1000), -5000, tags), method="pca")
    unit.patch(policy={"on_delay": 1, "off_delay": 1})
    unit.send(table(timeline("..xxxx....."), 0, tags))
    page.goto(f"{server.url}/#/report?from={stamp(0)}&to={stamp(10)}")

    worst = page.locator("section", has_text="Worst units").locator("tbody tr > *")
    expect(worst).to_have_text([f"{unit.name}Most blamed: {LONG_TAG}", "40%", "4 s", "1", "1", "\N{EN DASH}"])
    expect(fact(page, "Alarms")).to_have_text("1Process: 1")
    for media, width in (("screen", 390), ("print", 688)):  # the latter is A4 within its margins
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 800})
        edges = page.locator("tbody tr > *").evaluate_all(
            "(cells) => cells.map((cell) => cell.getBoundingClientRect().right)"
        )
        assert max(edges) <= width
    expect(page.get_by_role("button")).to_have_count(0)


def test_a_quick_choice_goes_into_the_link_and_a_bad_period_is_explained(page, server):
    page.goto(f"{server.url}/#/report?from=2024-03-02&to=2024-03-01")
    expect(page.locator(".error")).to_contain_text("must be before")
    press(page, "Last week")
    expect(page.get_by_role("button", pressed=True)).to_have_text("Last week")
    ends = page.evaluate(
        "[...new URLSearchParams(location.hash.split('?')[1]).values()].map((end) => String(new Date(end)))"
    )
    assert [(end[:3], end[16:24]) for end in ends] == 2 * [("Mon", "00:00:00")]

    follow(page, "Report")
    expect(page.get_by_role("button", pressed=True)).to_have_count(0)
    expect(page.get_by_role("heading", name="Worst units")).to_be_visible()
