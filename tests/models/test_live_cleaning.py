"""A brief error code in a stream is withheld from the model. A real change is not."""

from dataclasses import replace

import numpy as np
import pytest

from eigenwatch_models import Model, ModelError, Options, fit
from tests.models.plants import names, simulate

_PLANT = simulate(2200, 5, memory=0.9)
# σ is 1. The last two tags come near zero, and the last one crosses it.
NORMAL, LATER = np.split([50, 50, 50, 5, 0] + (_PLANT - _PLANT.mean(axis=0)) / _PLANT.std(axis=0), [2000])
MODEL = fit(NORMAL, names(5))


def exceeded(values):
    return MODEL.score(np.where(MODEL.withhold(values).cells, np.nan, values)).exceeded


@pytest.mark.parametrize("code", [-9999, 0, -1, -99, 255, 850, -999.25, 32767, 1e30, -np.inf, 1e308])
@pytest.mark.parametrize(("rows", "tags"), [(1, 1), (3, 2), (5, 3)])
def test_a_brief_code_is_withheld_and_nothing_else(code, rows, tags):
    values = LATER.copy()
    values[50 : 50 + rows, :tags] = code
    assert np.array_equal(MODEL.withhold(values).cells, values != LATER)


def test_zero_is_a_dropout_unless_the_tag_rested_there_in_training():
    row = np.arange(2000)
    pump = np.where(row % 100 < 15, 0, 1 + row % 7 / 100)
    values = np.column_stack([NORMAL, pump, row % 100 >= 15])
    values[700, 0] = 0
    live = values[20:60].copy()
    live[10] = 0
    assert fit(values, names(7)).withhold(live).cells[10].tolist() == [True] * 5 + [False] * 2


def test_a_model_of_the_first_release_judges_zero_by_its_mean_and_scale():
    old = replace(MODEL, card={key: value for key, value in MODEL.card.items() if key != "rest_at_zero"})
    values = LATER.copy()
    values[50] = 0
    assert Model.from_bytes(old.to_bytes()).withhold(values).cells[50].tolist() == [True] * 4 + [False]


@pytest.mark.parametrize(("step", "delay"), [(10, 0), (-10, 0), (100, 0), (1e4, 1), (1e6, 1), (1e30, 5)])
def test_a_real_step_exceeds_however_large(step, delay):
    values = LATER.copy()
    values[50:, 0] += step
    assert exceeded(values)[50 + delay :].all()
    assert exceeded(values[50:]).all()


def test_a_lasting_zero_is_believed_even_between_missing_readings():
    values = LATER.copy()
    values[50::2, 0], values[51::2, 0] = 0, np.nan
    assert np.flatnonzero(MODEL.withhold(values).cells[:, 0]).tolist() == [50, 52, 54, 56, 58]
    assert exceeded(values)[60::2].all()


@pytest.mark.parametrize("batch", [1, 3, 64])
def test_how_the_stream_is_cut_makes_no_difference(batch):
    random = np.random.default_rng(0)
    junk = random.choice([0, -9999, 850, 851, 70.5, 1e30, np.nan], LATER.shape)
    values = np.where(np.repeat(random.random((50, 5)) < 0.4, 4, axis=0), junk, LATER)
    parts, state = [], None
    for at in range(0, len(values), batch):
        cells, state = MODEL.withhold(values[at : at + batch], state)
        parts.append(cells)
    assert np.array_equal(np.vstack(parts), MODEL.withhold(values).cells)


def test_the_textbook_model_takes_every_cell_as_given():
    values = LATER.copy()
    values[50, 0] = -9999
    assert not fit(NORMAL, names(5), Options(limits="theory")).withhold(values).cells.any()


def test_another_models_state_is_refused():
    with pytest.raises(ModelError, match="another model"):
        MODEL.withhold(LATER, np.zeros((2, 4)))


def test_a_switch_that_is_rarely_on_is_believed_at_once():
    values = np.column_stack([NORMAL, np.arange(2000) == 900])
    assert not fit(values, names(6), Options("pca")).withhold(values).cells.any()
