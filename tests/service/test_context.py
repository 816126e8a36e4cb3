"""The training option `context`, on a running service."""

import numpy as np

from tests.harness import ok, refusal, stamp, table

TAGS = ("load", "air", "flow", "heat", "oil")


def plant(seed, count, high=10):
    rng = np.random.default_rng(seed)
    load, air = rng.uniform(high - 5, high, count + 2), rng.normal(15, 3, count)
    others = np.column_stack([load[2:] ** 2, 2 * load[:-2] + air, np.full(count, 60)])
    return np.column_stack([load[2:], air, others + rng.normal(0, 0.3, (count, 3))])


def test_context_explains_is_never_blamed_and_outlasts_a_retrain(server):
    unit, history = server.unit(), table(plant(0, 600), start=-600, tags=TAGS)
    assert "load" in refusal(unit.post("models", history, context="load", exclude="load"), 422)
    card = unit.train(history, context=["load", "air"])
    assert card["context"] == card["options"]["context"] == ["load", "air"]

    rows = np.vstack([plant(1, 400), plant(2, 100, high=14), plant(3, 160)])
    rows[398:402, 3] = rows[500:502, 3] = np.nan  # the late answer does not span the joins
    rows[520:580, 0] = rows[519, 0]
    rows[620:, 2] += 8
    for start in range(0, 660, 110):
        unit.send(table(rows[start : start + 110], start=start, tags=TAGS))
        assert len(unit.alarms(kind="process")) == (start == 550)
    blamed = [own["tag"] for own in unit.alarms(kind="process")[0]["contributions"]]
    assert blamed[0] == "flow"
    assert not {"load", "air"} & set(blamed)

    ok(server.http.post(f"/v1/alarms/{unit.alarms(kind='process')[0]['id']}/accept"))
    later = plant(4, 60) + 8 * np.eye(5)[2]
    assert not any(unit.send(table(later, start=660, tags=TAGS))["exceeded"][40:])

    again = ok(unit.post("models", source="history"), 201)
    assert again["context"] == again["options"]["context"] == ["load", "air"]
    without = ok(unit.post("models", source="history", context=""), 201)
    assert not without.get("context")
    assert "context" not in without["options"]


def test_an_angle_beside_a_moving_baseline_is_stored_explained_and_accepted(server):
    rng, tags = np.random.default_rng(0), ("load", "flow", "oil", "direction")
    load, noise = rng.uniform(5, 10, 2300), rng.normal(0, 0.3, (2300, 2))
    season, direction = 2 * np.sin(np.arange(2300) / 150), rng.normal(0, 25, 2300).cumsum().round(1) % 360
    rows = np.column_stack([load, 2 * load + noise[:, 0], 60 + season + noise[:, 1], direction])
    rows[2150:, 1] += 5
    unit = server.unit()
    card = unit.train(table(rows[:2000], start=-2000, tags=tags), context="load")
    assert card["angles"] == ["direction"]
    assert card["baseline_half_life"]

    on_time = np.delete(np.arange(220), [50, 51])
    unit.send(table(rows[2000 + on_time], tags=tags, seconds=on_time.tolist()))
    unit.send(table(rows[2050:2052], start=50, tags=tags))
    (alarm,) = unit.alarms()
    assert alarm["contributions"][0]["tag"] == "flow"
    explained = unit.get("contributions", **{"from": stamp(200), "to": stamp(205)})
    assert explained["contributions"][0]["tag"] == "flow"
    ok(server.http.post(f"/v1/alarms/{alarm['id']}/accept"))
    assert not any(unit.send(table(rows[2220:], start=220, tags=tags))["in_alarm"])
