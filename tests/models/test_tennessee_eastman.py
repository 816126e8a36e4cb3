"""The published figures and our own targets on the Tennessee Eastman benchmark."""

from functools import cache

import numpy as np
import pytest

from eigenwatch_models import Options, fit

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


def test_a_biased_sensor_is_named(read):
    model = fit(read("d00"), TAGS)
    named = []
    for tag, bias in enumerate(np.diag(4 * read("d00").std(axis=0))):
        biased = read("d00_te")[100:300] + bias
        first_rows = np.flatnonzero(model.score(biased).exceeded)[:5]
        named.append(model.explain(biased, rows=first_rows).share.sum(axis=0).argmax() == tag)
    assert np.mean(named) >= 0.95
