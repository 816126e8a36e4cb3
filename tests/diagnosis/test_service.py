import numpy as np
import pytest

from eigenwatch.demo.plant import TAGS, Reactor
from tests.diagnosis.recordings import CSV, LEARNT, labelled, learn, upset
from tests.harness import Server, eventually, ok, refusal, table

PROMPT = {"on_delay": 4}  # so short a delay counts every exceedance in full


def diagnosed(unit):
    """What each `diagnosed` event said."""
    details = [event["detail"] for event in unit.events() if event["type"] == "diagnosed"]
    return [(detail["fault"], detail["rows"], detail["confidence"]) for detail in details]


@pytest.fixture(scope="module")
def unit(server):
    """For tests that store nothing."""
    unit = server.trained()
    learn(unit)
    return unit


def test_versions_are_kept_and_one_or_none_is_live(service):
    unit, rows = service.trained(policy=PROMPT), table(upset(("leak", 20)))
    assert "no active classifier" in refusal(unit.post("classify", rows), 404)
    first = learn(unit, exclude="FI-101")
    assert (first["classes"], first["dropped_tags"]) == (list(LEARNT), {"FI-101": "excluded"})
    assert (first["active"], first["held_out"], first["period"]) == (True, "blocks of time", 1)
    assert learn(unit, method="fda", activate=False)["version"] == 2
    assert unit.get("classifiers/1") == first
    assert [card["active"] for card in unit.get("classifiers")["items"]] == [True, False]

    assert unit.patch(active_classifier=2)["active_classifier"] == 2
    assert ok(unit.post("classify", rows))["version"] == 2
    assert "no classifier version 3" in refusal(
        service.http.patch(unit.path, json={"active_classifier": 3}), 404
    )
    assert unit.patch(active_classifier=None)["active_classifier"] is None
    assert ok(unit.post("classify", rows, version=1))["version"] == 1
    assert unit.send(rows)["alarms"][0]["diagnosis"] is None
    assert [
        event["type"].removeprefix("classifier_") for event in unit.events() if "classifier" in event["type"]
    ] == [
        "trained",
        "activated",
        "trained",
        "activated",
        "deactivated",
    ]


def test_training_in_the_background_from_recordings_whose_times_overlap(server):
    unit = server.trained()
    body = labelled(start=lambda run: 0)
    job = ok(unit.post("classifiers", body, CSV | {"Prefer": "respond-async"}, label="fault"), 202)
    card = eventually(lambda: server.get(f"/v1/jobs/{job['id']}")["result"], 90)
    assert card["uses_past"]
    assert card["error"] < 0.05


def test_rows_are_classified_in_time_order_and_answered_in_the_order_given(unit):
    values = upset(("fouling", 40), ("sensor_bias", 60))
    values[10] = np.nan
    ordered = ok(unit.post("classify", table(values), projections=True))
    assert (ordered["labels"][10], ordered["confidence"][10], ordered["known"][10]) == (None, None, False)
    assert ordered["labels"][11:40] == ["fouling"] * 29
    assert ordered["labels"][-30:] == ["sensor_bias"] * 30
    assert np.shape(ordered["projections"]) == (100, 2)

    order = np.random.default_rng(0).permutation(100)
    mixed = ok(unit.post("classify", table(values[order, ::-1], tags=list(TAGS)[::-1], seconds=order)))
    for field in ("timestamps", "labels", "confidence", "known"):
        assert mixed[field] == [ordered[field][row] for row in order]


def test_a_table_that_lacks_tags_is_classified_with_a_warning(unit):
    values = upset(("leak", 30))
    reply = ok(unit.post("classify", {"tags": list(TAGS)[2:], "rows": values[:, 2:].tolist()}))
    assert (reply["labels"][-1], reply["timestamps"]) == ("leak", None)
    assert "FI-101, TI-102" in reply["warnings"][0]
    assert "none of the classifier's tags" in refusal(
        unit.post("classify", {"tags": ["a"], "rows": [[1]]}), 422
    )


@pytest.mark.parametrize(
    ("body", "query", "message"),
    [
        (labelled(["leak"]), {"label": "fault"}, "only one class, 'leak'"),
        (
            labelled() + "\n" + labelled(["blocked_outlet"], 1).split("\n")[1],
            {"label": "fault"},
            "only one row",
        ),
        (labelled(), {"label": "cause"}, "`label` names 'cause'"),
        (labelled(), {"label": "fault", "exclude": "XY-1"}, "`exclude` names XY-1"),
        (labelled(), {}, "label"),
        ("fault\na\na\nb\nb", {"label": "fault"}, "no rows of numbers"),
    ],
    ids=["one class", "one row", "no such column", "no such tag", "no label", "no tags"],
)
def test_bad_input_is_refused_with_its_cause(unit, body, query, message):
    assert message in refusal(unit.post("classifiers", body, CSV, **query), 422)
    selection = unit.server.http.post("/v1/sensor-selection", params=query, content=body, headers=CSV)
    assert message in refusal(selection, 422)
    assert len(unit.get("classifiers")["items"]) == 1


def test_an_unknown_monitor_or_method_is_refused(unit):
    refusal(unit.server.unit().post("classifiers", labelled(), CSV, label="fault"), 404)
    assert "kernel_fda" in refusal(
        unit.post("classifiers", labelled(), CSV, label="fault", method="svm"), 422
    )


