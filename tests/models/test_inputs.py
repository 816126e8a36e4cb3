"""Context tags and angles."""

import numpy as np
import pytest

from eigenwatch_models import Model, ModelError, Options, fit
from eigenwatch_models.classifiers import fit_classifier

TAGS = ["wind", "power", "bearing", "speed", "oil"]
CONTEXT = Options(context=("wind",))


def turbine(seed, count=1500, low=4, high=10):
    """Power is the cube of the wind, the bearing answers three rows late, and the oil not at all."""
    rng = np.random.default_rng(seed)
    wind = rng.uniform(low, high, count + 3)
    clean = np.column_stack([wind[3:], wind[3:] ** 3, 40 + 2 * wind[:-3], 3 * wind[3:], np.full(count, 60)])
    return clean + rng.normal(size=clean.shape) * [0, 5, 0.2, 0.2, 1]


def vane(seed, step, memory, count=1500):
    """Two tags of noise, a direction about north, and a nacelle that follows it."""
    rng, direction = np.random.default_rng(seed), np.zeros(count)
    for row in range(1, count):
        direction[row] = memory * direction[row - 1] + step * rng.normal()
    angles = np.column_stack([direction, direction + rng.normal(0, 2, count)]).round(1) % 360
    return np.hstack([rng.normal(50, 1, (count, 2)), angles])


VANE = ["a", "b", "direction", "nacelle"]


@pytest.fixture(scope="module")
def model():
    return Model.from_bytes(fit(turbine(0), TAGS, CONTEXT).to_bytes())


@pytest.mark.parametrize(("low", "high"), [(4, 10), (10, 15), (1, 4)])
def test_a_context_in_or_beyond_its_range_raises_nothing(model, low, high):
    scores = model.score(turbine(1, 500, low, high))
    assert scores.scorable[10:].mean() > 0.98
    assert scores.exceeded.mean() < 0.04


@pytest.mark.parametrize(
    ("tag", "change", "winds"), [(1, -60, (4, 10)), (2, 2, (4, 10)), (3, -8, (11, 13)), (4, 8, (11, 13))]
)
def test_a_broken_relation_is_blamed_on_the_other_tag(model, tag, change, winds):
    healthy = turbine(2, 100, *winds)
    rows = healthy + change * np.eye(5)[tag]
    assert model.score(rows).exceeded[10:].mean() > 0.9
    found = model.explain(rows, rows=range(10, 100))
    assert found.share[:, tag].mean() > 0.8
    assert not found.share[:, 0].any()
    assert np.abs(found.expected[:, tag] - healthy[10:, tag]).mean() < abs(change) / 2


@pytest.mark.parametrize("reading", [np.nan, 7.3, 25.0])
def test_a_missing_or_frozen_context_raises_nothing(model, reading):
    rows = turbine(3, 300)
    rows[100:200, 0] = reading
    scores = model.score(rows)
    assert scores.exceeded[115:].sum() <= 6
    assert scores.scorable[210:].all()


def test_the_cuts_between_batches_make_no_difference(model):
    rows = np.vstack([turbine(4, 60), turbine(5, 60, 9, 14)])
    rows[30:35, 0] = 5.0
    state, parts = None, []
    for part in np.split(rows, [0, 1, 2, 32, 33, 70]):
        scores = model.score(part, state)
        state = scores.state
        parts.append(scores.statistics)
    np.testing.assert_allclose(np.vstack(parts), model.score(rows).statistics, rtol=1e-6)


def test_an_accepted_level_is_named_by_its_tag(model):
    rows = turbine(6, 200) + 3 * np.eye(5)[2]
    accepted = Model.from_bytes(model.accept(model.score(rows).state, rows).to_bytes())
    assert accepted.tags == tuple(TAGS) == tuple(accepted.structure()["tags"])
    assert list(accepted.card["modes"][-1]["tags"]) == ["bearing"]
    assert accepted.score(turbine(7, 200) + 3 * np.eye(5)[2]).exceeded.mean() < 0.05


def test_a_drift_names_its_tag_and_not_the_context():
    rows = turbine(8, 7000)
    rows[:, 4] += 3 * np.sin(np.arange(7000) / 200) + np.maximum(np.arange(7000) - 3000, 0) / 200
    scores = fit(rows[:3000], TAGS, CONTEXT).score(rows[3000:])
    assert {TAGS[drift.column] for _, found in scores.drifts for drift in found} == {"oil"}
    assert scores.drifts[-1][1][0].value == pytest.approx(rows[-300:, 4].mean(), abs=3)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"context": ("gust",)}, "gust"),
        ({"context": "wind"}, "tuple"),
        ({"context": ("wind", "wind")}, "more than once"),
        ({"context": tuple(TAGS)}, "Every tag"),
        ({"context": ("wind",), "method": "cca", "outputs": ("wind",)}, "both"),
        ({"context": ("wind",), "method": "pls", "outputs": ("power",)}, "no context"),
    ],
)
def test_a_bad_context_is_refused(options, cause):
    with pytest.raises(ModelError, match=cause):
        fit(turbine(0, 100), TAGS, Options(**options))


