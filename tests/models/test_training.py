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
        ({"method": "pls"}, "name those in outputs"),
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


def test_working_in_pieces_changes_nothing(monkeypatch):
    values = np.where(np.arange(1600).reshape(200, 8) % 11 == 0, np.nan, VALUES)
    whole = fit(values, names(8), Options("sfa", lags=1))
    shares = whole.explain(values).share
    monkeypatch.setattr("eigenwatch_models.arrays.PIECE_CELLS", 300)
    pieced = fit(values, names(8), Options("sfa", lags=1))
    assert pieced.limits == pytest.approx(whole.limits)
    assert pieced.explain(values).share == pytest.approx(shares, abs=1e-6)


def test_loading_and_scoring_need_only_numpy(tmp_path):
    fit(VALUES, names(8), Options("ica", lags=1, smoothing=2)).save(tmp_path / "model")
    script = (
        "import sys, eigenwatch_models as models;"
        "models.Model.load(sys.argv[1]).score([[1.0] * 8]);"
        "print(sorted({'scipy', 'sklearn', 'picard'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path / "model"], text=True) == "[]\n"
