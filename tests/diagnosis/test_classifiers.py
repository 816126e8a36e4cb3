import io
import json
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter
from sklearn.datasets import load_iris, load_wine, make_circles
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import eigenwatch_models
from eigenwatch.demo.plant import FAULTS, TAGS, Reactor
from eigenwatch_models import ModelError, Options
from eigenwatch_models.classifiers import CLASSIFIER_METHODS, Classifier, fit_classifier


def fit(values, labels, method="auto", **options):
    return fit_classifier(values, [f"x{j}" for j in range(values.shape[1])], labels, method, **options)


def named(classifier, values):
    return np.array(classifier.classes)[classifier.classify(values).likeliest]


def accuracy(classifier, values, labels):
    return np.mean(named(classifier, values) == np.asarray(labels).astype(str))


def fault_runs(seed, rows, faults=tuple(FAULTS)):
    values = np.concatenate([Reactor(seed + k).run(rows, fault) for k, fault in enumerate(faults)])
    return values, np.repeat(faults, rows)


def on_reactor(method="auto", faults=tuple(FAULTS), blanked=0.0):
    values, labels = fault_runs(0, 150, faults)
    values[np.random.default_rng(0).random(values.shape) < blanked] = np.nan
    return fit_classifier(values, list(TAGS), labels, method, breaks=np.zeros(len(labels), bool))


@pytest.fixture(scope="module", params=CLASSIFIER_METHODS)
def classifier(request):
    return on_reactor(request.param)


@pytest.fixture(scope="module")
def stream():
    """Normal rows, two faults, some gaps in time and some missing cells."""
    reactor, random = Reactor(20), np.random.default_rng(1)
    values = np.concatenate([reactor.run(20), reactor.run(30, "leak"), reactor.run(30, "fouling")])
    values[random.random(values.shape) < 0.03] = np.nan
    values[40] = np.nan
    return values, np.isin(np.arange(len(values)), [25, 26, 60])


@settings(max_examples=15)
@given(cuts=st.lists(st.integers(0, 80), max_size=8))
def test_verdicts_do_not_depend_on_later_rows_or_on_the_cuts(classifier, stream, cuts):
    values, breaks = stream
    whole, state = classifier.classify(values, None, breaks), None
    for rows in np.split(np.arange(len(values)), sorted(cuts)):
        part = classifier.classify(values[rows], state, breaks[rows])
        state = part.state
        np.testing.assert_allclose(part.probabilities, whole.probabilities[rows], atol=1e-9)
        assert part.known.tolist() == whole.known[rows].tolist()


def test_a_break_forgets_everything(classifier, stream):
    values, breaks = stream
    after = classifier.classify(values, None, breaks).probabilities[60:]
    np.testing.assert_allclose(after, classifier.classify(values[60:]).probabilities, atol=1e-9)


def test_a_saved_classifier_gives_the_same_verdicts(classifier, stream):
    loaded = Classifier.from_bytes(classifier.to_bytes())
    assert (loaded.card, loaded.classes) == (classifier.card, classifier.classes)
    np.testing.assert_allclose(
        loaded.classify(stream[0]).probabilities, classifier.classify(stream[0]).probabilities, atol=1e-12
    )


def test_a_damaged_or_newer_file_is_refused(classifier):
    with pytest.raises(ModelError, match="not a sound"):
        Classifier.from_bytes(classifier.to_bytes()[:-100])
    newer = io.BytesIO()
    np.savez(newer, manifest=np.frombuffer(json.dumps({"format": 99}).encode(), np.uint8))
    with pytest.raises(ModelError, match=r"format 99.*upgrade"):
        Classifier.from_bytes(newer.getvalue())


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_that_starts_after_normal_rows_is_named_and_known(classifier, fault):
    reactor = Reactor(30)
    values = np.concatenate([reactor.run(100), reactor.run(120, fault)])
    assert np.mean(named(classifier, values)[120:] == fault) > 0.95
    assert classifier.classify(values).known[120:].mean() > 0.8


