"""What every method in the registry must do, with and without lags and smoothing."""

import json
from copy import deepcopy
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from eigenwatch.storage.packing import pack, unpack
from eigenwatch_models import METHODS, Model, fit
from eigenwatch_models.detectors.baseline import BaselineState
from eigenwatch_models.detectors.modes import ModesDetector
from eigenwatch_models.detectors.plan import Mode
from tests.models.plants import KINDS, names, only_mode, options_for, simulate, with_holes, with_lab

TRAINING = simulate(1500, memory=0.5)
DEVIATION = TRAINING.std(axis=0)
VARIANTS = {"plain": {}, "theory": {"limits": "theory"}, "dynamic": {"lags": 2, "smoothing": 2}}


# With textbook limits auto is pca.
CASES = [(kind, variant) for kind in KINDS for variant in VARIANTS if (kind, variant) != ("auto", "theory")]


@pytest.fixture(scope="module", params=CASES, ids="-".join)
def options(request):
    kind, variant = request.param
    return options_for(kind, **VARIANTS[variant])


@pytest.fixture(scope="module")
def model(options):
    return fit(*with_lab(TRAINING, names(8), options))


@pytest.fixture
def stream():
    return simulate(200, memory=0.5, seed=1)


def test_the_card_is_plain_json_that_agrees_with_the_model(model, options):
    assert json.loads(json.dumps(model.card, allow_nan=False)) == model.card
    assert list(model.limits)[:2] == ["t2", "spe"]
    assert model.card["limits"] == model.limits
    assert model.card["method"] == options.method
    assert model.card["rows"] == 1500 - model.card["lags"]
    assert model.card["outputs"] == list(options.outputs)
    assert (model.card["held_out_false_alarm_rate"] is None) == (options.limits == "theory")


def promised_rate(model):
    return 0.01 * (len(model.limits) if model.card["limit_kind"] == "theory" else 1)


def test_normal_data_rarely_exceeds(model):
    assert (
        0.003 < model.score(simulate(20_000, memory=0.5, seed=2)).exceeded.mean() < 2.5 * promised_rate(model)
    )


def test_a_lasting_shift_exceeds_in_every_row(model, stream):
    assert model.score(stream + 10 * DEVIATION).exceeded.all()


@pytest.mark.parametrize("cuts", [range(201), [0, 0, 1, 3, 50, 51, 51, 120, 200]], ids=["rows", "uneven"])
def test_scores_do_not_depend_on_how_the_stream_is_cut(model, stream, cuts):
    stream[:100] = with_holes(stream[:100], 0.2)
    stream[[0, 49, 50, 130]] = np.nan
    stream[140, 2] = 1e200
    breaks = np.isin(np.arange(200), [50, 52, 119, 120, 160])
    whole = model.score(stream, breaks=breaks)
    state, parts = None, []
    for start, stop in pairwise(cuts):
        scores = model.score(stream[start:stop], state, breaks[start:stop])
        state = unpack(pack(scores.state), BaselineState)
        parts.append(scores.statistics)
    assert_allclose(np.concatenate(parts), whole.statistics, rtol=1e-9, atol=1e-10)
    assert_allclose(
        model.score(stream, state).statistics, model.score(stream, whole.state).statistics, rtol=1e-9
    )


def test_a_break_is_a_fresh_start(model, stream):
    stream[:100] += 5 * DEVIATION
    broken = model.score(stream, breaks=np.arange(200) == 100)
    assert_allclose(broken.statistics[100:], model.score(stream[100:]).statistics, rtol=1e-9)


def test_the_first_rows_after_a_start_are_scored_without_a_flood(model):
    scores = model.score(simulate(600, memory=0.5, seed=3), breaks=np.arange(600) % 2 == 0)
    assert scores.scorable.all()
    assert scores.exceeded.mean() < 4 * promised_rate(model)


@pytest.mark.parametrize("huge", [1e200, -1e308, np.inf])
def test_a_huge_cell_scores_huge_gets_the_blame_and_is_soon_forgotten(model, stream, huge):
    clean = model.score(stream)
    stream[50, 3] = huge
    with np.errstate(over="raise", invalid="raise"):
        scores = model.score(stream)
    assert np.isfinite(scores.statistics).all()
    assert scores.statistics[50].max() > 1e9
    assert_array_equal(scores.exceeded[65:], clean.exceeded[65:])
    assert model.explain(stream, rows=[50]).share[0, 3] > 0.99


def test_half_a_row_is_scorable_and_an_empty_row_is_not(model, stream):
    stream[10, :4] = np.nan
    stream[20] = np.nan
    stream[30, 1:] = np.nan
    scores = model.score(stream)
    assert np.flatnonzero(~scores.scorable).tolist() == [20, 30]
    assert np.isnan(scores.statistics[[20, 30]]).all()
    assert np.isfinite(scores.statistics[scores.scorable]).all()
    assert not scores.exceeded[[20, 30]].any()


def test_inputs_may_be_read_only_and_in_fortran_order(model, stream):
    stream = with_holes(stream, 0.1)
    state, breaks = model.score(stream).state, np.arange(200) == 7
    expected = model.score(stream.copy(), deepcopy(state), breaks.copy())
    frozen = np.asfortranarray(stream)
    for array in (frozen, state.recent, state.levels, state.drift, breaks):
        array.flags.writeable = False
    assert_array_equal(model.score(frozen, state, breaks).statistics, expected.statistics)
    assert model.explain(frozen, state, breaks, rows=[0, 7]).share.shape == (2, 8)


