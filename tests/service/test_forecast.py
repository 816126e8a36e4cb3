"""The card's forecast: false alarms from a forward trial, and the smallest biases that alarm."""

from dataclasses import replace

import numpy as np
import pytest

from eigenwatch.demo.plant import TAGS, Reactor
from eigenwatch.domain.policy import Policy
from eigenwatch.monitoring.training.forecasting import biases
from eigenwatch.monitoring.training.forecasting.forward import count_range
from eigenwatch_models import Model, Options, fit
from tests.harness import ok, refusal, table, timeline

WEEK = 7 * 86_400
NAMES = ["load", "flow", "level", "pressure"]


def unit_rows(count, seed, *, second_mode=False):
    """Three tags that follow a load, in units of very different size."""
    random = np.random.default_rng(seed)
    load = random.normal(size=(count, 1))
    values = np.hstack([load, load + 0.3 * random.normal(size=(count, 3))])
    values += 20 * second_mode * (np.arange(count) // 150 % 2)[:, None]
    return 50 + values * [1, 1000, 1, 0.001]


def with_upsets(*starts):
    values = unit_rows(1000, 1)
    for start in starts:
        values[start : start + 10, 2] += 30
    return values


@pytest.mark.parametrize(
    ("counts", "low", "high"),
    [  # from a table of χ²: half its 5% point at 2k, and half its 95% point at 2k + 2
        ([0, 0, 0, 0, 0], 0, 5.991 / 2),
        ([1, 0, 1, 0, 1], 1.635 / 2, 15.507 / 2),
        ([0, 3, 0, 0, 0], 3 * 0.1026 / 2, 3 * 9.488 / 2),  # one cluster of three
    ],
)
def test_the_range_of_a_count_is_wider_if_the_alarms_come_together(counts, low, high):
    assert count_range(counts) == pytest.approx((low, high), rel=1e-3)


def test_only_the_alarms_of_the_later_half_count_and_a_week_is_in_the_rows_own_time(server):
    body = table(with_upsets(200, 620, 750, 880), tags=NAMES, seconds=np.arange(1000) * 3600)
    found = server.unit().train(body)["forecast"]["false_alarms"]

    assert (found["per"], found["trial_rows"], found["trial_alarms"]) == ("week", 500, 3)
    assert found["expected"] == pytest.approx(3 / (500 * 3600 / WEEK), rel=0.05)
    assert 0 < found["low"] < found["expected"] / 2 < 2 * found["expected"] < found["high"]


def test_a_table_without_times_has_no_week(server):
    body = {"tags": NAMES, "rows": with_upsets(620, 880).tolist()}
    found = server.unit().train(body)["forecast"]["false_alarms"]
    assert (found["per"], found["expected"]) == ("1,000 samples", 4)


def test_a_short_trial_without_an_alarm_promises_next_to_nothing(server):
    card = server.unit().train(table(unit_rows(400, 1), tags=NAMES))

    found = card["forecast"]["false_alarms"]
    assert (found["expected"], found["low"]) == (None, 0)
    assert found["high"] > 3 * WEEK / 200  # the rule of three
    assert "raised no alarm" in card["summary"][-1]


def test_an_outage_does_not_count_as_a_time_without_alarms(server):
    values = unit_rows(400, 1)
    whole = server.unit().train(table(values, tags=NAMES))["forecast"]["false_alarms"]
    values[250:, 1:] = np.nan
    found = server.unit().train(table(values, tags=NAMES))["forecast"]["false_alarms"]
    assert found["high"] == pytest.approx(whole["high"] * 200 / 50, rel=0.15)


def test_a_feed_that_comes_in_short_bursts_has_biases_too(server):
    body = table(unit_rows(400, 1), tags=NAMES, seconds=np.arange(400) + np.arange(400) // 4 * 100)
    assert all(server.unit().train(body)["forecast"]["smallest_biases"][tag] for tag in NAMES)


def test_rows_too_few_to_halve_still_train(server):
    card = server.unit().train(table(unit_rows(24, 1), tags=NAMES))
    assert (card["forecast"]["false_alarms"], card["forecast"]["smallest_biases"]) == (None, {})
    assert "cannot be forecast" in card["summary"][-1]


@pytest.mark.parametrize(
    ("options", "second_mode"),
    [({}, False), ({"smoothing": 5}, True), ({"method": "kpca"}, False), ({"context": "load"}, False)],
    ids=["auto", "modes", "kpca", "context"],
)
def test_a_bias_over_the_stated_size_alarms_on_new_rows_and_a_third_of_it_does_not(
    server, options, second_mode
):
    unit = server.unit()
    forecast = unit.train(table(unit_rows(900, 1, second_mode=second_mode), tags=NAMES), **options)[
        "forecast"
    ]

    def alarms(tag, size):
        values = unit_rows(200 + forecast["within"], 2, second_mode=second_mode)
        values[200:, NAMES.index(tag)] += size
        return len(unit.backtest(table(values, tags=NAMES))["alarms"])

    for tag in NAMES:
        size = forecast["smallest_biases"][tag]
        assert (alarms(tag, 1.25 * size), alarms(tag, -size / 3)) == (1, 0), tag


def test_a_wide_model_infers_the_tags_that_it_does_not_try(monkeypatch):
    values, breaks = Reactor(1).run(1000), np.zeros(1000, bool)
    model = fit(values, list(TAGS), Options("pca"))
    tried = biases.smallest_biases(model, Policy(), values, breaks)

    monkeypatch.setattr(biases, "EFFORT", 0)
    monkeypatch.setattr(biases, "FEWEST_TRIED", 4)
    inferred = biases.smallest_biases(model, Policy(), values, breaks)

    assert inferred != tried
    assert inferred == pytest.approx(tried, rel=0.3)


def test_a_later_version_is_forecast_for_the_monitors_own_delays(server):
    unit, body = server.unit(), table(with_upsets(620, 880), tags=NAMES)
    assert unit.train(body)["forecast"]["false_alarms"]["trial_alarms"] == 2

    unit.patch(policy={"on_delay": 40})
    forecast = unit.train(body)["forecast"]

    assert (forecast["on_delay"], forecast["false_alarms"]["trial_alarms"]) == (40, 0)


def test_the_forecast_travels_in_the_file_and_an_acceptance_ends_that_of_the_biases(server):
    unit = server.trained()
    file = server.http.get(f"{unit.path}/models/1/export").content
    forecast = ok(server.unit().post("models/import", file), 201)["forecast"]
    assert forecast == unit.get("models/1")["forecast"]
    assert list(forecast["smallest_biases"]) == list(TAGS)

    [alarm] = unit.send(table(timeline("x" * 19)))["alarms"]
    ok(server.http.post(f"/v1/alarms/{alarm['id']}/accept"))
    assert unit.get("models/2")["forecast"] == forecast | {"smallest_biases": {}}

    model = Model.from_bytes(file)
    damaged = replace(model, metadata=model.metadata | {"forecast": forecast | {"within": "soon"}})
    assert "damaged" in refusal(unit.post("models/import", damaged.to_bytes()), 422)


def test_a_model_from_the_library_has_no_forecast(server):
    file = fit(unit_rows(100, 1), NAMES).to_bytes()
    assert ok(server.unit().post("models/import", file), 201)["forecast"] is None