@pytest.mark.parametrize("fault", ["fouling", "leak"])
def test_a_fault_that_was_not_learnt_is_not_known(fault):
    others = on_reactor(faults=tuple(name for name in FAULTS if name != fault))
    assert others.classify(Reactor(30).run(100, fault)).known.mean() < 0.1


def test_missing_values_are_estimated_in_training_and_in_classifying():
    values, labels = fault_runs(40, 100)
    values[np.random.default_rng(2).random(values.shape) < 0.1] = np.nan
    values[:, list(TAGS).index("TI-102")] = np.nan
    trained = on_reactor(blanked=0.1)
    assert accuracy(trained, values, labels) > 0.95
    assert trained.classify(values).known.mean() > 0.9


def test_an_empty_row_is_unclassifiable_and_a_huge_one_unknown(classifier):
    verdict = classifier.classify([[np.nan] * len(TAGS), [1e300] * len(TAGS)])
    assert (verdict.classifiable.tolist(), verdict.known.tolist()) == ([False, True], [False, False])
    assert np.isfinite(verdict.probabilities).all()


def test_an_error_code_in_training_counts_as_missing():
    values, labels = load_iris(return_X_y=True)
    spoilt = values.copy()
    spoilt[7, 2] = -9999
    trained = fit(spoilt, labels, "fda")
    assert "x2: 1 of its values" in trained.card["warnings"][0]
    assert accuracy(trained, values, labels) > 0.96


def test_detector_and_classifier_blank_the_same_error_codes():
    values, labels = fault_runs(0, 150)
    values[np.random.default_rng(0).permutation(len(values))[:210], 2] = -9999
    detector = eigenwatch_models.fit(values, [f"x{j}" for j in range(values.shape[1])], Options("pca"))
    classifier = fit(values, labels, "fda")
    for card in (detector.card, classifier.card):
        assert "x2: 210 of its values are far outside its range and count as missing." in card["warnings"]
    assert classifier.mean[2] == pytest.approx(values[values[:, 2] != -9999, 2].mean())


def test_a_rare_fault_far_from_the_others_is_no_error_code():
    values, labels = np.random.default_rng(0).normal(size=(3000, 2)), np.repeat([0, 1, 2], [1490, 1490, 20])
    values[labels == 2, 0] += 1e4
    assert not any("far outside" in warning for warning in fit(values, labels, "fda").card["warnings"])


@pytest.mark.parametrize("load", [load_iris, load_wine])
def test_fda_agrees_with_scikit_learn(load):
    values, labels = load(return_X_y=True)
    ours, theirs = fit(values, labels, "fda"), LinearDiscriminantAnalysis().fit(values, labels)
    assert named(ours, values).tolist() == theirs.predict(values).astype(str).tolist()
    for mine, other in zip(ours.project(values).T, theirs.transform(values).T, strict=True):
        assert abs(np.corrcoef(mine, other)[0, 1]) > 0.9999


def test_fda_uses_a_direction_in_which_no_class_varies():
    noise = np.random.default_rng(0).standard_normal((400, 2))
    labels = np.arange(400) % 2
    values = np.column_stack([noise, noise[:, 0] + 0.1 * labels, noise[:, 1]])
    assert accuracy(fit(values[:200], labels[:200], "fda"), values[200:], labels[200:]) == 1


@pytest.mark.parametrize(
    ("method", "low", "high"), [("fda", 0.35, 0.65), ("kernel_fda", 0.99, 1), ("auto", 0.99, 1)]
)
def test_concentric_classes(method, low, high):
    in_order = make_circles(400, noise=0.05, factor=0.5, shuffle=False, random_state=0)
    assert (
        low
        <= accuracy(fit(*in_order, method), *make_circles(400, noise=0.05, factor=0.5, random_state=1))
        <= high
    )


