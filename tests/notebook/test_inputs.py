"""Frames and options as engineers have them. The client and the library read them by the same code."""

import pandas as pd
import pyarrow
import pytest

from eigenwatch import notebook
from eigenwatch.demo.plant import TAGS
from eigenwatch.domain.errors import EigenwatchError
from tests.notebook.plant import FAULT, RAISED, eventful


@pytest.mark.parametrize("tz", [None, "America/Chicago", "+05:30"])
def test_dates_and_results_are_in_the_frames_own_zone(model, tz):
    frame = eventful(tz)
    results = notebook.backtest(model, frame, failures=[FAULT, ("2024-03-05 00:10", "2024-03-05 00:20")])

    assert frame.join(results.scores)["t2"].notna().all()
    assert results.alarms.index[0] == pd.Timestamp(RAISED, tz=tz)
    assert results.alarms[["kind", "top_tag"]].to_numpy().tolist() == [
        ["process", "PI-111"],
        ["sensor", "FI-101"],
    ]
    assert results.failures["caught"].tolist() == [True, False]
    assert results.failures["raised_at"][0] == pd.Timestamp(RAISED, tz=tz)
    assert results.evaluation["alarms_per_week"] == 0


SHAPES = {
    "a time column": lambda frame: frame.rename_axis("when").reset_index(),
    "numbered rows": lambda frame: frame.rename_axis("when").reset_index().rename_axis("batch"),
    "times as text": lambda frame: frame.set_axis(frame.index.astype(str)),
    "periods": lambda frame: frame.to_period(),
    "nanoseconds": lambda frame: frame.set_axis(frame.index.as_unit("ns")),
    "other dates": lambda frame: frame.rename_axis("when").assign(date=pd.Timestamp("2020-01-01")),
    "the time of day too": lambda frame: frame.assign(time=frame.index.strftime("%H:%M")),
    "nullable": lambda frame: frame.astype("Float64"),
    "backed by Arrow": lambda frame: frame.astype("double[pyarrow]"),
    "text": lambda frame: frame.assign(shift=pd.Categorical(["night"] * len(frame)), note="as usual"),
    "a row per reading": lambda frame: frame.rename_axis(columns="tag").stack().to_frame("value"),
    "an Arrow table": lambda frame: pyarrow.table(frame.rename_axis("when").reset_index()),
}


@pytest.mark.parametrize("reshape", SHAPES.values(), ids=SHAPES)
def test_the_shape_of_a_frame_does_not_change_its_scores(model, reshape):
    expected, results = notebook.backtest(model, eventful()), notebook.backtest(model, reshape(eventful()))
    assert results.rows["timestamp"] == expected.rows["timestamp"]
    assert results.scores["spe"].tolist() == pytest.approx(expected.scores["spe"].tolist())
    assert not any("not monitored" in warning for warning in results.reply["warnings"])


def test_a_status_among_numbers_is_missing_and_is_warned_of(model):
    frame = eventful().astype({"FI-101": object})
    frame.iloc[240:, 0] = "Bad Input"
    with pytest.warns(UserWarning, match="60 of FI-101"):
        results = notebook.backtest(model, frame)
    pd.testing.assert_frame_equal(results.scores, notebook.backtest(model, eventful()).scores)


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        (eventful().iloc[0], {}, "not a Series. One row"),
        (eventful()[:0], {}, "no rows"),
        (eventful().set_axis(["FI-101"] * len(TAGS), axis=1), {}, "appears 13 times"),
        (eventful(), {"failures": list(FAULT)}, "`failures` takes pairs"),
        (eventful(), {"failures": [(FAULT[0], pd.NaT)]}, "`failures` has NaT, which is no time"),
        (eventful(), {"failures": [("5/3/2024", "6/3/2024")]}, "no time"),
        (eventful(), {"failures": [FAULT[::-1]]}, "ends before it starts"),
        (eventful(), {"timezone": "Mars/Olympus"}, "IANA name"),
        (eventful(), {"verson": 1}, "`verson` is an unknown option"),
        (eventful(), {"policy": {"on_delay": 0}}, "`on_delay`"),
        (eventful(), {"source": "history"}, "needs a service"),
    ],
)
def test_bad_input_names_its_cause(model, given, options, message):
    with pytest.raises(EigenwatchError, match=message):
        notebook.backtest(model, given, **options)
