from contextlib import closing

import numpy as np
import pytest

from eigenwatch.demo.plant import TAGS, Reactor, Season
from eigenwatch.domain.scored import AFTER_GAP
from eigenwatch.domain.span import Span
from eigenwatch.monitoring.history import explanations
from eigenwatch.monitoring.store import Store
from eigenwatch.storage.database import Database
from tests import units
from tests.harness import ok, refusal, stamp, table

NAMES = list(TAGS)
LIVE = Reactor(seed=2).run(400)


def biased(server):
    unit, values = server.trained(lags=2), LIVE.copy()
    values[100:150, 0] += 20 * LIVE[:, 0].std()
    values[300:350, 5] -= 20 * LIVE[:, 5].std()
    for at in range(0, 400, 50):
        unit.send(table(values[at : at + 50], start=at))
    return unit, values


def between(start, end):
    return {"from": stamp(start), "to": stamp(end)}


def test_contributions_can_be_asked_for_any_stored_time(service):
    unit, values = biased(service)
    for span, tag in [(between(50, 200), 0), (between(250, 399), 5), (between(320, 320), 5)]:
        found = unit.get("contributions", count=100, **span)
        assert (found["exceeded"], found["contributions"][0]["tag"]) == (True, NAMES[tag])
        assert sum(each["share"] for each in found["contributions"]) == pytest.approx(1)
    assert (found["rows"], found["contributions"][0]["value"]) == (1, values[320, 5])
    assert found["contributions"][0]["expected"] == pytest.approx(LIVE[320, 5], abs=4 * LIVE[:, 5].std())
    assert unit.get("contributions", **between(-50, -1))["contributions"] == []


def test_a_trend_shows_a_tag_beside_what_it_should_have_read(server):
    unit, values = biased(server)
    trend = unit.get("trend", tag=NAMES[0], **between(90, 139))
    assert trend["values"] == values[90:140, 0].tolist()
    assert trend["expected"] == pytest.approx(LIVE[90:140, 0], abs=4 * LIVE[:, 0].std())
    assert len(unit.get("trend", tag=NAMES[0], points=40)["values"]) <= 40
    assert "TI-999" in refusal(server.http.get(f"{unit.path}/trend", params={"tag": "TI-999"}), 422)


def test_a_long_trend_read_in_excerpts_is_the_same_as_one_read_whole(service, monkeypatch):
    unit, values = service.unit(), units.after_seasonal(6000, 2).round(2)
    card = unit.train(table(units.seasonal(3000, 1), start=-5000, tags=units.TAGS), lags=2)
    assert card["baseline_half_life"]
    values[[700, 2900, 4400], 0] += 40.123456
    values[2899, 1] = np.nan
    seconds, starts = np.arange(6000) + 300 * (np.arange(6000) >= 4400), [1500, 3000]
    for part in np.split(np.arange(6000), starts):
        unit.send(table(values[part], tags=units.TAGS, seconds=seconds[part]))
    whole = unit.get("trend", tag=units.TAGS[0], points=100)

    monkeypatch.setattr(explanations, "MOST_VALUES", 1000)
    with closing(Database(service.database_url)) as database:
        trend = explanations.trend(Store(database), unit.name, units.TAGS[0], Span(), None, None, 100)
    assert trend.values.tolist() == whole["values"]
    assert trend.values.max() == values[:, 0].max()
    assert trend.rows.has(AFTER_GAP).tolist() == whole["after_gap"]
    # A chunk's first rows are explained without the chunk before.
    has_lags = ~np.isin(whole["timestamps"], [stamp(start + lag) for start in starts for lag in range(3)])
    assert trend.expected[has_lags] == pytest.approx(np.array(whole["expected"])[has_lags])


def test_a_preview_reports_the_tags_and_their_envelopes(server):
    preview = ok(server.http.post("/v1/preview", json=table(LIVE), params={"points": 8}))
    assert (preview["rows"], preview["timestamps"][1]) == (400, stamp(50))
    assert preview["trends"][NAMES[3]]["max"] == np.max(LIVE[:, 3].reshape(8, 50), axis=1).tolist()
    assert preview["tag_reports"][NAMES[3]]["min"] == LIVE[:, 3].min()


