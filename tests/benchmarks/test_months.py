"""The arithmetic of months in service, on a timeline that is drawn."""

import re

import numpy as np
import pytest

from benchmarks.scorecard.months import Record, serve
from benchmarks.scorecard.service import train
from benchmarks.scorecard.timeline import Timeline
from eigenwatch.domain.rows import Rows
from tests.models.plants import names, simulate

# A character is ten rows, and a row is an hour. Dots are the rows after an event that are not quiet.
EVENTS = "    EE......    E......    E......      "
FIRST_ = " A    AA      AAAAAAAAAAAAAA AA      AAA"
SECOND = "                        AA              "


def spans(drawn, mark):
    return [(10 * found.start(), 10 * found.end()) for found in re.finditer(f"{mark}+", drawn)]


@pytest.fixture
def timeline():
    return Timeline(10 * len(EVENTS), spans(EVENTS, "E"), 3600)


def test_the_figures_of_a_drawn_timeline(timeline):
    assert timeline.quiet.tolist() == [mark == " " for mark in EVENTS for _ in range(10)]
    figures = timeline.figures(spans(FIRST_, "A") + spans(SECOND, "A"))
    # The second and third events come under an alarm that stood, and the one after the third is too late.
    assert (figures.events, figures.caught) == (3, 1)
    assert figures.false_alarms == pytest.approx(4 / (180 / 168))
    assert figures.in_alarm == pytest.approx((1 + 2 + 4 + 3) / 18)


@pytest.mark.parametrize(("raised", "caught"), [(39, 0), (40, 1), (69, 1), (70, 0)])
def test_an_event_is_caught_from_its_first_row_to_ten_after_its_last(timeline, raised, caught):
    assert timeline.figures([(raised, raised + 5)]).caught == caught


@pytest.mark.parametrize(
    ("alarm", "seen", "accepted"),
    [
        ((0, 400), 0, 24),
        ((1, 400), 0, 36),  # the operator comes every 12 rows
        ((1, 35), 0, None),
        ((0, 400), 24, 36),  # it was refused
        ((45, 400), 0, 132),  # not before the rows are quiet again, from 120
    ],
)
def test_when_the_operator_accepts(timeline, alarm, seen, accepted):
    assert timeline.accepted_after(alarm, 24, seen) == accepted


def test_a_lasting_step_stands_until_it_is_accepted():
    values = simulate(3000, 6)
    values[1300:, 0] += 30 * values[:, 0].std()
    values[2500:2520, 1] += 30 * values[:, 1].std()
    rows = Rows(60_000_000 * (29_000_000 + np.arange(3000)), tuple(names(6)), values)
    record = Record(
        rows.take(slice(1000)), rows.take(slice(1000, None)), Timeline(2000, [(1500, 1520)], 60), 200
    )
    watch = train(record.training)
    attended, alone = (serve(watch, record, is_attended=is_attended) for is_attended in (True, False))

    # The step comes at row 300 of the stream and alarms from 304. The first round 200 rows later is at 600.
    assert (attended.acceptances, attended.figures.caught) == (1, 1)
    assert attended.figures.in_alarm == pytest.approx((600 - 304) / 1920, abs=0.005)
    assert alone.acceptances == 0
    assert alone.figures.in_alarm == pytest.approx((1920 - 304) / 1920, abs=0.005)
