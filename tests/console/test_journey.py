"""A whole job, and the ways in which a screen can be cut off, each on a service of its own."""

import re

import pytest
from playwright.sync_api import expect

from eigenwatch.demo.plant import TAGS, Reactor
from tests.console.screen import Chart, answer, as_csv, blamed, drop, fact, follow, press, sign_in
from tests.harness import Server, live_table, ok, timeline

TOKEN = "t" * 40
MARKUP = "<img src=x onerror=alert(1)><b>PI</b>&amp;"


def start(folder, **settings):
    return Server(f"sqlite:///{folder / 'eigenwatch.db'}", folder, **settings)


@pytest.mark.parametrize(
    "settings",
    [pytest.param({}, marks=pytest.mark.slow), {"admin_token": TOKEN}],
    ids=["local", "with tokens"],
)
def test_from_a_file_to_an_acknowledged_alarm(page, tmp_path, settings):
    tags = [MARKUP if tag == "PI-111" else tag for tag in TAGS]
    with start(tmp_path, **settings) as server:
        page.goto(server.url)
        if settings:
            sign_in(page, TOKEN)
        follow(page, "Train the first one")
        drop(page, as_csv(Reactor(seed=1).run(1000), tags), "(reactor).csv")
        expect(page.get_by_role("row").filter(has_text=MARKUP)).to_contain_text("kPa")
        page.get_by_label("Use AI-103").uncheck()
        Chart(page, "Trend of the chosen tag").drag(200, 400)
        expect(page.get_by_text("Left out: 2024-03-01 01:03")).to_be_visible()
        press(page, "Train")
        expect(page.get_by_role("progressbar")).to_be_visible()

        expect(page.get_by_role("row", name="excluded AI-103")).to_be_visible()
        unit = server.unit("reactor")
        assert unit.get("models/1")["rows"] == pytest.approx(800, abs=15)
        symbols = Chart(page, "Score plot").trace("rows")["marker"]["symbol"]
        assert symbols.count("x") < 0.04 * len(symbols)  # outside the 99% ellipse
        follow(page, "Charts")
        expect(page.get_by_text("No samples yet")).to_be_visible()

        values = Reactor(seed=2).run(100)
        values[70:, -1] += 15
        unit.send(live_table(values) | {"tags": tags})
        expect(page.locator(".status")).to_have_text("!Alarm")
        expect(page).to_have_title("(1) reactor · Eigenwatch")
        expect(blamed(page).first).to_contain_text(re.compile(f"{re.escape(MARKUP)}.*kPa▲"))
        trend = Chart(page, "Trend chart")
        assert trend.trace("read")["y"][-100:] == pytest.approx(values[:, -1])
        assert trend.trace("expected")["y"][-1] == pytest.approx(values[-1, -1] - 15, abs=3)

        page.get_by_role("link", name=MARKUP).click()
        expect(page.get_by_role("heading", name="Process alarm")).to_be_visible()
        press(page, "Acknowledge")
        answer(page, "Acknowledge", Comment=MARKUP)
        expect(fact(page, "State")).to_have_text("Active · Acknowledged")
        expect(page.get_by_role("row", name="Acknowledged")).to_contain_text(MARKUP)
        assert unit.alarms(kind="process")[-1]["comment"] == MARKUP
        assert page.locator("main img, main b").count() == 0
        page.close()


def test_a_screen_that_is_cut_off_or_signed_out_never_looks_healthy(page, tmp_path):
    with start(tmp_path, admin_token=TOKEN) as server:
        server.trained("reactor", policy={"feed_timeout": 3600}).send(live_table(timeline("." * 20)))
        reader = ok(server.http.post("/v1/tokens", json={"name": "wall", "role": "read"}), 201)["token"]
        page.clock.install()
        page.goto(f"{server.url}/#/monitors/reactor/settings")
        sign_in(page, "wrong")
        expect(page.get_by_text("The token is unknown")).to_be_visible()
        sign_in(page, reader)
        expect(fact(page, "Feed timeout (s)")).to_have_text("3600")
        expect(page.get_by_role("main").locator("input, select, textarea, button")).to_have_count(0)

        follow(page, "Diagnosis")
        expect(page.get_by_text("No classifier yet")).to_be_visible()
        expect(page.get_by_text("Teach it known faults")).to_be_hidden()
        expect(page.get_by_role("link", name="Train", exact=True)).to_be_hidden()

        healthy, lost = page.get_by_text("No alarm needs attention"), page.get_by_text("Connection lost.")
        expect(healthy).to_be_visible()
        server.stop()
        expect(lost).to_be_visible()
        expect(healthy).to_be_hidden()
        expect(page.get_by_text("Normal")).to_be_hidden()
        expect(page.get_by_role("main")).to_have_css("opacity", "0.5")
        server.launch().wait()
        expect(healthy).to_be_visible()

        hanging = []
        page.route("**/v1/alarms?*", lambda route: hanging.append(route))
        with page.expect_request("**/v1/alarms?*"):
            page.clock.fast_forward(2000)
        page.clock.fast_forward(16_000)
        expect(page.get_by_text("The service is slow to answer.")).to_be_visible()
        page.unroute_all()
        expect(lost).to_be_hidden()

        server.http.delete("/v1/tokens/wall").raise_for_status()
        expect(page.get_by_text("has been revoked")).to_be_visible()
        expect(healthy).to_be_hidden()
        assert "reactor" not in page.locator("body").inner_text()
