"""Keeping a model right for months: shutdowns, retraining, staleness, moving it elsewhere."""

import subprocess
import sys

import numpy as np
import pytest

from eigenwatch.demo.plant import TAGS, Reactor
from eigenwatch_models import Options, fit
from tests.harness import ok, picture, refusal, stamp, table, timeline

FEED = next(iter(TAGS))
NORMAL = Reactor(seed=1).run(1000)
RUNNING = f"{FEED} > {NORMAL[:, 0].min() / 2:.3f}"


def test_a_run_condition_keeps_shutdowns_out_of_training_and_out_of_the_alarms(service):
    history = NORMAL.copy()
    history[400:500] = 0
    unit = service.unit()
    card = unit.train(table(history, start=-1000), method="pca", run_condition=RUNNING, settling_time=8)
    assert card["rows"] == 1000 - 100 - 8
    assert card["tag_reports"][FEED]["min"] > 0
    assert unit.patch(policy={"on_delay": 2})["policy"]["run_condition"] == RUNNING

    rows = timeline("xxx" + "." * 40 + "x" * 11)
    rows[3:43] = 0
    rows[20, 0] = np.nan
    during = unit.send(table(rows[:45]))
    assert unit.get()["status"] == "stopped"
    after = unit.send(table(rows[45:], start=45))
    assert picture(during["in_alarm"] + after["in_alarm"]) == ".xx" + "." * 40 + "." * 8 + ".xx"
    assert unit.alarms(kind="sensor") == []


@pytest.mark.parametrize(("condition", "cause"), [("flow is high", "such as"), ("FI-999 > 5", "FI-999")])
def test_a_bad_run_condition_is_refused(server, condition, cause):
    unit = server.trained()
    assert cause in refusal(unit.post("models", table(NORMAL), run_condition=condition), 422)
    assert cause in refusal(server.http.patch(unit.path, json={"policy": {"run_condition": condition}}), 422)


def test_a_stale_model_is_flagged_retrained_from_history_compared_and_rolled_back(service):
    unit, changed = service.trained(), Reactor(seed=2).run(1500)
    changed[:, 0] += 10 * NORMAL[:, 0].std()
    changed[700:750, 3] += 50 * NORMAL[:, 3].std()
    unit.send(table(Reactor(seed=3).run(500), start=-500))
    assert (unit.get()["stale"], unit.get()["exceedance_rate"] < 0.05) == (False, True)
    unit.send(table(changed))
    monitor = unit.get()
    assert (monitor["stale"], monitor["active_version"]) == (True, 1)
    assert "retrain" in monitor["warnings"][0]

    include = [f"{stamp(0)}/{stamp(299)}", f"{stamp(400)}/{stamp(999)}"]
    card = unit.train(
        None, source="history", method="pca", include=include, omit=f"{stamp(700)}/{stamp(749)}"
    )
    kept = np.r_[:300, 400:700, 750:1000]
    direct = service.unit().train(table(changed[kept], seconds=kept), method="pca")
    assert (card["rows"], card["active"]) == (850, False)
    assert card["limits"] == pytest.approx(direct["limits"])

    old, new = (unit.backtest(None, source="history", version=v, **{"from": stamp(1000)}) for v in (1, 2))
    assert len(new["exceeded"]) == 500
    assert np.mean(new["exceeded"]) < 0.05 < 0.9 < np.mean(old["exceeded"])
    assert not unit.patch(active_version=2)["stale"]
    assert unit.patch(active_version=1)["limits"] == old["limits"]
    assert "no stored samples" in refusal(unit.post("models", source="history", to=stamp(-9000)), 422)


