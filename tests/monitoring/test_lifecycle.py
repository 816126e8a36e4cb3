import pytest
from hypothesis import given
from hypothesis import strategies as st

from eigenwatch.domain import lifecycle
from eigenwatch.domain.alarm import Alarm
from eigenwatch.domain.errors import ConflictError
from eigenwatch.domain.lifecycle import Finding

RAISED = Alarm(
    monitor_id=1,
    monitor="unit",
    version=1,
    kind="sensor",
    priority="low",
    started_at=0,
    raised_at=0,
    announced_at=0,
)


def found(**finding):
    return lambda alarm: lifecycle.follow([Finding("sensor", **finding)], None, [alarm])[0]


STEPS = {
    "acknowledged": lambda alarm: lifecycle.acknowledge(alarm, 5, "operator", None),
    "cleared": found(cleared_at=9),
    "widened": found(widened=True),
    "shelved": lambda alarm: lifecycle.shelve(alarm, 99, "known", "operator"),
    "unshelved": lifecycle.unshelve,
}
# After ISA-18.2: a(ctive) or c(leared), ! while unacknowledged, s while shelved.
# ? marks one that is shelved, but that nobody has seen as it now is.
# A step that is not listed changes nothing.
TRANSITIONS = {
    "a!": {"acknowledged": "a", "cleared": "c!", "widened": "a!", "shelved": "a!s"},
    "a": {"cleared": "c", "widened": "a!", "shelved": "as"},
    "c!": {"acknowledged": "c", "shelved": "c!s"},
    "c": {"shelved": "cs"},
    "a!s": {"acknowledged": "as", "cleared": "c!s", "widened": "a?s", "shelved": "a!s", "unshelved": "a!"},
    "a?s": {"acknowledged": "as", "cleared": "c?s", "widened": "a?s", "shelved": "a!s", "unshelved": "a!"},
    "as": {"cleared": "cs", "widened": "a?s", "shelved": "as", "unshelved": "a!"},
    "c!s": {"acknowledged": "cs", "shelved": "c!s", "unshelved": "c"},
    "c?s": {"acknowledged": "cs", "shelved": "c!s", "unshelved": "c!"},
    "cs": {"shelved": "cs", "unshelved": "c"},
}


def state_of(alarm):
    shelved = alarm.shelved_until is not None
    mark = "" if alarm.acknowledged else "?" if shelved and not alarm.shelved_by else "!"
    return alarm.state[0] + mark + "s" * shelved


@given(st.lists(st.sampled_from(list(STEPS)), min_size=5, max_size=20))
def test_any_timeline_follows_the_state_diagram_and_each_change_is_one_event(steps):
    alarm = RAISED
    for step in steps:
        if alarm.state == "cleared" and step in ("cleared", "widened"):
            continue  # detectors speak only of active alarms
        allowed = TRANSITIONS[state_of(alarm)]
        change = STEPS[step](alarm)
        assert state_of(change.alarm) == allowed.get(step, state_of(alarm))
        assert change.events == ((step,) if step in allowed else ())
        alarm = change.alarm


def test_an_alarm_that_is_full_of_comments_refuses_more_but_can_be_acknowledged():
    alarm = RAISED
    for number in range(lifecycle.MOST_COMMENTS):
        alarm = lifecycle.comment(alarm, number, "script", "again").alarm
    with pytest.raises(ConflictError, match="200 comments"):
        lifecycle.comment(alarm, 999, "script", "again")
    assert lifecycle.acknowledge(alarm, 999, "operator", "seen").alarm.comments[-1]["text"] == "seen"
