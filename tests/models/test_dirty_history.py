"""Error codes, dropouts and shutdowns in the training rows must not blind a model."""

import numpy as np
import pytest

from eigenwatch_models import METHODS, Options, fit
from eigenwatch_models.preprocessing.cleaning import without_error_codes
from tests.models.plants import names, simulate

ROWS = 2000
ROW = np.arange(ROWS)
_PLANT = simulate(ROWS + 1000, 5, memory=0.9)
CLEAN, LATER = np.split(50 + (_PLANT - _PLANT.mean(axis=0)) / _PLANT.std(axis=0), [ROWS])  # σ is 1
NOISE = np.random.default_rng(0).normal(size=CLEAN.shape)
DRAW = np.random.default_rng(1).random(ROWS)
CELLS = {"few": DRAW < 0.014, "many": DRAW < 0.2, "runs": ROW % 200 < 30, "one run": abs(ROW - 900) < 190}


def assert_sees(model, most=0.04):
    assert model.score(LATER).exceeded.mean() < most
    assert (
        model.score(np.vstack([LATER[:50], LATER[50:] + np.array([5, 0, 0, 0, 0])])).exceeded[50:].mean()
        > 0.95
    )


def advises(model):
    return any("`run_condition` or `omit`" in warning for warning in model.card["warnings"])