def test_kernel_fda_needs_no_matrix_of_rows_by_rows():
    values, labels = make_circles(100_000, noise=0.05, factor=0.5, random_state=0)
    tracemalloc.start()
    trained = fit(values, labels, "kernel_fda")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 500e6  # such a matrix would take 80 GB
    assert len(trained.to_bytes()) < 1e6
    assert trained.card["error"] < 0.001


@pytest.mark.parametrize("method", CLASSIFIER_METHODS)
@pytest.mark.parametrize("rows", [2, 5])
def test_fewer_rows_than_tags_are_enough(method, rows):
    values, labels = load_wine(return_X_y=True)
    random, members = np.random.default_rng(0), [np.flatnonzero(labels == code) for code in range(3)]
    draws = [np.concatenate([random.permutation(own)[:rows] for own in members]) for _ in range(5)]
    assert np.mean([accuracy(fit(values[few], labels[few], method), values, labels) for few in draws]) > 0.8


@pytest.mark.parametrize("breaks", [None, np.zeros(400, bool)])
def test_sorting_rows_by_label_gains_nothing(breaks):
    """The classes lie one deviation apart, so that no honest rule errs less than Φ(−½) = 31%."""
    labels = np.repeat([0, 1], 200)
    values = np.random.default_rng(0).standard_normal((400, 3)) + np.outer(labels, [1, 0, 0])
    card = fit(values, labels, breaks=breaks).card
    assert not card["uses_past"]
    assert 0.25 < card["error"] < 0.38


def test_a_sweep_over_settings_is_no_time_series():
    grid = np.array([(a, b) for a in range(10) for b in range(10)] * 2, float)
    labels = np.repeat([0, 1], 100)
    reading = grid.sum(axis=1) + 0.1 * labels + np.random.default_rng(0).normal(0, 0.2, 200)
    card = fit(np.column_stack([grid, reading]), labels).card
    assert (card["uses_past"], card["held_out"]) == (False, "random rows")


def test_auto_tells_apart_faults_that_differ_only_in_how_they_move():
    def wander(seed, memory):
        values = np.random.default_rng(seed).standard_normal((600, 2))
        for t in range(1, len(values)):
            values[t] = memory * values[t - 1] + np.sqrt(1 - memory**2) * values[t]
        return values

    labels = np.repeat(["slow", "quick"], 600)
    trained = fit(np.concatenate([wander(0, 0.9), wander(1, 0.3)]), labels)
    assert accuracy(trained, np.concatenate([wander(2, 0.9), wander(3, 0.3)]), labels) > 0.95


def test_memory_does_not_hold_on_to_a_fault_after_a_step_to_another():
    def drifting(seed, labels):
        noise = np.random.default_rng(seed).standard_normal((len(labels), 4))
        return lfilter([1], [1, -0.95], noise, axis=0) + 12 * labels[:, None]

    labels, later = np.repeat([0, 1, 2], 400), np.repeat([0, 1, 2, 1, 0, 2], 40)
    trained = fit(drifting(0, labels), labels, breaks=np.zeros(1200, bool))
    assert trained.card["uses_past"]
    assert accuracy(trained, drifting(1, later), later) > 0.98


def test_the_card_counts_every_row_once_and_plots_each_class(classifier):
    card = classifier.card
    assert np.sum(card["confusion"], axis=1).tolist() == [150] * len(FAULTS)
    assert card["error"] == pytest.approx(1 - np.trace(card["confusion"]) / card["rows"])
    assert card["held_out"] == "blocks of time"
    assert set(card["projections"]["labels"]) == set(FAULTS)
    assert np.shape(card["projections"]["points"]) == (len(card["projections"]["labels"]), 3)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["a"] * 100, "only one class, 'a'"),
        (["a"] * 99 + ["b"], "'b' has only one row"),
        ([""] * 100, "no class"),
        (range(100), "100 different values"),
        (["a", "b"], "2 labels for 100 rows"),
    ],
)
def test_bad_labels_are_refused(labels, message):
    with pytest.raises(ModelError, match=message):
        fit(Reactor().run(100), labels)
