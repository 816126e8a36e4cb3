"""The Settings page, while a colleague works on the same monitor."""

from playwright.sync_api import expect

from eigenwatch.demo.plant import TAGS
from tests.console.screen import answer, follow, press
from tests.harness import eventually, live_table, table, timeline

NAMES = list(TAGS)


def take_out(page, tag):
    page.get_by_label("Tags out of service").fill(tag)
    page.keyboard.press("Enter")


def test_the_page_follows_what_is_in_force_and_never_undoes_a_colleague(page, server):
    unit = server.trained()
    page.goto(f"{server.url}/#/monitors/{unit.name}/settings")
    saved, refusal = page.get_by_text("Saved.", exact=True), page.get_by_role("main").get_by_role("alert")

    page.get_by_label("On-delay").fill("3")
    take_out(page, NAMES[0])
    unit.patch(policy={"off_delay": 7, "on_delay": 9, "tags_out_of_service": [NAMES[1]]})
    press(page, "Save policy")
    expect(refusal).to_contain_text("Nothing was saved: “On-delay (samples)”")
    expect(page.get_by_label("On-delay")).to_have_value("9")
    expect(page.get_by_label("Off-delay")).to_have_value("7")
    press(page, "Save policy")
    expect(saved).to_be_visible()
    assert (
        unit.get()["policy"].items() >= {"on_delay": 9, "tags_out_of_service": [NAMES[1], NAMES[0]]}.items()
    )

    def get_in_first(route):
        if route.request.method == "PATCH":
            unit.patch(policy={"tags_out_of_service": NAMES[:3]})
        route.continue_()

    page.route(f"**{unit.path}", get_in_first)
    press(page, f"Remove {NAMES[0]}")
    expect(saved).to_be_hidden()
    press(page, "Save policy")
    expect(refusal).to_contain_text("“Tags out of service”")
    page.unroute_all(behavior="wait")
    assert unit.get()["policy"]["tags_out_of_service"] == NAMES[:3]
    press(page, "Save policy")
    expect(saved).to_be_visible()
    assert unit.get()["policy"]["tags_out_of_service"] == NAMES[1:3]

    unit.patch(policy={"deadband": 0.2})
    expect(page.get_by_label("Deadband")).to_have_value("0.2")
    expect(saved).to_be_hidden()
    follow(page, "Charts")
    expect(page.get_by_text("Tags out of service, and estimated")).to_contain_text(", ".join(NAMES[1:3]))


def test_deleting_samples_is_asked_for_and_upkeep_labels_and_site_names_are_saved(page, server):
    unit = server.trained()
    unit.patch(labels={"area": "north", "type": "reactor"})
    unit.send(table(timeline("." * 300)))
    unit.send(live_table(timeline("." * 20)))
    page.goto(f"{server.url}/#/monitors/{unit.name}/settings")

    page.get_by_label("Keep samples for").fill("30")
    press(page, "Save policy")
    expect(page.get_by_role("dialog")).to_contain_text("This deletes 300 of 320 stored samples")
    answer(page, "Cancel")
    assert (unit.get()["samples"], unit.get()["policy"]["retention_days"]) == (320, None)
    press(page, "Save policy")
    answer(page, "Delete 300 samples and save")
    assert unit.get()["samples"] == 20

    page.get_by_label("Learn from the last").fill("90")
    page.get_by_label("Promote it without asking").select_option("Yes")
    press(page, "Save upkeep")
    eventually(
        lambda: unit.get()["policy"].items() >= {"retrain_history_days": 90, "auto_promote": True}.items()
    )

    page.get_by_label("Labels").fill("area: south: bay 2")
    page.get_by_label("Names in the site feed").fill(f"{NAMES[0]} = ns=2;s={unit.name}")
    unit.patch(labels={"owner": "utilities"})
    press(page, "Save labels and names")
    expect(page.get_by_label("Labels")).to_have_value("area: south: bay 2\nowner: utilities")
    assert eventually(lambda: unit.get()["site_tags"]) == {NAMES[0]: f"ns=2;s={unit.name}"}
    assert unit.get()["labels"] == {"area": "south: bay 2", "owner": "utilities"}
    unit.server.http.delete(unit.path).raise_for_status()  # the shared service's site feed stays empty
