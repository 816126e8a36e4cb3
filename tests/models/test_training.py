"""Dirty tables, refusals and sizes."""

import subprocess
import sys

import numpy as np
import pytest

from eigenwatch_models import ModelError, Options, fit
from tests.models.plants import names, simulate

VALUES = simulate(200)


def test_useless_tags_are_dropped_with_a_reason():
    row = np.arange(200)
    useless = {
        "stuck": np.full(200, 0.1),
        "rounded": np.where(row % 2, 0.3, 0.1 + 0.2),
        "zero": np.where(row == 5, 1e200, 0.0),
        "empty": np.full(200, np.nan),
        "rare": np.where(row < 10, row, np.nan),
    }
    model = fit(np.column_stack([*useless.values(), VALUES]), [*useless, *names(8)])
    assert model.tags == tuple(names(8))
    assert model.card["dropped_tags"] == {
        "stuck": "constant at 0.1",
        "rounded": "constant at 0.3",
        "zero": "constant at 0",
        "empty": "no values: missing in every row",
        "rare": "mostly missing: values in 10 of 200 rows",
    }


@pytest.mark.parametrize("wild", [1e200, -np.inf, 1e30, -9999.0])
def test_a_wild_cell_counts_as_missing_and_is_reported(wild):
    values = VALUES.copy()
    values[17, 2] = wild
    values[30:33] = np.nan
    values.flags.writeable = False
    model = fit(values, names(8))
    assert model.limits == pytest.approx(fit(VALUES, names(8)).limits, rel=0.1)
    assert model.card["rows"] == 197
    assert model.card["warnings"][0].startswith("tag2: 1 of its values")


def test_lags_do_not_reach_across_gaps():
    values = VALUES.copy()
    values[50] = np.nan
    model = fit(values, names(8), Options(lags=2), breaks=np.arange(200) == 120)
    assert model.card["rows"] == 199 - 3 * 2


def test_progress_rises_from_nothing_to_done():
    fractions = []
    fit(VALUES, names(8), progress=lambda fraction, stage: fractions.append(fraction))
    assert fractions == sorted(fractions)
    assert (fractions[0], fractions[-1]) == (0, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "magic"}, "use one of auto, pca"),
        ({"alpha": 0}, "alpha"),
        ({"alpha": float("nan")}, "alpha"),
        ({"components": 0}, "components"),
        ({"components": 2.5}, "whole number"),
        ({"components": 9}, "at most 8"),
        ({"limits": "tight"}, "calibrated or theory"),
        ({"lags": 21}, "from 0 to 20"),
        ({"smoothing": -1}, "smoothing"),
        ({"smoothing": 3, "limits": "theory"}, "no textbook limit"),
        ({"outputs": ("tag0",)}, "takes no outputs"),
        ({"expansion": "cubic"}, "expansion"),
        ({"expansion": "quadratic"}, "use sfa"),
        ({"method": "pls"}, "name those in `outputs`"),
        ({"method": "pls", "outputs": ("purity",)}, "'purity', which is not among"),
        ({"method": "pls", "outputs": ("tag0", "tag0")}, "more than once"),
        ({"method": "pls", "outputs": ("tag0",), "components": 8}, "at most 7"),
        ({"method": "cca", "outputs": tuple(names(8))}, "Every tag"),
        ({"method": "cca", "outputs": ("tag0",), "components": 2}, "at most 1"),
        ({"method": "cva", "lags": 0}, "lags of 1 or more"),
        ({"method": "kpca", "components": 190}, "support at most"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ModelError, match=message):
        fit(VALUES, names(8), Options(**options))


@pytest.mark.parametrize(
    ("values", "tags", "message"),
    [
        (VALUES[:5], names(8), "Too few rows"),
        (VALUES[:0], names(8), "Too few rows"),
        (VALUES * np.nan, names(8), "Too few rows"),
        (VALUES * 0, names(8), "constant"),
        (VALUES, names(7), "7 columns"),
        (VALUES[:, :0], [], "at least one tag"),
        (VALUES[:, :2], ["a", "a"], "more than once"),
        ([["high"]], ["a"], "not a matrix of numbers"),
        (simulate(20, 2501), names(2501), "at most 2500"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_tables_are_refused(values, tags, message):
    with pytest.raises(ModelError, match=message):
        fit(values, tags)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"values": VALUES[0]}, "a row per sample"),
        ({"values": VALUES, "state": np.zeros(3)}, "another model"),
        ({"values": VALUES, "breaks": [True]}, "one flag for each"),
        ({"values": VALUES, "rows": [200]}, "from 0 to 199"),
    ],
)
def test_bad_batches_are_refused(arguments, message):
    with pytest.raises(ModelError, match=message):
        fit(VALUES, names(8)).explain(**arguments)


def test_a_table_of_many_pieces_is_learnt_and_explained_as_a_whole():
    values = np.random.default_rng(0).normal(size=(40_000, 8)).cumsum(axis=1)
    model = fit(values, names(8), Options("pca", components=8, limits="theory"))
    deviations = values - values.mean(axis=0)
    distances = np.vecdot(deviations @ np.linalg.inv(np.cov(values.T)), deviations)
    np.testing.assert_allclose(model.score(values).statistics[:, 0], distances)
    holed = np.where(np.arange(40_000).reshape(-1, 8) % 11 == 0, np.nan, values[:5000])
    parts = [model.explain(part).share for part in np.split(holed, 5)]
    np.testing.assert_allclose(model.explain(holed).share, np.vstack(parts), atol=1e-6)


def test_times_are_optional_and_checked():
    model, times = fit(VALUES, names(8)), np.arange(len(VALUES)).astype("datetime64[s]")
    assert np.array_equal(model.score(VALUES, times=times).statistics, model.score(VALUES).statistics)
    for bad in (times[1:], ["noon"] * len(VALUES)):
        with pytest.raises(ModelError, match="one time for each"):
            model.score(VALUES, times=bad)


def test_loading_and_scoring_import_no_library_for_training(tmp_path):
    fit(VALUES, names(8), Options("ica", lags=1, smoothing=2)).save(tmp_path / "model")
    script = (
        "import sys, eigenwatch_models as models;"
        "models.Model.load(sys.argv[1]).score([[1.0] * 8]);"
        "print(sorted({'scipy.optimize', 'sklearn', 'picard'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path / "model"], text=True) == "[]\n"
