"""A fleet from one trained monitor."""

from contextlib import closing

import numpy as np
import pytest

from eigenwatch.demo.plant import TAGS as REACTOR_TAGS
from eigenwatch.monitoring.site.like_units import AT_ONCE, Fleet, Models
from eigenwatch.monitoring.store import Store
from eigenwatch.storage.database import Database
from tests.harness import ok, refusal, stamp, table, timeline
from tests.units import TAGS, steady

LONG = "Pump,Time,Tag,Value\n" + "".join(
    f"P{unit},{stamp(at)},{tag},{unit + at / 7}\n"
    for unit in (1, 2)
    for at in range(9)
    for tag in REACTOR_TAGS
)


def stacked(**units):
    lines = [[unit, stamp(at), *row] for unit, rows in units.items() for at, row in enumerate(rows.tolist())]
    return "\n".join(",".join(map(str, line)) for line in [["Pump", "Time", *TAGS], *lines]).encode()


def test_copies_have_the_templates_model_policy_and_labels_and_take_their_own_tags(service):
    template = service.trained(policy={"on_delay": 2, "tags_out_of_service": [next(iter(REACTOR_TAGS))]})
    template.patch(labels={"type": "reactor"})
    template.send(table(timeline("...."), -100))  # none of which the copy may inherit
    units = [template.name, f"{template.name}b"]
    made = ok(template.post("fleet", unit=units, site_tags="N/{unit}/{tag}", label="area:north"), 201)
    assert [each["monitor"] for each in made["monitors"]] == units

    copy = service.unit(units[1]).get()
    assert (copy["samples"], copy["active_alarms"], copy["active_version"]) == (0, [], 1)
    assert (copy["policy"]["on_delay"], copy["policy"]["tags_out_of_service"]) == (2, [])
    assert (copy["limits"], copy["labels"]) == (
        template.get()["limits"],
        {"area": "north", "type": "reactor"},
    )
    values = np.hstack([timeline("...."), timeline("xxxx")])
    body = table(values, tags=[f"N/{unit}/{tag}" for unit in units for tag in REACTOR_TAGS])
    assert [alarm["monitor"] for alarm in ok(service.http.post("/v1/samples", json=body))["alarms"]] == units[
        1:
    ]

    assert units[1] in refusal(template.post("fleet", unit=[f"{template.name}c", units[1]]), 409)
    assert service.http.get(f"{template.path}c").status_code == 404


def test_a_large_fleet_is_made_in_several_commits_and_a_later_failure_keeps_the_earlier_ones(server):
    template = server.trained()
    units = [f"{template.name}-{number}" for number in range(2 * AT_ONCE + 3)]
    with closing(Database(server.database_url)) as database:
        store, commits = Store(database), []

        def take_the_last_name():
            commits.append(None)
            if len(commits) == 1:
                ok(template.post("fleet", unit=units[-1]), 201)

        store.on_events.append(take_the_last_name)
        fleet = Fleet(template.name, "{unit}", "{unit}.{tag}", {})
        made = fleet.make(store, Models(dict.fromkeys(units), {}), "admin")
        with store.read() as db:
            first, last = (Store(database).monitor(db, unit) for unit in (units[0], units[-1]))
    assert first.watch.model is last.watch.model
    assert [each["monitor"] for each in made["monitors"]] == units[: 2 * AT_ONCE]
    assert list(made["refused"]) == units[2 * AT_ONCE :]
    assert units[-1] in made["refused"][units[-2]]
    assert server.http.get(f"/v1/monitors/{units[-2]}").status_code == 404


def test_each_unit_of_a_stacked_file_gets_the_model_that_its_rows_alone_would_give(server):
    template, alone, options = (
        server.unit(),
        server.unit(),
        {"method": "pca", "alpha": 0.02, "exclude": TAGS[0]},
    )
    template.train(table(steady(200, 0), tags=TAGS), **options)
    body = stacked(A=steady(200, 1), B=steady(200, 2) + 40, C=steady(2, 3))
    made = ok(template.post("fleet", body, unit_column="Pump", names=f"{template.name}-{{unit}}"), 201)
    assert [each["site_tags"] for each in made["monitors"]] == ["A.{tag}", "B.{tag}"]
    assert list(made["refused"]) == ["C"]

    expected, own = (
        alone.train(table(steady(200, 2) + 40, tags=TAGS), **options),
        server.unit(f"{template.name}-B"),
    )
    card = own.get("models/1")
    assert (card["tags"], card["limits"]) == (list(TAGS[1:]), pytest.approx(expected["limits"]))
    assert card["tag_reports"] == expected["tag_reports"]


@pytest.mark.parametrize(
    ("body", "query", "cause"),
    [
        (None, {}, "`unit`"),
        (b"a,b\n1,2", {"unit": "A"}, "`unit_column`"),
        (None, {"unit": "A/1"}, "cannot name a monitor"),
        (None, {"unit": "A", "site_tags": "{tag}"}, "{unit}"),
        (stacked(A=steady(3, 1)), {"unit_column": "Pump"}, "none of the template's tags"),
        (stacked(A=steady(3, 1)), {"unit_column": "Fan"}, "`unit_column` names 'Fan'"),
        (LONG.encode(), {"unit_column": "Pump"}, "a column per tag"),
    ],
)
def test_a_fleet_that_cannot_be_made_is_refused_with_the_cause(server, body, query, cause):
    assert cause in refusal(server.trained().post("fleet", body, **query), 422)
