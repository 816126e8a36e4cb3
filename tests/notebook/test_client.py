"""Data frames to a running service and back."""

from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from eigenwatch.client import Client
from eigenwatch.demo.plant import TAGS
from eigenwatch.domain.errors import NotFoundError
from tests.harness import Server, table
from tests.notebook.plant import FAULT, RAISED, eventful, normal


def test_a_frame_scores_as_the_same_rows_do_in_json(server, client, monitor):
    frame = eventful("UTC")
    seconds = (frame.index - pd.Timestamp("2024-03-01", tz="UTC")).total_seconds()
    expected = server.unit(monitor).backtest(table(frame.to_numpy(), seconds=seconds))

    scores = client.backtest(monitor, frame).scores
    assert scores.index.equals(frame.index)
    assert scores["spe"].tolist() == pytest.approx(expected["statistics"]["spe"])
    assert set(scores["t2_limit"]) == {expected["limits"]["t2"]}
    assert scores["in_alarm"].tolist() == expected["in_alarm"]


def test_times_without_a_zone_are_in_the_one_that_the_monitor_was_trained_with(server, client):
    name = server.unit().name
    omit = (datetime.fromisoformat("2024-03-01 00:00"), np.datetime64("2024-03-01T01:39"))
    card = client.train(name, normal(), method="pca", timezone="Asia/Tokyo", omit=omit, exclude="LI-104")
    assert (card["trained_from"], card["rows"]) == ("2024-02-29T16:40:00Z", 900)
    assert card["dropped_tags"] == {"LI-104": "excluded"}

    assert client.backtest(name, eventful(), failures=FAULT).failures["caught"].all()
    assert client.send(name, eventful()).scores.index.equals(eventful().index)
    assert client.history(name, *FAULT).samples.index[0] == pd.Timestamp("2024-03-04 17:00Z")
    assert str(client.alarms(name).index[0]) == f"{RAISED}:00+09:00"
    assert (
        client.backtest(name, source="history", start=date(2024, 3, 5), end=FAULT[0]).scores.shape[0] == 121
    )


def test_history_has_every_page_and_each_rows_own_limits(client, monitor, monkeypatch):
    monkeypatch.setattr("eigenwatch.client._HISTORY_PAGE", 70)
    monkeypatch.setattr("eigenwatch.client.connection._PAGE_SIZE", 1)
    frame = eventful("UTC")
    first = client.send(monitor, frame[:200])
    card = client.train(
        monitor, normal(), method="pca", alpha=0.001, activate=True, period=timedelta(minutes=1)
    )
    second = client.send(monitor, frame[200:].fillna(500))

    history = client.history(monitor)
    assert history.samples.to_numpy() == pytest.approx(frame.fillna(500).to_numpy())
    assert history.samples.index.equals(frame.index)
    assert list(history.samples) == list(TAGS)
    pd.testing.assert_frame_equal(history.scores, pd.concat([first.scores, second.scores]))
    assert history.scores["t2_limit"].iloc[-1] == card["limits"]["t2"] != history.scores["t2_limit"].iloc[0]
    assert history.alarms["kind"].tolist() == ["process", "process", "sensor"]  # 500 is wrong, and frozen
    assert client.alarms(monitor, end=pd.Timestamp(FAULT[1]))["top_tag"].tolist() == ["PI-111"]
    assert client.history(monitor, *FAULT, tags="PI-111").samples.shape == (61, 1)
    assert len(client.history(monitor, "2024-03-05", "2024-03-05").scores) == len(frame)
    assert client.history(monitor, tags=[]).samples.empty


def test_an_empty_period_gives_empty_frames_with_their_columns(client, monitor):
    history = client.history(monitor)
    assert history.scores["t2"].empty
    assert history.samples.empty
    assert history.alarms.query("kind == 'process'").loc["2024":, "top_tag"].empty


def test_an_unknown_monitor_is_not_taken_for_an_empty_one(client):
    with pytest.raises(NotFoundError, match="no monitor named 'nobody'"):
        client.history("nobody")
    with pytest.raises(NotFoundError, match="no monitor named 'nobody'"):
        client.alarms("nobody")


@pytest.mark.slow
def test_a_token_that_may_only_send_can_send_a_frame(tmp_path, model):
    secret = "an-admin-token-of-some-length-0123456789"
    with Server(f"sqlite:///{tmp_path}/plant.db", tmp_path, admin_token=secret) as server:
        with Client(server.url, secret) as admin:
            admin.import_model("reactor", model)
            token = admin.call("POST", "/v1/tokens", json={"name": "feed", "role": "ingest"})["token"]
        with Client(server.url, token) as client:
            assert client.send("reactor", eventful()).alarms.index[0] == pd.Timestamp(RAISED, tz="UTC")
