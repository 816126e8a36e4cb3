"""Without a service, the same models and the same alarms."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from eigenwatch import notebook
from eigenwatch_models import Options, fit
from tests.notebook.plant import eventful, normal

TOLD = ["kind", "top_tag", "message", "started_at", "cleared_at", "state", "priority", "peak_t2", "peak_spe"]


def test_the_alarms_are_those_that_the_service_raises_as_the_rows_come_in(server, client):
    options, policy = {"method": "pca", "lags": 1, "run_condition": "TI-106 > 60"}, {"on_delay": 3}
    frame, unit = eventful("Europe/Berlin"), server.unit()
    frame.iloc[30:50, frame.columns.get_loc("TI-106")] = 30  # a stop, which must raise nothing
    card = client.train(unit.name, normal(), **options)
    unit.patch(policy=policy)
    for start in range(0, len(frame), 37):
        client.send(unit.name, frame[start : start + 37])
    live = client.history(unit.name)

    model = notebook.train(normal(), **options)
    assert model.limits == pytest.approx(card["limits"])
    for each in (model, client.export_model(unit.name)):
        results = notebook.backtest(each, frame.tz_convert("UTC"), policy=policy)
        assert results.alarms["kind"].tolist() == ["process", "sensor"]
        assert results.alarms.index[0] == frame.index[122]
        pd.testing.assert_frame_equal(results.alarms[TOLD], live.alarms[TOLD])
        pd.testing.assert_frame_equal(results.scores, live.scores)


def test_an_imported_model_is_judged_alike_by_the_service(client, monitor, model):
    failures = pd.DataFrame({"start": ["2024-03-05 02:00"], "end": [pd.Timestamp("2024-03-05 03:00")]})
    here = notebook.backtest(model, eventful(), failures=failures)
    assert here.failures["caught"].tolist() == [True]
    assert here.evaluation == client.backtest(monitor, eventful(), failures=failures).evaluation


def test_a_model_of_plain_arrays_gives_alarms_at_the_rows_numbers():
    model = fit(normal().to_numpy(), list(normal()), Options("pca"))
    results = notebook.backtest(model, eventful().to_numpy())
    assert results.alarms.index.tolist() == [124, 259]
    assert results.scores.index.tolist() == list(range(300))
    assert results.alarms["started_at"].iloc[0] == 120


def test_columns_need_not_be_named_by_text():
    numbered = normal().set_axis(range(13), axis=1).assign(pump=np.arange(1000) % 2 == 0, note="fine")
    model = notebook.train(numbered, method="pca", exclude=[3, "pump"])
    assert set(model.card["dropped_tags"]) == {"3", "pump", "note"}
    assert notebook.backtest(model, eventful().set_axis(range(13), axis=1)).alarms["top_tag"].iloc[0] == "12"


WITHOUT_EITHER = """
import sys
sys.modules["pandas"] = sys.modules["matplotlib"] = None
import eigenwatch.cli, eigenwatch.client, eigenwatch.server
from eigenwatch import notebook

results = notebook.backtest(notebook.train("normal.csv", method="pca"), "eventful.csv")
print(results.reply["alarms"][0]["top_tag"])
for call in (lambda: results.scores, results.plot):
    try:
        call()
    except ImportError as error:
        print(error)
"""


@pytest.mark.slow
def test_without_pandas_and_matplotlib_there_are_still_alarms_and_the_rest_says_what_to_install(tmp_path):
    normal().to_csv(tmp_path / "normal.csv")
    eventful().to_csv(tmp_path / "eventful.csv")
    ended = subprocess.run(
        [sys.executable, "-c", WITHOUT_EITHER], cwd=tmp_path, capture_output=True, text=True
    )
    assert ended.returncode == 0, ended.stderr
    culprit, frames, charts = ended.stdout.splitlines()
    assert culprit == "PI-111"
    assert "pip install pandas" in frames
    assert "pip install matplotlib" in charts
