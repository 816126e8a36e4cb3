from tests.harness import table, timeline
from tests.site.test_like_units import stacked
from tests.units import TAGS, steady


def test_a_fleet_of_copies_has_labels_that_filter_its_alarms(eigenwatch, server):
    template = server.trained()
    naming = ("--names", f"{template.name}-{{unit}}", "--label", f"line={template.name}")
    assert "K2.{tag}" in eigenwatch("fleet", template.name, "--unit", "K1", "--unit", "K2", *naming).text
    for unit in (template, server.unit(f"{template.name}-K2")):
        unit.send(table(timeline("xxxxxx")))
    found = eigenwatch("alarms", "--label", f"line:{template.name}", "--json").json["items"]
    assert [alarm["monitor"] for alarm in found] == [f"{template.name}-K2"]


def test_a_stacked_file_trains_each_unit_and_fails_for_one_that_it_cannot(eigenwatch, server, tmp_path):
    template, file = server.unit(), tmp_path / "pumps.csv"
    template.train(table(steady(200, 0), tags=TAGS), method="pca")
    file.write_bytes(stacked(L1=steady(150, 1), L2=steady(2, 2)))
    assert "--unit-column" in eigenwatch("fleet", template.name, file).error
    ended = eigenwatch("fleet", template.name, file, "--unit-column", "Pump")
    assert (ended.status, "L2 has no monitor" in ended.out) == (1, True)
    assert server.unit("L1").get("models/1")["rows"] == 150
