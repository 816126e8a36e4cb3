import numpy as np
import pytest

from eigenwatch.demo.plant import TAGS, Reactor
from tests.harness import eventually, ok, refusal, stamp, table

NORMAL = Reactor(seed=1).run(600)


def test_the_first_version_goes_live_and_a_later_one_only_when_asked(service):
    unit = service.unit()
    cards = [unit.train(table(NORMAL), method="pca", **extra) for extra in ({}, {}, {"activate": True})]
    assert [(card["version"], card["active"]) for card in cards] == [(1, True), (2, False), (3, True)]
    assert [card["active"] for card in unit.get("models")["items"]] == [False, False, True]
    assert unit.patch(active_version=2)["active_version"] == 2
    assert unit.get("models/2")["active"]
    assert unit.send(table(NORMAL[:1]))["version"] == 2


def test_the_card_tells_what_was_used_and_what_was_dropped(service):
    values = np.column_stack([NORMAL, np.full(600, 7.0)])
    values[:60, 1] = np.nan
    first, second, *_ = TAGS
    card = service.unit().train(table(values, tags=[*TAGS, "idle"]), method="pca", exclude=first)
    assert card["tags"] == list(TAGS)[1:]
    assert card["dropped_tags"].keys() == {first, "idle"}
    assert "constant" in card["dropped_tags"]["idle"]
    assert (card["period"], card["trained_from"], card["trained_to"]) == (1, stamp(0), stamp(599))
    report = card["tag_reports"][second]
    assert report["missing_share"] == pytest.approx(0.1)
    assert (report["min"], report["max"]) == (NORMAL[60:, 1].min(), NORMAL[60:, 1].max())


def test_rows_are_put_in_time_order_before_training(server):
    forward = server.unit().train(table(NORMAL), method="sfa")
    backward = server.unit().train(table(NORMAL[::-1], seconds=range(599, -1, -1)), method="sfa")
    assert backward["limits"] == pytest.approx(forward["limits"])


def ended(service, job):
    return eventually(lambda: (now := service.get(f"/v1/jobs/{job['id']}"))["state"] != "running" and now)


def test_training_in_the_background_gives_a_job_that_ends_with_the_card(service):
    unit = service.unit()
    response = unit.post("models", table(NORMAL), headers={"Prefer": "respond-async"})
    job = ok(response, 202)
    assert response.headers["location"] == f"/v1/jobs/{job['id']}"
    done = ended(service, job)
    assert (done["state"], done["progress"]) == ("done", 1)
    assert done["result"]["limits"] == unit.get("models/1")["limits"]


def test_a_failed_job_says_why(service):
    job = ok(service.unit().post("models", table(NORMAL[:3]), headers={"Prefer": "respond-async"}), 202)
    assert "rows" in ended(service, job)["error"]


@pytest.mark.parametrize(
    ("body", "query", "cause"),
    [
        (table(NORMAL), {"componets": 3}, "componets"),
        (table(NORMAL), {"method": "magic"}, "magic"),
        (table(NORMAL), {"alpha": 2}, "alpha"),
        (table(NORMAL), {"alpha": "nan"}, "alpha"),
        (table(NORMAL), {"method": "pca", "components": 500}, "components"),
        (table(NORMAL), {"method": "pca", "limits": "theory", "smoothing": 3}, "smoothing"),
        (table(NORMAL), {"exclude": "nope"}, "nope"),
        (table(NORMAL), {"exclude": list(TAGS)}, "tag"),
        (table(NORMAL), {"timezone": "Mars/Olympus"}, "timezone"),
        (table(NORMAL[:3]), {}, "rows"),
        ("timestamp,who\n2024-01-01T00:00:00Z,me\n2024-01-01T00:00:01Z,you\n", {}, "num"),
        ('{"samples": [', {}, "JSON"),
        ("", {}, "empty"),
    ],
)
def test_bad_training_input_names_its_cause_and_creates_nothing(server, body, query, cause):
    unit = server.unit()
    assert cause in refusal(unit.post("models", body, **query), 422)
    assert unit.name in refusal(server.http.get(unit.path), 404)


def test_the_warning_of_rows_in_alarm_counts_none_that_were_omitted(server):
    unit, rows = server.trained(), Reactor(seed=2).run(400)
    rows[200:260, 0] += 30 * rows[:, 0].std()
    unit.send(table(rows))

    def warnings(**query):
        return " ".join(unit.train(None, source="history", method="pca", **query)["warnings"])

    assert "were in alarm" in warnings()
    assert "were in alarm" not in warnings(omit=f"{stamp(195)}/{stamp(280)}")
