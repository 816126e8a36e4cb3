"""The training option `context`, on a running service."""

import numpy as np

from tests.harness import ok, refusal, table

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

    again = ok(unit.post("models", source="history"), 201)
    assert again["context"] == again["options"]["context"] == ["load", "air"]
    without = ok(unit.post("models", source="history", context=""), 201)
    assert not without.get("context")
    assert "context" not in without["options"]
