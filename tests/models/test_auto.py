"""The default method on simulated plants with the faults of real history."""

import numpy as np
import pytest
from scipy.signal import lfilter

from eigenwatch_models import Options, fit
from tests.models.plants import names, simulate

ROWS = 2000
TIME = np.arange(4 * ROWS)


def plant(seed=0):
    """Ten tags with memory, in units of their standard deviations."""
    values = simulate(len(TIME), 10, memory=0.7, seed=seed)
    return values / values.std(axis=0)


def train(values, **options):
    return fit(values[:ROWS], names(values.shape[1]), Options(**options))


def exceeding(model, values, tag=0, bias=0.0):
    return model.score(values[ROWS:] + bias * (np.arange(values.shape[1]) == tag)).exceeded.mean()


def stationary(rows, tags, kind, seed):
    mixing = np.random.default_rng(tags).normal(size=(tags // 5 + 1, tags))
    rng = np.random.default_rng(seed)
    size = (rows, len(mixing) + tags)
    shocks = rng.standard_t(4, size) if "heavy" in kind else rng.normal(size=size)
    values = shocks[:, tags:] @ mixing + 0.4 * shocks[:, :tags]
    return lfilter([1], [1, -0.8 * ("memory" in kind)], values, axis=0)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["independent", "memory", "heavy", "heavy memory"])
@pytest.mark.parametrize(("tags", "alpha"), [(5, 0.01), (5, 0.001), (30, 0.01), (30, 0.001)])
def test_the_false_alarm_rate_is_near_alpha(kind, tags, alpha):
    new = stationary(40_000, tags, kind, seed=0)
    models = [
        fit(stationary(5000, tags, kind, seed), names(tags), Options(alpha=alpha)) for seed in (1, 2, 3)
    ]
    # One tag's rare shock that dies away slowly is a short bias in it, and 5,000 rows show too few of those.
    unseen = 0.006 if (kind, tags) == ("heavy memory", 30) else 0
    assert 0.3 * alpha < np.mean([model.score(new).exceeded.mean() for model in models]) < 2 * alpha + unseen


@pytest.mark.slow
@pytest.mark.parametrize(("rows", "kind"), [(150, "independent"), (3000, "memory")])
def test_two_hundred_tags_keep_the_promise_and_show_one_bias(rows, kind):
    training, new = stationary(rows, 200, kind, seed=1), stationary(5000, 200, kind, seed=0)
    model = fit(training, names(200))
    assert model.score(new).exceeded.mean() < 0.02
    new[:, 7] += 4 * training[:, 7].std()
    assert model.score(new[:500]).exceeded.mean() > 0.95


@pytest.mark.parametrize(("memory", "rows"), [(0.9, 500), (0.95, 3000)])
def test_slow_tags_do_not_hide_a_lasting_bias_or_the_first_row_of_a_shift(memory, rows):
    model = fit(simulate(rows, 30, memory=memory), names(30))
    new = simulate(2200, 30, memory=memory, seed=1)[200:]
    for bias in np.diag(new.std(axis=0))[:10]:
        assert model.score(new + 6 * bias).exceeded.mean() > 0.95
    assert model.score(new[:50] + 10 * new.std(axis=0)).exceeded.all()


def test_a_short_history_of_many_slow_tags_does_not_flood_t2():
    new = simulate(3000, 30, memory=0.97)[200:]
    for seed in (1, 2, 3):
        model = fit(simulate(700, 30, memory=0.97, seed=seed)[200:], names(30))
        assert np.mean(model.score(new).statistics[:, 0] > model.limits["t2"]) < 0.02


def on_off(values, rng):
    values[:, 0] = np.cumsum(rng.random(len(TIME)) < 0.01) % 2
    values[:, 1] += 3 * values[:, 0]


def nearly_constant(values, rng):
    values[:, 0] = TIME % 700 == 350


def rounded(values, rng):
    values[:, :5] = (values[:, :5] / 2).round()


def held(values, rng):
    values[:, :3] = values[TIME // 20 * 20, :3]


def duplicated(values, rng):
    values[:, 0], values[:, 2] = values[:, 1], values[:, 3] + values[:, 4]


def random_walk(values, rng):
    values[:, 0] = rng.normal(size=len(TIME)).cumsum()


def trend(values, rng):
    values[:, 0] += 3 * TIME / ROWS


def recurring_wash(values, rng):
    values[:, :3] += 8 * (TIME % 200 < 10)[:, None] * rng.uniform(0.5, 1.5, (len(TIME), 3))


@pytest.mark.parametrize(
    "habit", [on_off, nearly_constant, rounded, held, duplicated, random_walk, trend, recurring_wash]
)
def test_odd_tags_neither_flood_nor_blind(habit):
    values = plant()
    habit(values, np.random.default_rng(0))
    model = train(values)
    assert model.card["set_aside"] == []
    assert exceeding(model, values) < 0.03
    assert exceeding(model, values, tag=7, bias=4) > 0.95


def test_a_drifting_tag_is_followed_and_a_step_in_it_stays_in_alarm():
    values = plant()
    values[:, 0] += 8 * np.sin(TIME / 700)
    model = train(values)
    assert exceeding(model, values) < 0.025
    values[ROWS + 100 :, 0] += 4  # less than the tag's standard deviation in training
    assert model.score(values[ROWS : ROWS + 200]).exceeded[110:].all()


def test_upsets_in_training_are_set_aside_and_alarm_when_they_return():
    values = plant()
    clean = train(values)
    values[570:670, :2] += 5
    values[1400:1430, 5] -= 8
    values[100:110] = np.nan  # rows that are left out do not shift the numbering
    model = train(values)
    found = [(period["start"], period["stop"]) for period in model.card["set_aside"]]
    assert np.array(found) == pytest.approx(np.array([(570, 670), (1400, 1430)]), abs=3)
    assert model.limits == pytest.approx(clean.limits, rel=0.1)
    assert model.score(values[570:670]).exceeded.mean() > 0.95


def test_a_spike_in_training_does_not_hide_a_bias_in_its_tag():
    values = plant()
    values[700, 3] += 80
    model = train(values)
    assert model.card["set_aside"] == []
    assert exceeding(model, values, tag=3, bias=3) > 0.8


def test_a_state_that_lasts_to_the_end_of_training_is_normal():
    values = plant()
    values[ROWS - 250 :, 0] += 6
    model = train(values)
    assert all(period["stop"] < ROWS - 100 for period in model.card["set_aside"])  # only the step to it
    assert exceeding(model, values) < 0.03


def test_rows_with_no_time_order_get_neither_lags_nor_smoothing():
    values = plant()
    ordered = train(values).card
    values[:ROWS] = np.random.default_rng(0).permutation(values[:ROWS])
    model = train(values)
    assert (ordered["lags"], ordered["smoothing"]) == (2, 5)
    assert (model.card["lags"], model.card["smoothing"]) == (0, None)
    assert exceeding(model, values) < 0.02


@pytest.mark.parametrize(("lags", "smoothing"), [(0, 0), (4, 1.5)])
def test_what_the_user_chooses_is_kept(lags, smoothing):
    model = train(values := plant(), lags=lags, smoothing=smoothing, components=3, alpha=0.05)
    card = model.card
    assert (card["lags"], card["smoothing"] or 0, card["components"]) == (lags, smoothing, 3)
    assert 0.02 < exceeding(model, values) < 0.1


def test_textbook_limits_choose_the_textbook_method():
    assert train(plant(), limits="theory").card == train(plant(), method="pca", limits="theory").card


def test_too_short_a_history_of_slow_tags_gets_a_warning():
    slow, quick = (fit(simulate(400, 40, memory=memory), names(40)).card for memory in (0.99, 0.5))
    assert any("slowly" in warning for warning in slow["warnings"])
    assert not any("slowly" in warning for warning in quick["warnings"])