def shut_down(ranges, ramp=1, drop=50):
    off = sum((start <= ROW) & (stop > ROW) for start, stop in ranges)
    off = np.convolve(np.pad(off, ramp // 2, "edge"), np.ones(ramp) / ramp, "valid")[:, None]
    return CLEAN - off * drop if np.ndim(drop) else (1 - off) * CLEAN + off * 0.01 * NOISE


@pytest.mark.parametrize("code", [-9999, 0, -1, 1e30, 850])
@pytest.mark.parametrize("cells", CELLS)
def test_error_codes_are_blanked_and_the_tag_is_still_watched(code, cells):
    values = CLEAN.copy()
    values[CELLS[cells], 0] = code
    model = fit(values, names(5))
    assert model.card["warnings"][0].startswith(f"tag0: {CELLS[cells].sum()} of its values")
    assert_sees(model)


@pytest.mark.parametrize(
    ("tags", "codes"),
    [
        ([0], np.choose(ROW % 3, [0, -9999, 4000])),
        ([0], 0.01 * NOISE[:, 0]),
        ([0], 1e12 * NOISE[:, 0]),
        ([0, 1, 2], 0 * ROW),
        ([0, 1, 2, 3, 4], 0 * ROW),
    ],
)
def test_codes_may_differ_and_tags_may_fail_together(tags, codes):
    failed = (DRAW < 0.15)[:, None] & np.isin(range(5), tags)
    cleaned = without_error_codes(np.where(failed, codes[:, None], CLEAN))
    np.testing.assert_array_equal(cleaned, np.where(failed, np.nan, CLEAN))


def test_an_on_off_tag_loses_only_its_error_codes():
    tag = np.where(CELLS["many"], -9999.0, CELLS["runs"])
    assert np.array_equal(np.isnan(without_error_codes(tag[:, None])[:, 0]), CELLS["many"])


REAL = {
    "on/off": [CELLS["runs"]],
    "mostly on": [50.0 * ~CELLS["runs"]],
    "standby pump": [CELLS["runs"] * (50 + NOISE[:, 0])],
    "standby pump with a noisy zero": [CELLS["runs"] * 1450 + ~CELLS["runs"] * 0.01 * NOISE[:, 0]],
    "standby heater in watts": [CELLS["runs"] * 1e5 * (50 + NOISE[:, 0])],
    "neutron flux": [CELLS["runs"] * 1e12 * (50 + NOISE[:, 0]), CELLS["runs"]],
    "flow and status": [~CELLS["runs"] * (50 + NOISE[:, 0]), ~CELLS["runs"]],
    "flow and pressure": [~CELLS["runs"] * (50 + NOISE[:, 0]), NOISE[:, 1] - 3 * CELLS["runs"]],
    "a flow that is often off": [(ROW % 100 < 60) * (50 + NOISE[:, 0])],
    "rounded": [77 + 0.01 * NOISE[:, 0] + CELLS["many"] - 3 * (ROW < 300)],
    "two live levels": [50 + NOISE[:, 0] - 30 * CELLS["runs"]],
    "setpoint": [np.where(CELLS["runs"], 80, 50 + ROW // 1000)],
    "heavy tails": [*(50 + np.random.default_rng(2).standard_t(2, (20, ROWS))), np.exp(1.5 * NOISE[:, 0])],
}


@pytest.mark.parametrize("kind", REAL)
def test_real_states_and_tails_are_no_error_codes(kind):
    values = np.column_stack([CLEAN, *REAL[kind]])
    np.testing.assert_array_equal(without_error_codes(values), values)


@pytest.mark.parametrize(
    "ranges",
    [
        [(1950, 2000)],
        [(0, 50)],
        [(800, 1200)],
        [(1150, 2000)],
        [(at, at + 60) for at in (200, 700, 1100, 1600)],
    ],
)
@pytest.mark.parametrize(("ramp", "drop"), [(1, 50), (41, 50), (11, np.array([25, 25, 0, 10, 0]))])
def test_a_shutdown_does_not_blind_wherever_it_lies(ranges, ramp, drop):
    model = fit(shut_down(ranges, ramp, drop), names(5))
    assert not any("missing" in warning for warning in model.card["warnings"])
    assert_sees(model)


@pytest.mark.parametrize("method", ["auto", "pca"])
@pytest.mark.parametrize("ranges", [[(900, 960)], [(500, 1500)], [(300, 1700)]], ids=str)
def test_a_shutdown_of_any_length_is_a_mode_that_is_called_stopped(ranges, method):
    values = shut_down(ranges)
    model = fit(values, names(5), Options(method))
    assert [mode["role"] for mode in model.card["modes"]] == ["running", "stopped"]
    scores, ((start, stop),) = model.score(values), ranges
    assert scores.exceeded[start + 10 : stop].mean() < 0.04
    assert (scores.modes[start + 10 : stop] == 1).all()
    assert_sees(model, most=0.05)  # as few as 600 rows of these slow tags are left to learn from


def test_a_long_excursion_of_one_tag_does_not_blind():
    assert_sees(fit(shut_down([(700, 1300)], drop=np.array([30, 0, 0, 0, 0])), names(5)))


def test_a_recurring_wash_is_part_of_its_mode():
    values = shut_down([(1900, 2000)]) + 12 * (ROW % 150 < 10)[:, None] * np.array([1, 1, 1, 0, 0])
    card = fit(values, names(5)).card
    assert ([mode["role"] for mode in card["modes"]], card["set_aside"]) == (["running", "stopped"], [])


def test_a_deep_upset_leaves_the_scales_alone():
    values = CLEAN - 1e4 * ((ROW >= 800) & (ROW < 900))[:, None]
    model = fit(values, names(5))
    assert model.latest_level[1] == pytest.approx(np.ones(5), rel=0.15)
    assert_sees(model)


def test_the_card_warns_of_far_rows_that_it_had_to_learn():
    assert advises(fit(shut_down([(1850, 2000)], drop=np.array([9, 0, 0, 0, 0])), names(5)))


def test_the_card_warns_of_a_held_out_rate_far_above_alpha():
    values = CLEAN + 40 * NOISE * (DRAW < 0.3)[:, None] * (abs(ROW - 1050) < 50)[:, None]
    card = fit(values, names(5), Options(alpha=0.001)).card
    assert card["held_out_false_alarm_rate"] > 0.006
    assert any("far more than alpha" in warning for warning in card["warnings"])


@pytest.mark.parametrize("method", ["auto", "pca"])
def test_clean_history_gets_no_warning(method):
    assert fit(CLEAN, names(5), Options(method)).card["warnings"] == []


DAYLIGHT = np.maximum(0, np.sin(ROW * np.pi / 12) - 0.1) * (20 + 3 * NOISE[:, 1])
OFTEN_CONSTANT = {
    "zero at night": DAYLIGHT,
    "setpoint": np.where(ROW % 400 < 100, 60.0, 50.0),
    "on/off": 1.0 * (ROW % 50 < 10),
}


@pytest.mark.parametrize("kind", OFTEN_CONSTANT)
@pytest.mark.parametrize("junk", [1e29 * (1 + DRAW), -3.4e38, 1e8 * (1 + DRAW), 2**31 - 1, -9999])
@pytest.mark.parametrize("cells", CELLS)
def test_huge_values_in_a_tag_that_is_often_constant_are_blanked(kind, junk, cells):
    values = np.column_stack([CLEAN, np.where(CELLS[cells], junk, OFTEN_CONSTANT[kind])])
    assert np.array_equal(np.isnan(without_error_codes(values)[:, -1]), CELLS[cells])


@pytest.mark.parametrize("method", [name for name, method in METHODS.items() if not method.outputs])
def test_huge_values_by_day_hide_no_step(method, plant_data):
    file = plant_data / "odd_files/huge_values_by_day.csv"
    values = np.loadtxt(file, delimiter=",", skiprows=1, usecols=(1, 2))
    model = fit(values, ["Array kW", "Room temp"], Options(method))
    assert model.card["warnings"][0].startswith("Array kW: 33 of its values")
    assert model.score(values[:30] + np.array([1e6, 0])).exceeded.all()
