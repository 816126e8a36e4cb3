import numpy as np
import pytest

from eigenwatch.demo.plant import TAGS, Reactor
from tests.harness import refusal, stamp, table, timeline

NAMES = list(TAGS)


def sensor_alarms(unit):
    return [
        (
            {tag["tag"]: tag["reason"] for tag in alarm["contributions"]},
            alarm["raised_at"],
            alarm["cleared_at"],
        )
        for alarm in unit.alarms(kind="sensor")
    ]


@pytest.mark.parametrize("reason", ["frozen", "missing"])
def test_a_dead_tag_is_named_and_estimated_while_the_rest_stays_monitored(service, reason):
    unit, rows = service.trained(), timeline("." * 60 + "x" * 10 + "." * 30)
    rows[10:80, 4] = rows[10, 4] if reason == "frozen" else np.nan
    replies = [unit.send(table(rows[at : at + 7], start=at)) for at in range(0, 100, 7)]
    assert sensor_alarms(unit) == [({NAMES[4]: reason}, stamp(29), stamp(80))]
    assert unit.alarms(kind="process")[0]["contributions"][0]["tag"] == NAMES[0]

    rows[29:80, 4] = np.nan  # from the alarm on, and not before
    scores = [value for reply in replies for value in reply["statistics"]["spe"]]
    assert scores == pytest.approx(unit.backtest(table(rows))["statistics"]["spe"], rel=1e-9)


def test_a_tag_stuck_outside_its_range_keeps_its_value_and_its_blame(server):
    unit, rows = server.trained(), timeline("x" * 80)
    rows[:, 0] = rows[0, 0]
    assert all(unit.send(table(rows))["exceeded"])
    assert unit.alarms(kind="process", state="active")[0]["contributions"][0]["tag"] == NAMES[0]
    assert "stuck" in unit.alarms(kind="sensor")[0]["message"]


def test_a_tag_that_fails_later_joins_the_alarm_and_calls_the_operator_again(server):
    unit, rows = server.trained(), timeline("." * 60)
    rows[:, 1], rows[30:, 2] = np.nan, np.nan
    (alarm,) = unit.send(table(rows[:30]))["alarms"]
    assert unit.get()["status"] == "sensor_fault"
    server.http.post(f"/v1/alarms/{alarm['id']}/acknowledge")
    unit.send(table(rows[30:], start=30))
    assert sensor_alarms(unit) == [({NAMES[1]: "missing", NAMES[2]: "missing"}, stamp(19), None)]
    assert not unit.alarms()[0]["acknowledged"]


def test_analysers_and_switches_are_not_mistaken_for_frozen(server):
    def plant(seed, pump):
        values = Reactor(seed=seed).run(900)
        values[:, 2] = values[np.arange(900) // 45 * 45, 2]
        return table(np.column_stack([values, pump]), tags=[*NAMES, "pump"])

    unit = server.unit()
    unit.train(plant(1, np.arange(900) // 10 % 2), method="pca")
    unit.send(plant(2, np.ones(900)))
    assert sensor_alarms(unit) == []


def test_the_tags_that_fault_6_freezes_make_one_alarm(server, plant_data):
    unit = server.unit()
    unit.train((plant_data / "tep/d00.csv").read_bytes(), method="pca")
    assert unit.backtest((plant_data / "tep/d00_te.csv").read_bytes())["counts"]["unscorable"] == 0
    assert all(unit.send((plant_data / "tep/d06_te.csv").read_bytes())["exceeded"][170:])
    ((failed, _, _),) = sensor_alarms(unit)
    assert len(failed) >= 20
    assert unit.alarms(kind="process")[-1]["contributions"][0]["tag"] in ("xmeas_1", "xmv_3")


def test_a_constant_tag_that_starts_to_move_is_reported_once(server):
    def with_spare(values, spare, start=0):
        return table(np.column_stack([values, np.full(len(values), spare)]), start, [*NAMES, "spare"])

    unit = server.unit()
    unit.train(with_spare(Reactor(seed=1).run(500), 0), method="pca")
    assert unit.send(with_spare(timeline(".."), 0))["warnings"] == []
    for start in (2, 4):
        assert "spare" in unit.send(with_spare(timeline(".."), 1, start))["warnings"][0]
    assert "spare" in unit.get()["warnings"][0]
    assert [event["detail"] for event in unit.events() if "moved" in event["type"]] == [{"tags": ["spare"]}]


def test_the_policy_takes_a_tag_out_of_service(server):
    unit = server.trained(policy={"tags_out_of_service": [NAMES[0]]})
    assert not any(unit.send(table(timeline("x" * 50)))["exceeded"])
    assert unit.alarms() == []
    assert "TI-999" in refusal(
        server.http.patch(unit.path, json={"policy": {"tags_out_of_service": ["TI-999"]}}), 422
    )
    unit.patch(policy={"tags_out_of_service": []})
    assert all(unit.send(table(timeline("xx"), start=50))["exceeded"])


def test_error_codes_in_training_do_not_make_a_dead_tags_zero_look_normal(server):
    unit, normal, rows = server.unit(), Reactor(seed=1).run(1000), timeline("." * 60)
    normal[::200, 0], rows[:, 0] = -9999, 0
    unit.train(table(normal), method="pca")
    assert all(unit.send(table(rows))["exceeded"])


def test_an_alarm_keeps_the_names_of_tags_that_have_come_back(server):
    unit, rows = server.trained(), timeline("." * 70)
    rows[:40, 1], rows[10:60, 2] = np.nan, np.nan
    unit.send(table(rows))
    assert sensor_alarms(unit) == [({NAMES[1]: "missing", NAMES[2]: "missing"}, stamp(19), stamp(60))]


@pytest.mark.parametrize("batch", [1, 200])
def test_brief_error_codes_and_dropouts_raise_no_alarm(server, batch):
    unit, rows = server.trained(method="auto"), timeline("." * 100)
    rows[10, 0], rows[30:33, 1], rows[50:55, :3], rows[70, 4] = -9999, 0, 1e30, -99
    for at in range(0, 100, batch):
        unit.send(table(rows[at : at + batch], start=at))
    assert unit.alarms() == []


def test_a_lasting_error_code_is_a_sensor_alarm_and_a_lasting_zero_a_process_alarm(server):
    unit, rows = server.trained(), timeline("." * 70)
    rows[10:, 1], rows[50:, 0] = -9999, 0
    unit.send(table(rows))
    assert sensor_alarms(unit) == [({NAMES[1]: "missing"}, stamp(29), None)]
    (alarm,) = unit.alarms(kind="process")
    assert (alarm["raised_at"], alarm["contributions"][0]["tag"]) == (stamp(59), NAMES[0])
