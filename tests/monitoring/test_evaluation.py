"""The arithmetic of a backtest on timelines that are drawn, and the operator whom it plays."""

import re
from dataclasses import replace

import numpy as np
import pytest
from msgspec import structs

from benchmarks.scorecard.service import train
from eigenwatch.domain.clock import HOUR, MINUTE
from eigenwatch.domain.lifecycle import Finding
from eigenwatch.domain.rows import Rows
from eigenwatch.domain.scored import SUPPRESSED
from eigenwatch.domain.span import Span
from eigenwatch.monitoring.evaluation import replay as replaying
from eigenwatch.monitoring.evaluation.failures import Failures
from eigenwatch.monitoring.evaluation.figures import evaluate
from eigenwatch.monitoring.evaluation.operator import Operator
from eigenwatch.monitoring.evaluation.replay import replay
from tests.models.plants import names, simulate

# A character is ten rows, and a row is an hour. Dots are the recovery after a failure.
EVENTS = "    EE......    E......    E......      "
FIRST_ = " A    AA      AAAAAAAAAAAAAA AA      AAA"
SECOND = "     A                  AA              "
HOURS = HOUR * np.arange(10 * len(EVENTS))

VALUES = simulate(3000, 6)
VALUES[1300:, 0] += 30 * VALUES[:, 0].std()
VALUES[2500:2520, 1] += 30 * VALUES[:, 1].std()
ROWS = Rows(MINUTE * (29_000_000 + np.arange(3000)), tuple(names(6)), VALUES)


def hours(drawn, mark):
    return [(10 * found.start(), 10 * found.end()) for found in re.finditer(f"{mark}+", drawn)]


FAILURES = Failures(tuple(Span(a * HOUR, (b - 1) * HOUR) for a, b in hours(EVENTS, "E")), recovery=60 * HOUR)


@pytest.fixture(scope="module")
def watch():
    return train(ROWS.take(slice(1000)))


def alarm(watch, raised, cleared, kind="process"):
    return structs.replace(watch.new_alarm(Finding(kind, raised_at=raised * HOUR)), cleared_at=cleared * HOUR)


def played(watch, alarms, times=HOURS):
    """A replay of normal rows, in which these alarms are said to have come."""
    quiet = replay(watch, Rows(times, ROWS.tags, VALUES[: len(times)]))
    return quiet._replace(alarms=[alarm(watch, *ends) for ends in sorted(alarms)])


def test_the_figures_of_a_drawn_timeline(watch):
    assert FAILURES.quiet(HOURS).tolist() == [mark == " " for mark in EVENTS for _ in range(10)]
    figures = evaluate(played(watch, hours(FIRST_, "A") + hours(SECOND, "A")), FAILURES)
    # The second and third failures come under an alarm that stood, and the one after the third is too late.
    assert [failure.raised_at for failure in figures.failures] == [50 * HOUR, None, None]
    assert [failure.standing_since for failure in figures.failures] == [None, 140 * HOUR, 140 * HOUR]
    assert (figures.caught, figures.missed, figures.false_alarms) == (1, 2, 4)
    assert figures.alarms_per_week == pytest.approx(4 / (180 / 168))
    assert figures.share_in_alarm == pytest.approx((1 + 2 + 4 + 3) / 18)


@pytest.mark.parametrize(
    ("raised", "lead", "delay", "false"),
    [(39, 0, None, 1), (40, 0, 0, 0), (59, 0, 19, 0), (60, 0, None, 0), (35, 5, -5, 0), (34, 5, None, 1)],
)
def test_a_failure_is_caught_from_its_lead_to_its_end(watch, raised, lead, delay, false):
    figures = evaluate(played(watch, [(raised, raised + 9)]), replace(FAILURES, lead=lead * HOUR))
    first = figures.failures[0]
    assert (first.caught, figures.false_alarms) == (delay is not None, false)
    if first.caught:
        assert (first.delay, first.time_left) == (3600 * delay, 3600 * (19 - delay))


def test_other_kinds_of_alarm_are_told_apart(watch):
    figures = evaluate(played(watch, [(5, 400, "drift"), (45, 50, "sensor")]), FAILURES)
    assert (figures.caught, figures.false_alarms, figures.share_in_alarm) == (0, 0, 0)
    assert (figures.drift_alarms, figures.sensor_alarms) == (1, 0)
    assert figures.failures[0].other_alarms == ["sensor"]


def test_gaps_and_shutdowns_are_no_quiet_time(watch):
    weeks = played(watch, [(10, 31)], np.append(HOURS[:200], HOURS[200:] + 5000 * HOUR))
    live = weeks.outcome.live
    live = structs.replace(live, verdicts=live.verdicts.copy(), scores=live.scores.copy())
    live.verdicts[100:164] |= SUPPRESSED
    live.scores[300:324] = np.nan
    unwatched = Failures((Span(1000 * HOUR, 1100 * HOUR), Span(110 * HOUR, 120 * HOUR)))
    figures = evaluate(weeks._replace(outcome=structs.replace(weeks.outcome, live=live)), unwatched)
    assert (figures.quiet_days, figures.alarms_per_week, figures.share_in_alarm) == (14, 0.5, 21 / 336)
    assert (figures.share_unscorable, figures.caught, figures.missed) == (24 / 336, 0, 0)


@pytest.mark.parametrize(
    ("ends", "seen", "accepted"),
    [
        ((0, 400), 0, 24),
        ((1, 400), 0, 36),  # the operator comes every 12 rows
        ((1, 35), 0, None),
        ((0, 400), 24, 36),  # it was refused
        ((45, 400), 0, 132),  # not before the rows are quiet again, from 120
        ((0, 400, "drift"), 0, None),
    ],
)
def test_when_the_operator_accepts(watch, ends, seen, accepted):
    assert Operator(24 * HOUR, FAILURES).rounds(HOURS).due(alarm(watch, *ends), seen) == accepted


def test_a_lasting_step_stands_until_it_is_accepted(watch):
    stream, failures = ROWS.take(slice(1000, None)), Failures((Span(*ROWS.times[[2500, 2579]]),))
    attended = evaluate(replay(watch, stream, Operator(200 * MINUTE, failures)), failures)
    alone = evaluate(replay(watch, stream), failures)

    # The step comes at row 300 of the stream and alarms from 304. The first round 200 rows later is at 600.
    assert (attended.acceptances, attended.caught) == (1, 1)
    assert attended.share_in_alarm == pytest.approx((600 - 304) / 1920, abs=0.005)
    assert alone.acceptances == 0
    assert alone.share_in_alarm == pytest.approx((1920 - 304) / 1920, abs=0.005)


def test_the_batches_of_a_replay_make_no_difference(watch, monkeypatch):
    def account(run):
        return [(a.key, a.raised_at, a.cleared_at, a.top_tag) for a in run.alarms]

    whole = replay(watch, ROWS)
    monkeypatch.setattr(replaying, "BATCH", 131)
    cut = replay(watch, ROWS)
    assert account(cut) == account(whole) != []
    assert cut.outcome.answer.scores == pytest.approx(whole.outcome.answer.scores)
