"""Properties of the one path for samples, against plain loops."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from eigenwatch.demo.plant import TAGS, Reactor
from eigenwatch.domain import clock, lifecycle
from eigenwatch.domain.policy import Policy
from eigenwatch.domain.rows import Rows
from eigenwatch.domain.scored import concatenate
from eigenwatch.domain.table import Table
from eigenwatch.monitoring.monitor import Monitor, unpack_state
from eigenwatch.monitoring.stream.advance import advance
from eigenwatch.monitoring.stream.judging.delays import Delays, Marks, apply_delays
from eigenwatch.monitoring.stream.state import StreamState
from eigenwatch.monitoring.tally import Tally
from eigenwatch.monitoring.watch.grid import Grid
from eigenwatch.monitoring.watch.profile import Profile, report_tag
from eigenwatch.monitoring.watch.watch import Watch
from eigenwatch.storage.baselines import Course
from eigenwatch.storage.packing import pack
from eigenwatch.tables import Dialect, Parsed
from eigenwatch_models import Options, fit
from tests import units

NAMES = tuple(TAGS)
NORMAL, LIVE = Reactor(seed=1).run(600), Reactor(seed=2).run(400)
DELAYS = st.integers(1, 4)


@given(st.text("x.~?|-", min_size=1, max_size=60), DELAYS, DELAYS)
def test_delays_agree_with_counting_by_hand(marks, on_delay, off_delay):
    """x exceeds, . is calm, ~ is in the deadband, ? is unscorable, | exceeds after a gap, - is suppressed."""
    expected, in_alarm, over, under = [], False, 0, 0
    for mark in marks:
        if mark in "|-":
            over = under = 0
        if mark != "?":
            over, under = (over + 1) * (mark in "x|"), (under + 1) * (mark == ".")
            in_alarm = mark != "-" and (over >= on_delay or (in_alarm and under < off_delay))
        expected.append(in_alarm)

    rows = Marks(*(np.isin(list(marks), list(some)) for some in ("x.~|-", "x|-", ".", "|", "-")))
    found, _, _ = apply_delays(rows, Policy(on_delay=on_delay, off_delay=off_delay), Delays())
    assert found.tolist() == expected


@cache
def watch_of(options):
    return trained(NORMAL, NAMES, options)


def trained(values, tags, options=None):
    parsed = Parsed(Table(tags, values), Dialect())
    reports = {tag: report_tag(tag, values[:, j], parsed, None) for j, tag in enumerate(tags)}
    return Watch(1, fit(values, tags, options), Profile(period=1, reports=reports), Policy())


def eventful(happenings):
    values, seconds = LIVE.copy(), np.arange(len(LIVE))
    for what, start, length, tag in happenings:
        rows = slice(start, start + length)
        if what == "gap":
            seconds[start:] += 100
        elif what == "bias":
            values[rows, tag] += 9 * NORMAL[:, tag].std()
        elif what == "shutdown":
            values[rows, 0] = 0
        else:
            values[rows, slice(None) if what == "blank" else tag] = (
                values[start, tag] if what == "frozen" else np.nan
            )
    return Rows(seconds * clock.SECOND, NAMES, values)


def stream(watch, rows, cuts):
    """The scores and alarms, with the state going through its stored form between batches."""
    state, scored, findings = StreamState(), [], []
    for part in np.split(np.arange(len(rows)), sorted(cuts)):
        outcome = advance(watch, unpack_state(pack(state), watch.model), rows.take(part))
        state = outcome.state
        scored.append(outcome.answer)
        findings += outcome.findings
    changes = lifecycle.follow(findings, Monitor(1, "unit", 1, watch, state, Tally()).new_alarm)
    return concatenate(scored), sorted(changes, key=lambda change: (change.alarm.raised_at, change.alarm.key))


HAPPENING = st.tuples(
    st.sampled_from(["bias", "bias", "frozen", "missing", "blank", "gap", "shutdown"]),
    st.integers(0, 399),
    st.integers(1, 90),
    st.integers(0, len(NAMES) - 1),
)


@given(
    st.sampled_from([Options(), Options(method="pca"), Options(method="sfa", lags=1, smoothing=3)]),
    st.lists(HAPPENING, min_size=3, max_size=12),
    st.sets(st.integers(1, 399), min_size=10, max_size=60),
    DELAYS,
    DELAYS,
)
def test_how_a_stream_is_cut_makes_no_difference(options, happenings, cuts, on_delay, off_delay):
    policy = Policy(on_delay=on_delay, off_delay=off_delay, deadband=0.1, run_condition=f"{NAMES[0]} != 0")
    watch, rows = replace(watch_of(options), policy=policy), eventful(happenings)
    assert_same_when_cut(watch, rows, cuts)


@pytest.mark.parametrize("one_reading", [True, False])
@pytest.mark.parametrize("share_read", [1.0, 0.5])
def test_a_grid_holds_readings_as_a_forward_fill_does(one_reading, share_read):
    random = np.random.default_rng(5)
    seconds = np.cumsum(random.choice([1, 1, 1, 2, 4], len(LIVE)))
    read = random.random(LIVE.shape) < share_read
    rows = Rows.of(seconds * clock.SECOND, NAMES, np.where(read, LIVE, np.nan), read)
    grid = Grid(step=clock.SECOND, holds=dict.fromkeys(NAMES, 3 * clock.SECOND), one_reading=one_reading)
    watch = watch_of(Options())
    watch = replace(watch, profile=watch.profile.model_copy(update={"grid": grid}))

    scored, _ = stream(watch, rows, [1, 2, 3, *range(10, 400, 13)])

    slots = range(seconds[0], seconds[-1] + 1)
    expected = (
        pd.DataFrame(rows.values, seconds).reindex(slots).ffill(limit=3).loc[scored.times // clock.SECOND]
    )
    assert scored.times.tolist() == [slot * clock.SECOND for slot in slots[: len(scored)]]
    assert len(scored) >= len(slots) - 4  # the last slot may still be open
    np.testing.assert_array_equal(scored.values, expected)


def test_rows_may_be_read_only_views_of_a_wider_table():
    rows = eventful([("bias", 50, 30, 1), ("frozen", 100, 60, 2)])
    times, values = np.repeat(rows.times, 2)[::2], np.repeat(rows.values, 2, axis=1)[:, ::2]
    times.flags.writeable = values.flags.writeable = False
    watch = watch_of(Options())

    (dense, _), viewed = stream(watch, rows, []), advance(watch, StreamState(), Rows(times, NAMES, values))

    assert {finding.kind for finding in viewed.findings} == {"process", "sensor"}
    np.testing.assert_array_equal(viewed.live.verdicts, dense.verdicts)


@cache
def watch_of_grades_and_seasons():
    return trained(units.graded(units.seasonal(3000, 1)), units.TAGS)


@settings(max_examples=8, phases=[Phase.generate])  # shrinking such a stream would take minutes
@given(st.sets(st.integers(1, 1499), min_size=10, max_size=40), st.integers(600, 640), st.booleans())
def test_nor_does_it_with_two_modes_a_drift_and_a_fault_upon_a_fault(cuts, onset, first_goes_first):
    values = units.graded(units.after_seasonal(1500, 2))
    values[:, 3] += 0.02 * np.minimum(np.arange(1500), 1000)
    values[onset : onset + (200 if first_goes_first else 300), 5] += 15
    values[onset + 120 : onset + 250, 1] += 15
    rows = Rows(np.arange(1500) * clock.SECOND, units.TAGS, values)
    scored, alarms = assert_same_when_cut(watch_of_grades_and_seasons(), rows, cuts)
    assert {("drift", "LI-4"), ("process", ""), ("process", "2")} <= {change.alarm.key for change in alarms}
    assert scored.modes[400] != scored.modes[900]


def assert_same_when_cut(watch, rows, cuts):
    (whole, alarms), (cut, twins) = stream(watch, rows, []), stream(watch, rows, cuts)

    np.testing.assert_allclose(cut.scores, whole.scores, rtol=1e-9)
    np.testing.assert_array_equal(cut.verdicts, whole.verdicts)
    np.testing.assert_array_equal(cut.mode_numbers, whole.mode_numbers)
    np.testing.assert_allclose(cut.offsets_of(rows.tags), whole.offsets_of(rows.tags), atol=1e-9)
    for (alarm, events, _), (twin, twin_events, _) in zip(alarms, twins, strict=True):
        assert twin_events == events
        for fact in ("key", "started_at", "raised_at", "cleared_at", "message"):
            assert getattr(twin, fact) == getattr(alarm, fact)
        assert twin.peak == pytest.approx(alarm.peak)
        assert twin.contributions == [pytest.approx(tag) for tag in alarm.contributions]
    return whole, alarms


def test_a_baseline_is_stored_only_where_blocks_end_and_comes_back_at_every_row():
    rows = Rows(np.arange(480) * clock.SECOND, units.TAGS, units.after_seasonal(480, 2))
    offsets = advance(watch_of_grades_and_seasons(), StreamState(), rows).live.offsets
    course = Course.of(units.TAGS, offsets)
    assert len(course.rows) <= 480 / 12 + 2
    np.testing.assert_allclose(course.at(), offsets, atol=1e-4)
