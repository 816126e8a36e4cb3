"""A data frame's columns are matched by name."""

import numpy as np
import pandas
import pyarrow
import pytest

from eigenwatch_models import ModelError, Options, fit
from eigenwatch_models.classifiers import fit_classifier
from eigenwatch_models.selection import select_tags
from tests.models.plants import names, simulate

TAGS = list(names(4))
VALUES = simulate(400, 4) + np.array([10, 20, 30, 40])
MODEL = fit(VALUES, TAGS, Options("pca"))
TIMES = np.arange(400).astype("datetime64[s]")


@pytest.fixture(params=["arrow", "pandas"])
def frame(request):
    """Makes a table with the tags in reverse, after a column of times."""
    make = pyarrow.table if request.param == "arrow" else pandas.DataFrame
    return lambda values, tags=TAGS, **more: make(
        {"time": TIMES} | dict(reversed(list(zip(tags, values.T, strict=True)))) | more
    )


def test_scores_and_blame_do_not_depend_on_the_order_of_columns(frame):
    table = frame(VALUES, note=["text"] * 400)
    assert MODEL.score(table).statistics == pytest.approx(MODEL.score(VALUES).statistics)
    assert MODEL.explain(table).share == pytest.approx(MODEL.explain(VALUES).share)
    assert MODEL.project(table) == pytest.approx(MODEL.project(VALUES))
    assert not MODEL.withhold(table).cells.any()


def test_fit_takes_the_tags_from_the_frame_or_picks_those_named(frame):
    model = fit(frame(VALUES), options=Options("pca"))
    assert model.tags == tuple(reversed(TAGS))
    assert model.limits == pytest.approx(MODEL.limits)
    assert fit(frame(VALUES), TAGS[:3], Options("pca")).latest_level[0] == pytest.approx(
        VALUES.mean(axis=0)[:3]
    )


def test_classifiers_and_selection_match_by_name(frame):
    values, labels = VALUES.copy(), ["a"] * 200 + ["b"] * 200
    values[200:, 0] += 50
    classifier = fit_classifier(frame(values), TAGS, labels, "fda")
    assert classifier.mean == pytest.approx(values.mean(axis=0))
    assert classifier.classify(frame(values)).likeliest.tolist() == [0] * 200 + [1] * 200
    assert select_tags(frame(values), TAGS, labels, count=1).tags == [TAGS[0]]


def test_errors_name_the_column(frame):
    with pytest.raises(ModelError, match=TAGS[3]):
        MODEL.score(frame(VALUES, [*TAGS[:3], "other"]))
    with pytest.raises(ModelError, match="'note'"):
        fit(frame(VALUES, note=["text"] * 400))
    with pytest.raises(ModelError, match="no names"):
        fit(VALUES)
