"""The published figures and our own targets on the Tennessee Eastman benchmark."""

from functools import cache

import numpy as np
import pytest

from eigenwatch.domain.policy import Policy
from eigenwatch.monitoring.stream.judging.delays import Delays, Marks, apply_delays
from eigenwatch_models import Options, fit
from tests.models.plants import with_holes

TAGS = [f"xmeas_{number}" for number in range(1, 42)] + [f"xmv_{number}" for number in range(1, 12)]
DETECTABLE = [fault for fault in range(1, 22) if fault not in (3, 9, 15)]
ONSET = 160


@pytest.fixture(scope="module")
def read(plant_data):
    @cache
    def read(name):
        return np.loadtxt(plant_data / "tep" / f"{name}.csv", delimiter=",", skiprows=1, usecols=range(1, 53))

    return read


def test_the_textbook_limits_equal_the_reference(read):
    model = fit(read("d00"), TAGS, Options(components=11, limits="theory"))
    assert model.limits["t2"] == pytest.approx(25.6902, abs=1e-4)
    assert model.limits["spe"] == pytest.approx(41.69, abs=5e-3)


@pytest.mark.parametrize(
    ("column", "options"),
    [(1, {"components": 9}), (6, {"method": "pls", "components": 6, "outputs": ("xmeas_35",)})],
    ids=["pca", "pls"],
)
def test_the_columns_of_yin_2012_reproduce(read, plant_data, column, options):
    published = np.loadtxt(plant_data / "tep/yin2012.csv", delimiter=",", skiprows=1, usecols=column)[:21]
    process = np.r_[:22, 41:52]
    given = [*process, *map(TAGS.index, options.get("outputs", ()))]
    model = fit(read("d00")[:, given], [TAGS[i] for i in given], Options(limits="theory", **options))
    runs = [read(f"d{fault:02}_te")[ONSET:, process] for fault in range(1, 22)]
    assert [100 * model.score(run).exceeded.mean() for run in runs] == pytest.approx(published, abs=1.7)


@pytest.mark.parametrize(("method", "least_detection"), [("pca", 0.74), ("sfa", 0.88), ("ica", 0.88)])
def test_defaults_detect_and_explain_with_few_false_alarms(read, method, least_detection):
    model = fit(read("d00"), TAGS, Options(method))
    exceeded = {fault: model.score(read(f"d{fault:02}_te")).exceeded for fault in [0, *DETECTABLE]}
    assert exceeded[0].mean() <= 0.04
    assert np.mean([exceeded[fault][ONSET:] for fault in DETECTABLE]) >= least_detection

    first_rows = ONSET + np.flatnonzero(exceeded[4][ONSET:])[:3]
    assert first_rows[-1] < ONSET + 10
    assert TAGS[model.explain(read("d04_te"), rows=first_rows).share.sum(axis=0).argmax()] == "xmv_10"


@pytest.fixture(scope="module")
def auto(read):
    return fit(read("d00"), TAGS)


def alarm_starts(exceeded):
    """The rows at which the service's default policy raises an alarm."""
    scored, never = np.ones_like(exceeded), np.zeros_like(exceeded)
    in_alarm, _, _ = apply_delays(Marks(scored, exceeded, ~exceeded, never, never), Policy(), Delays())
    return np.flatnonzero(in_alarm & np.diff(in_alarm, prepend=False))


def culprit(model, values, rows=60):
    """The tag with most blame over the first exceeding rows of the first alarm."""
    exceeded = model.score(values).exceeded
    first = alarm_starts(exceeded)[0] - Policy().on_delay + 1
    evidence = first + np.flatnonzero(exceeded[first:])[:rows]
    return TAGS[model.explain(values, rows=evidence).share.sum(axis=0).argmax()]


def test_normal_running_raises_no_alarm_and_each_fault_one_or_two(read, auto):
    assert len(alarm_starts(auto.score(read("d00_te")).exceeded)) <= 1
    for fault in DETECTABLE:
        starts = alarm_starts(auto.score(read(f"d{fault:02}_te")).exceeded)
        assert 1 <= len(starts) <= 2
        assert starts[0] >= ONSET


@pytest.mark.parametrize("fault", [1, 6, 7])
def test_scores_are_normal_half_an_hour_after_a_large_fault(read, auto, fault):
    exceeded = auto.score(np.vstack([read(f"d{fault:02}_te")[:400], read("d00_te")[:60]])).exceeded
    assert exceeded[ONSET + 5 : 400].all()
    assert not exceeded[410:].any()


@pytest.mark.parametrize("lost", ["a tenth", "xmeas_1", "xmeas_9", "xmv_10"])
def test_missing_values_neither_flood_nor_blind(read, auto, lost):
    def exceeded(name):
        values = read(name)
        holed = (
            with_holes(values, 0.1) if lost == "a tenth" else np.where(np.equal(TAGS, lost), np.nan, values)
        )
        return auto.score(holed).exceeded

    assert exceeded("d00_te").mean() <= 0.03
    assert np.mean([exceeded(f"d{fault:02}_te")[ONSET:] for fault in DETECTABLE]) >= 0.9


def test_holes_in_a_short_history_do_not_make_the_limits_too_tight(read):
    assert fit(with_holes(read("d00"), 0.3), TAGS).score(read("d00_te")).exceeded.mean() < 0.06


def test_a_biased_sensor_is_named(read, auto):
    biases = np.diag(4 * read("d00").std(axis=0))
    named = [culprit(auto, read("d00_te")[ONSET:] + bias) for bias in biases]
    assert np.mean(np.equal(named, TAGS)) >= 0.95


@pytest.mark.parametrize(
    ("fault", "rows", "causes"),
    [
        (4, 10, ["xmv_10"]),
        (4, 60, ["xmv_10", "xmeas_9"]),
        (11, 60, ["xmv_10", "xmeas_9"]),
        (6, 60, ["xmeas_1", "xmv_3"]),
        (7, 60, ["xmv_4"]),
    ],
)
def test_the_cause_of_a_fault_is_named(read, auto, fault, rows, causes):
    assert culprit(auto, read(f"d{fault:02}_te"), rows) in causes