def test_a_constant_context_is_dropped_and_textbook_limits_hold():
    rows = turbine(0)
    rows[:, 4] = 1
    model = fit(rows, TAGS, Options(limits="theory", context=("wind", "oil")))
    assert (model.card["context"], list(model.card["dropped_tags"])) == (["wind"], ["oil"])
    assert model.score(turbine(1)[:, :4]).exceeded.mean() < 0.04


@pytest.mark.parametrize(
    ("step", "memory", "turn", "start", "context"),
    [
        (6, 0.5, 360, 0, ()),
        (15, 1, 360, -180, ()),
        (6, 0.5, 2 * np.pi, 0, ()),
        (15, 1, 360, 0, ("direction",)),
    ],
)
def test_an_angle_passes_through_north(step, memory, turn, start, context):
    def read(rows):
        return np.hstack([rows[:, :2], rows[:, 2:] % 360 * turn / 360 + start])

    model = Model.from_bytes(fit(read(vane(0, step, memory)), VANE, Options(context=context)).to_bytes())
    rows = vane(1, step, memory, 600)
    rows[300, 2:] = np.where(np.abs(rows[300, 2] - 180) > 170, 0, rows[300, 2:])
    assert model.card["angles"] == VANE[2:]
    assert model.score(read(rows)).exceeded.mean() < 0.04
    assert not model.withhold(read(rows)).cells.any()

    turned = read(rows + np.array([0, 0, 0, 180]))
    assert model.score(turned).exceeded.mean() > 0.95
    if memory < 1 or context:  # of two roaming angles, either could be wrong
        found = model.explain(turned[:50])
        assert found.share[5:, 3].mean() > 0.8
        assert np.all((found.expected[5:, 3] >= start) & (found.expected[5:, 3] <= start + turn))
        assert np.cos((found.expected[5:, 3] - read(rows)[5:50, 3]) * 2 * np.pi / turn).mean() > 0.95


def test_what_merely_jumps_is_no_angle():
    rng, rows = np.random.default_rng(0), np.arange(1000)
    noise, on = rng.normal(size=1000), rows // 50 % 2 == 1
    tags = {
        "counter": rows % 360,
        "level": (rows * 3.5 % 350 + 5 + 1.5 * noise),
        "valve": np.where(on, 360, 0),
        "flow": np.where(on, 360 - np.abs(noise), np.abs(noise)),
        "dropouts": np.where(rows % 97 == 5, 0, 335 + 6 * noise),
        "pump": np.where(on, 340 + 4 * noise, 5 + noise),
        "noise": rng.uniform(0, 360, 1000),
        "step": rng.integers(0, 7, 1000),
        "sequence": rows // 9 % 7,
    }
    assert "angles" not in fit(np.column_stack([*tags.values()]), list(tags), Options("pca")).card


def test_the_wind_file_turned_about_exceeds(plant_data):
    file = plant_data / "odd_files/wind_direction_through_north.csv"
    rows = np.loadtxt(file, delimiter=",", skiprows=1, usecols=(1, 2, 3))
    model = fit(rows, ["speed", "power", "direction"])
    assert (model.card["angles"], model.card["warnings"]) == (["direction"], [])
    assert model.score(rows).exceeded.mean() < 0.03
    rows[:, 2] = (rows[:, 2] + 180) % 360
    assert model.score(rows).exceeded.all()


def test_a_classifier_takes_an_error_code_as_missing():
    rows = np.random.default_rng(0).normal(50, 1, (200, 4)) + np.repeat([0, 4], 100)[:, None]
    classifier = fit_classifier(rows, list("abcd"), ["low"] * 100 + ["high"] * 100)
    coded, missing = (np.where(np.eye(200, 4, -150), cell, rows) for cell in (-9999, np.nan))
    assert np.array_equal(
        classifier.classify(coded).probabilities, classifier.classify(missing).probabilities
    )


def test_an_answer_may_level_off_beyond_the_trained_range():
    def rows(seed, low, high):
        rng = np.random.default_rng(seed)
        wind = rng.uniform(low, high, 1000)
        clean = np.column_stack([wind, 2000 / (1 + np.exp((9 - wind) / 1.3)), 1.4 * wind])
        return clean + rng.normal(size=clean.shape) * [0, 10, 0.1]

    scores = fit(rows(0, 2, 11), ["wind", "power", "speed"], CONTEXT).score(rows(1, 8, 20))
    assert scores.scorable.all()
    assert scores.exceeded.mean() < 0.04