def test_units_offsets_and_positions_make_no_difference(model, options, stream):
    order = np.random.default_rng(0).permutation(8)

    def convert(values):
        return ((values + 273.15) * [1e-9, -1e6, 1, 3.6, -0.01, 1e12, 7, 0.5])[:, order]

    other = fit(*with_lab(convert(TRAINING), [names(8)[index] for index in order], options))
    stream = with_holes(stream[:40], 0.1)
    assert other.limits == pytest.approx(model.limits, rel=1e-6)
    assert_allclose(
        other.score(convert(stream)).statistics, model.score(stream).statistics, rtol=1e-6, atol=1e-15
    )
    assert_allclose(other.explain(convert(stream)).share, model.explain(stream).share[:, order], atol=1e-6)


def test_a_saved_model_scores_the_same(model, stream, tmp_path):
    replace(model, metadata={"units": {"tag0": "°C"}}).save(tmp_path / "model")
    loaded = Model.load(tmp_path / "model")
    stream = with_holes(stream, 0.1)
    assert (loaded.tags, loaded.limits, loaded.card) == (model.tags, model.limits, model.card)
    assert (loaded.outputs, loaded.structure()) == (model.outputs, model.structure())
    assert loaded.metadata == {"units": {"tag0": "°C"}}
    assert_allclose(loaded.score(stream).statistics, model.score(stream).statistics, rtol=1e-10, atol=1e-15)


def test_predictions_come_with_outputs_only(model, options, stream):
    stream = with_holes(stream, 0.1)
    stream[7] = np.nan
    scores = Model.from_bytes(model.to_bytes()).score(stream)
    if METHODS[options.method].outputs == "predicted":
        assert (model.outputs, model.tags) == (("lab",), tuple(names(8)))
        assert_array_equal(np.isfinite(scores.predictions), scores.scorable[:, None])
        assert_allclose(scores.predictions, model.score(stream).predictions)
        assert model.score(stream[:0]).predictions.shape == (0, 1)
    else:
        assert (model.outputs, scores.predictions) == ((), None)


def test_t2_is_the_squared_length_of_the_coordinates(model, stream):
    earlier = stream[:50].copy()
    state, breaks = model.score(earlier).state, np.arange(200) == 80
    stream[100:] = with_holes(stream[100:], 0.2)
    stream[7] = np.nan
    coordinates = model.project(stream, state, breaks)
    plain = ModesDetector((Mode.of(replace(only_mode(model), smoother=None)),))
    unsmoothed = plain.score(np.vstack([earlier, stream]), np.append(np.zeros(50, bool), breaks))
    assert coordinates.shape == (200, model.card["components"])
    assert_allclose(np.sum(coordinates**2, axis=1), unsmoothed.statistics[50:, 0], rtol=1e-9)
    assert model.project(stream[:0]).shape == (0, model.card["components"])


def test_loadings_are_the_correlations_of_tags_and_components(model):
    structure = json.loads(json.dumps(model.structure(), allow_nan=False))
    correlations = np.corrcoef(TRAINING.T, model.project(TRAINING).T)[:8, 8:]
    assert structure["tags"] == names(8)
    assert len(structure["components"]) == len(structure["variance_explained"]) == model.card["components"]
    assert sum(structure["variance_explained"]) == pytest.approx(model.card["variance_explained"])
    # Those of fa are with the factors, of which the scores are only estimates.
    assert_allclose(structure["loadings"], correlations, atol=0.15 if model.card["method"] == "fa" else 0.02)


@pytest.mark.parametrize("tag", range(8))
def test_a_biased_tag_gets_the_blame_and_its_true_value_is_expected(model, stream, tag):
    biased = stream.copy()
    biased[100:, tag] += 6 * DEVIATION[tag]
    explanation = model.explain(biased, rows=np.arange(100, 200, 4))
    assert explanation.share[:, tag].mean() > 0.7
    assert np.abs(explanation.expected - stream[100::4]).mean() < 0.6


def test_shares_sum_to_one_and_spare_missing_tags(model, stream):
    stream = with_holes(stream[:40], 0.3)
    stream[5] = np.nan
    explanation = model.explain(stream)
    assert_allclose(explanation.share.sum(axis=1), model.score(stream).scorable)
    assert (explanation.share >= 0).all()
    assert not explanation.share[np.isnan(stream)].any()
    assert np.isfinite(explanation.expected).all()


def test_an_explanation_continues_from_the_state(model, stream):
    later = model.explain(stream[100:], model.score(stream[:100]).state, rows=[3, 0])
    assert_allclose(later.share, model.explain(stream, rows=[103, 100]).share, atol=1e-9)
    assert model.explain(stream, rows=[]).share.shape == (0, 8)


@pytest.mark.parametrize("shape", ["one tag", "twins", "wide", "on/off"])
def test_awkward_tables_give_a_model_that_sees_a_shift(options, shape):
    values = {
        "one tag": TRAINING[:100, :1],
        "twins": TRAINING[:100, [0, 0, 1]] * [1, 2, 1],
        "wide": simulate(22, 24),
        "on/off": np.column_stack([TRAINING[:100, :3], np.arange(100) % 30 < 10]),
    }[shape]
    if shape == "one tag" and METHODS[options.method].outputs == "scored":
        values = TRAINING[:100, :2]  # one, and the output
    model = Model.from_bytes(fit(*with_lab(values, names(values.shape[1]), options)).to_bytes())
    # A kernel model of so few rows tells them from new ones, and calibrated limits are for the new.
    normal = simulate(22, 24, seed=1) if shape == "wide" and options.limits == "calibrated" else values
    assert model.score(normal).exceeded.mean() < 0.15
    assert model.score(values + 50 * values.std(axis=0)).exceeded.all()