def test_sensor_selection_names_the_tags_that_the_faults_move(server):
    body = labelled(["sensor_bias", "catalyst_poisoning", "blocked_outlet"])
    query = {"label": "fault", "criterion": "shannon_entropy", "count": 3, "exclude": "FI-101"}
    reply = ok(server.http.post("/v1/sensor-selection", params=query, content=body, headers=CSV))
    assert reply["tags"][0] in {"PI-111", "AI-110", "LV-104"}
    assert reply["values"] == sorted(reply["values"], reverse=True)
    assert (len(reply["tags"]), reply["dropped_tags"]) == (3, {"FI-101": "excluded"})


@pytest.mark.parametrize(("fault", "named"), [("leak", "leak"), ("catalyst_poisoning", "unknown")])
def test_an_alarm_names_its_fault_also_after_the_recovery(unit, fault, named):
    (alarm,) = unit.backtest(table(upset((None, 30), (fault, 100), (None, 120))))["alarms"]
    diagnosis = alarm["diagnosis"]
    assert (alarm["state"], diagnosis["fault"], diagnosis["known"]) == ("cleared", named, named == fault)
    assert diagnosis["confidence"] > 0.9
    assert diagnosis["rows"] >= 90
    assert diagnosis["candidates"][0]["fault"] in LEARNT


@pytest.mark.slow
def test_the_diagnosis_is_the_same_however_the_stream_is_cut_and_across_a_restart(database_url, tmp_path):
    values = upset((None, 20), ("fouling", 40), ("sensor_bias", 200))
    with Server(database_url, tmp_path) as server:
        whole, cut = server.trained(), server.trained()
        learn(whole), learn(cut)
        whole.send(table(values))
        news = []
        for rows in np.split(np.arange(len(values)), [*range(19, 32), 77, 78, 150]):
            if rows[0] == 77:
                server.restart()
            news += cut.send(table(values[rows], start=int(rows[0])))["alarms"]

        assert diagnosed(cut) == diagnosed(whole)
        assert (diagnosed(cut)[0][0], diagnosed(cut)[-1][0]) == ("fouling", "sensor_bias")
        assert cut.alarms()[0]["diagnosis"] == whole.alarms()[0]["diagnosis"]
        assert len(news) == 1  # a new diagnosis neither raises nor clears


def test_evidence_outlives_a_change_of_model_but_not_of_classifier(server):
    unit, values = server.trained(policy=PROMPT), upset(("leak", 150))
    unit.send(table(values[:30]))
    assert unit.alarms()[0]["diagnosis"] is None

    def after(start, stop):
        unit.send(table(values[start:stop], start=start))
        (alarm,) = unit.alarms()
        return tuple(alarm["diagnosis"][field] for field in ("fault", "classifier", "rows"))

    learn(unit)
    assert after(30, 50) == ("leak", 1, 20)
    fewer_tags = table(Reactor(seed=1).run(1000)[:, :-2], start=-5000, tags=list(TAGS)[:-2])
    unit.train(fewer_tags, method="pca", activate=True)
    assert after(50, 80) == ("leak", 1, 50)
    assert "without AI-110, PI-111" in learn(unit, method="fda")["warnings"][0]
    assert after(80, 82) == ("leak", 1, 50)
    assert after(82, 90) == ("leak", 2, 10)
    assert len(diagnosed(unit)) == 1


def test_operators_labels_teach_the_next_diagnosis(service):
    unit = service.trained()
    phases = [("fouling", 80), (None, 150), ("sensor_bias", 80), (None, 150), ("fouling", 60)]
    values = upset(*phases)
    unit.send(table(values[:-60]))
    first, second = unit.alarms()

    def label(alarm, fault):
        ok(service.http.put(f"/v1/alarms/{alarm['id']}/label", json={"label": fault}))

    label(first, "scale on the wall")
    assert "only one fault, 'scale on the wall'" in refusal(unit.post("classifiers", source="alarms"), 422)
    label(second, "bad transmitter")
    assert "no body" in refusal(unit.post("classifiers", labelled(), CSV, source="alarms"), 422)
    card = ok(unit.post("classifiers", source="alarms"), 201)
    assert (card["source"], card["class_rows"]["bad transmitter"]) == ("alarms", pytest.approx(80, abs=3))
    (alarm,) = unit.send(table(values[-60:], start=len(values) - 60))["alarms"]
    assert alarm["diagnosis"]["fault"] == "scale on the wall"


def test_a_classifier_with_too_few_of_the_monitors_tags_is_never_live(server):
    unit, tags = server.trained(), list(TAGS)
    renamed = [tags[0], *(f"other {tag}" for tag in tags[1:])]
    foreign = labelled().replace(",".join(tags), ",".join(renamed))
    learn(unit, method="fda")
    assert "too few" in refusal(unit.post("classifiers", foreign, CSV, label="fault", method="fda"), 422)
    assert learn(unit, foreign, method="fda", activate=False)["version"] == 2
    assert renamed[1] in refusal(server.http.patch(unit.path, json={"active_classifier": 2}), 422)
    assert unit.get()["active_classifier"] == 1

    unit.train(table(Reactor(seed=1).run(300), tags=renamed), method="pca", activate=True)
    assert unit.get()["active_classifier"] is None
    assert "too few" in unit.events()[-1]["detail"]["reason"]
    assert unit.patch(active_classifier=2)["active_classifier"] == 2
    assert unit.patch(active_version=1, active_classifier=1)["active_classifier"] == 1