def test_an_exported_model_scores_alike_elsewhere_and_in_plain_python(start_shared, tmp_path):
    here, there = start_shared("sqlite").trained(lags=1), start_shared("postgresql").unit()
    file = here.server.http.get(f"{here.path}/models/1/export").content
    card = ok(there.post("models/import", file), 201)
    assert card["tag_reports"] == here.get("models/1")["tag_reports"]
    live = Reactor(seed=2).run(5)
    expected = here.backtest(table(live))["statistics"]
    assert there.send(table(live))["statistics"] == expected

    (tmp_path / "model").write_bytes(file)
    script = (
        "import sys; from eigenwatch_models import Model;"
        f"print(*Model.load('model').score({live.tolist()}).statistics[:, 0]);"
        "assert 'eigenwatch' not in sys.modules"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert [float(word) for word in printed.split()] == pytest.approx(expected["t2"])
    assert "model" in refusal(there.post("models/import", file[:-50]), 422)


def test_a_model_fitted_in_a_notebook_can_be_imported(server):
    unit = server.unit()
    ok(unit.post("models/import", fit(NORMAL, list(TAGS), Options(method="pca")).to_bytes()), 201)
    assert unit.send(table(timeline("x" * 6)))["alarms"][0]["contributions"][0]["tag"] == FEED


def test_settling_is_counted_in_rows_without_times_and_a_dead_condition_tag_does_not_end_the_watch(server):
    policy, rows = {"run_condition": RUNNING, "on_delay": 1, "settling_time": 3}, timeline("x" * 30)
    rows[0] = 0
    untimed = server.trained(policy=policy).send({"tags": list(TAGS), "rows": rows[:6].tolist()})
    assert picture(untimed["in_alarm"]) == "....xx"
    rows[1:, 0], rows[1:, 3] = np.nan, rows[1:, 3] + 30 * NORMAL[:, 3].std()
    assert picture(server.trained(policy=policy).send(table(rows))["in_alarm"]) == "." * 23 + "x" * 7


def test_retraining_on_history_keeps_alpha_and_exclusions_and_warns_of_rows_in_alarm(server):
    last = list(TAGS)[-1]
    unit = server.trained(exclude=last, alpha=0.001)
    unit.send(table(timeline("." * 90 + "x" * 10)))
    card = unit.train(None, source="history", method="pca")
    assert (card["alpha"], card["dropped_tags"]) == (0.001, {last: "excluded"})
    assert card["warnings"][0].startswith("6 of the stored rows")
    assert last in unit.train(None, source="history", method="pca", exclude="")["tags"]


def condition(reply):
    return reply["policy"]["run_condition"]


def test_a_run_condition_comes_and_goes_with_its_version(service):
    unit, rows = service.trained(), timeline("x" * 20)
    rows[:, 0] = NORMAL[:, 0].min() / 4
    unit.train(table(NORMAL), method="pca", run_condition=RUNNING)
    assert unit.backtest(table(rows))["alarms"]
    assert not unit.backtest(table(rows), version=2)["alarms"]

    assert condition(unit.patch(active_version=2)) == RUNNING
    assert unit.backtest(table(rows), version=1)["alarms"]
    unit.patch(policy={"run_condition": RUNNING, "on_delay": 3})  # as a form sends it
    assert unit.train(table(NORMAL), method="pca", activate=True)["run_condition"] == RUNNING
    assert condition(unit.get()) == RUNNING
    assert condition(unit.patch(active_version=1)) is None
    assert unit.send(table(rows))["alarms"]


def test_an_operators_run_condition_outlasts_a_versions(server):
    own = {"run_condition": f"{FEED} > 0", "settling_time": 4}
    unit = server.trained(policy=own)
    unit.train(table(NORMAL), method="pca")
    unit.train(table(NORMAL), method="pca", run_condition=RUNNING, activate=True)
    assert condition(unit.get()) == RUNNING
    assert own.items() <= unit.patch(active_version=1)["policy"].items()

    assert condition(unit.patch(active_version=3, policy={"run_condition": f"{FEED} > 1"})) == f"{FEED} > 1"
    assert condition(unit.patch(active_version=2)) == f"{FEED} > 1"


def test_the_cards_options_repeat_the_training_and_its_upsets_have_times(server):
    history = NORMAL.copy()
    history[600:620, 1] += 100 * history[:, 1].std()
    asked = {
        "from": stamp(10),
        "to": stamp(950),
        "include": [f"{stamp(0)}/{stamp(900)}"],
        "omit": [f"{stamp(100)}/{stamp(199)}"],
        "exclude": [list(TAGS)[2]],
        "method": "pca",
        "lags": 0,
    }
    card = server.trained(policy={"run_condition": RUNNING}).train(table(history), **asked)
    assert (asked | {"run_condition": RUNNING}).items() <= card["options"].items()
    assert [(period["from"], period["to"]) for period in card["set_aside"]] == [(stamp(600), stamp(619))]
    again = server.unit().train(table(history), **card["options"])
    assert (again["limits"], again["rows"]) == (card["limits"], 791 - 20)