def test_stored_samples_preview_as_the_table_that_they_came_from(server):
    unit, values = biased(server)

    def preview(json=None, **query):
        return server.http.post("/v1/preview", json=json, params=between(100, 299) | query)

    stored = ok(preview(source="history", monitor=unit.name))
    assert stored["rows"] == 200
    assert stored["trends"] == ok(preview(table(values)))["trends"]
    assert "`monitor`" in refusal(preview(source="history"), 422)


def test_the_structure_of_a_pca_model_is_that_of_the_correlation_matrix(server):
    unit = server.unit()
    unit.train(table(LIVE), method="pca", components=3)
    structure = unit.get("models/1/structure")
    variances, directions = np.linalg.eigh(np.corrcoef(LIVE.T))
    assert structure["variance_explained"] == pytest.approx(variances[:-4:-1] / len(NAMES), rel=1e-3)
    loadings = np.abs(directions[:, :-4:-1]) * variances[:-4:-1] ** 0.5
    np.testing.assert_allclose(np.abs(structure["loadings"]), loadings, atol=1e-3)
    t2 = unit.backtest(table(LIVE))["statistics"]["t2"]
    assert np.square(structure["training_scores"]).sum(axis=1) == pytest.approx(t2, abs=0.02)


def test_pls_predicts_its_output_without_being_sent_it_also_for_a_retry(service):
    unit, normal = service.unit(), Reactor(seed=1).run(1000)
    unit.train(
        table(np.column_stack([normal, 2 * normal[:, 1]]), tags=[*NAMES, "lab"]), method="pls", outputs="lab"
    )
    reply = unit.send(table(LIVE))
    assert np.corrcoef(reply["predictions"]["lab"], LIVE[:, 1])[0, 1] > 0.9
    assert unit.send(table(LIVE))["predictions"] == unit.get("scores")["predictions"] == reply["predictions"]


def blamed(unit, **query):
    return unit.get("contributions", **query)["contributions"]


def test_the_past_is_explained_as_it_was_scored_whatever_has_changed_since(service):
    unit, values = biased(service)
    before = blamed(unit, **between(50, 200))
    unit.patch(policy={"tags_out_of_service": [NAMES[0]]})
    assert blamed(unit, **between(50, 200)) == before

    unit.send(table(values[100:150], start=400))
    unit.patch(policy={"tags_out_of_service": []})
    assert NAMES[0] not in [each["tag"] for each in blamed(unit, **between(400, 449))]

    unit.train(table(Reactor(seed=1).run(1000)), method="pca", exclude=NAMES[0], activate=True)
    unit.send(table(LIVE[:20], start=450))
    assert blamed(unit, **between(50, 200)) == before
    assert {each["tag"] for each in blamed(unit, count=2)} == {NAMES[0], NAMES[5]}
    trend = unit.get("trend", tag=NAMES[0], **{"from": stamp(100)})
    assert trend["expected"][:50] == pytest.approx(LIVE[100:150, 0], abs=4 * LIVE[:, 0].std())


def test_a_replay_after_a_reset_is_a_run_of_its_own(service):
    unit, first = biased(service)
    before, second = blamed(unit), LIVE.copy()
    second[200:250, 3] += 20 * LIVE[:, 3].std()
    ok(unit.post("reset"))
    assert unit.send(table(second))["counts"]["accepted"] == 400

    assert blamed(unit)[0]["tag"] == NAMES[3]
    assert blamed(unit, run=0) == before
    assert (unit.get("samples")["rows"], unit.get("samples", run=0)["rows"]) == (
        second.tolist(),
        first.tolist(),
    )
    assert unit.get("scores")["runs"] == [1] * 400
    assert set(unit.get("scores", points=4)["runs"]) == {1}


def test_a_trend_has_the_baseline_and_the_trained_level_if_the_model_follows_one(server):
    unit, column = server.drifting(), NAMES.index("TI-108")
    trend = unit.get("trend", tag="TI-108", **between(7800, 7999))
    history = Reactor(1, Season(year=8000, swing=3)).run(8000)
    assert trend["trained"] == pytest.approx([history[:, column].mean()] * 200, abs=0.2)
    assert np.mean(trend["baseline"]) == pytest.approx(20 + 5, abs=0.5)  # the top of the summer's swing

    steady = server.trained()
    steady.send(table(LIVE[:5]))
    assert steady.get("trend", tag="TI-108")["baseline"] == [None] * 5
