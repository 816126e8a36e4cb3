"""The default monitor on the simulated reactor, whose truth is known. A row is a second."""

from datetime import datetime

import numpy as np
import pytest

from eigenwatch.demo.plant import FAULTS, GRADES, STOPPED, Reactor, Season
from tests.harness import START, table

RAMP, STAY = 120, 600
WARMED = {"TI-102", "TV-106", "FI-107", "TI-108", "TI-109"}  # by the heat balance


def campaign(reactor, letters, stay=STAY):
    """A ramp and a stay for each grade, or for `-`, a stop."""
    stretches = []
    for letter in letters:
        reactor.ramp(GRADES.get(letter, STOPPED), RAMP)
        stretches.append(reactor.run(RAMP + stay))
    return np.vstack(stretches)


def trained(server, history):
    unit = server.unit()
    unit.train(table(history))
    return unit


def alarms(unit, *stretches, kind="process"):
    return [alarm for alarm in unit.backtest(table(np.vstack(stretches)))["alarms"] if alarm["kind"] == kind]


def raised(alarm):
    return (datetime.fromisoformat(alarm["raised_at"]) - START).total_seconds()


@pytest.fixture(scope="module")
def one_grade(server):
    return trained(server, Reactor().run(7200))


@pytest.fixture(scope="module")
def two_grades(server):
    return trained(server, campaign(Reactor(1), "ABABA"))


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_of_the_demo_alarms_within_half_a_minute(one_grade, fault):
    reactor = Reactor(5)
    (alarm,) = alarms(one_grade, reactor.run(600), reactor.run(120, fault))

    assert 600 <= raised(alarm) < 630
    assert alarm["contributions"][0]["tag"] in FAULTS[fault].culprits


@pytest.mark.parametrize("grade", "AB")
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_caught_and_named_in_either_grade(two_grades, grade, fault):
    reactor = Reactor(5)
    (alarm,) = alarms(two_grades, campaign(reactor, grade), reactor.run(120, fault))

    assert 0 <= raised(alarm) - RAMP - STAY < 30
    assert alarm["contributions"][0]["tag"] in FAULTS[fault].culprits


@pytest.mark.parametrize(("history", "today"), [("ABABA", "ABAB"), ("ABCACBA", "ACBABCA"), ("A-A-A", "A-A")])
def test_grade_changes_stops_and_starts_that_training_has_seen_raise_nothing(server, history, today):
    unit = trained(server, campaign(Reactor(1), history))

    assert alarms(unit, campaign(Reactor(2), today)) == []


def test_a_grade_change_that_stops_midway_raises_an_alarm_that_stands(two_grades):
    reactor = Reactor(3)
    before = reactor.run(300)
    reactor.ramp(GRADES["A"].towards(GRADES["B"], 0.5), RAMP // 2)
    (alarm,) = alarms(two_grades, before, reactor.run(900))

    assert 300 < raised(alarm) < 300 + 3 * RAMP
    assert alarm["cleared_at"] is None


def test_a_season_raises_nothing_until_it_leaves_the_trained_range_and_then_only_drift(server):
    unit = trained(server, Reactor(1, Season(year=8000, swing=3)).run(8000))
    usual, hot = Reactor(2, Season(8000, swing=3)).run(8000), Reactor(2, Season(32_000, swing=5)).run(8000)

    assert unit.backtest(table(usual))["alarms"] == []
    assert alarms(unit, hot) == []
    drifting = [alarm["contributions"][0]["tag"] for alarm in alarms(unit, hot, kind="drift")]
    assert len(drifting) == len(set(drifting)) > 0
    assert set(drifting) <= WARMED
