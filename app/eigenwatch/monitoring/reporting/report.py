"""Puts the fleet report together. It takes no lock, and works on one monitor's alarms at a time."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, get_args

import numpy as np

from eigenwatch.domain import clock
from eigenwatch.domain.errors import InvalidError
from eigenwatch.domain.site import Labels
from eigenwatch.domain.span import Span
from eigenwatch.monitoring.alarms import figures
from eigenwatch.monitoring.fleet import Overview, overviews
from eigenwatch.monitoring.reporting.attention import Reason, needs_of_models, needs_of_stream
from eigenwatch.monitoring.reporting.unwatched import Unwatched, unwatched_times
from eigenwatch.monitoring.store import Store
from eigenwatch.storage import alarms
from eigenwatch.storage.alarms import AlarmFilter, Summaries
from eigenwatch.storage.database import Connection

USUAL_PERIOD = 7 * clock.DAY

Figures = dict[str, Any]


def fleet_report(store: Store, asked: Span, labels: Labels = ()) -> Figures:
    now = clock.now()
    period, fleet = _period(asked, now), overviews(store, labels=labels)
    units, waits = [], [Summaries().waited]
    drifts: list[Figures] = []
    with store.read() as db:
        unwatched = unwatched_times(db, fleet, period)
        for monitor, found in _with_alarms(db, fleet, AlarmFilter(labels=labels, **period._asdict())):
            units.append(_unit(monitor, found, unwatched[monitor.row.id], period))
            drifts += _drifts(monitor.row.name, found.take(found.kind == "drift"), period)
            waits.append(found.waited)
        drifts.sort(key=lambda drift: (-drift["seconds"], drift["monitor"], drift["tag"]))
        drifting = [_with_message(db, drift) for drift in drifts[: figures.MOST_LISTED]]
        names = {monitor.row.name for monitor in fleet}
        attention = [need for need in needs_of_models(db) if need.monitor in names]
        for monitor, active in _with_alarms(db, fleet, AlarmFilter(state="active")):
            attention += needs_of_stream(monitor, active)

    units.sort(key=lambda unit: (-unit["share_in_alarm"], -unit["alarms"], unit["monitor"]))
    tags = [blamed | {"monitor": unit["monitor"]} for unit in units for blamed in unit["top_tags"]]
    response = figures.response_times(np.concatenate(waits))
    return {
        "from": period.start,
        "to": period.end,
        "made_at": now,
        "fleet": _totals(units) | {"seconds_to_acknowledge": response, "drifting_tags": len(drifts)},
        "monitors": units,
        "top_tags": sorted(tags, key=lambda blamed: -blamed["alarms"])[: figures.MOST_TAGS],
        "drifting_tags": drifting,
        "attention": sorted(attention, key=lambda need: (get_args(Reason).index(need.reason), need.monitor)),
    }


def _period(asked: Span, now: int) -> Span:
    """It ends now at the latest, as time that has yet to pass would thin every share."""
    end = min(asked.end, now)
    start = max(end - USUAL_PERIOD, clock.YEAR_ONE) if asked.start == clock.BEGINNING else asked.start
    if start >= asked.end:
        raise InvalidError(
            f"The period has no length: `from` ({clock.rfc3339(start)}) must be before `to` "
            f"({clock.rfc3339(asked.end)})."
        )
    if start >= now:
        raise InvalidError(
            f"The period has not begun: `from` ({clock.rfc3339(start)}) must be before the present "
            f"({clock.rfc3339(now - now % clock.SECOND)})."
        )
    return Span(start, end)


def _with_alarms(
    db: Connection, fleet: list[Overview], wanted: AlarmFilter
) -> Iterator[tuple[Overview, Summaries]]:
    """Every monitor of the fleet, with those of its alarms that are wanted."""
    left = {monitor.row.id: monitor for monitor in fleet}
    for monitor_id, found in alarms.summaries(db, wanted):
        if monitor := left.pop(monitor_id, None):  # or it is newer than the list
            yield monitor, found
    yield from ((monitor, Summaries()) for monitor in left.values())


def _unit(monitor: Overview, found: Summaries, unwatched: Unwatched, period: Span) -> Figures:
    in_alarm, length = figures.time_in_alarm(found, period, monitor.tally.newest), period.end - period.start
    return {
        "monitor": monitor.row.name,
        **figures.alarm_load(found, period.start),
        "seconds_in_alarm": in_alarm / clock.SECOND,
        "share_in_alarm": in_alarm / length,
        "seconds_unwatched": {cause: time / clock.SECOND for cause, time in unwatched._asdict().items()},
        "share_unwatched": sum(unwatched) / length,
    }


def _totals(units: list[Figures]) -> Figures:
    """Counts and times add up, and shares are averaged."""

    def total(figure: str) -> Any:
        return sum(unit[figure] for unit in units)

    return {
        "monitors": len(units),
        **{figure: total(figure) for figure in ("alarms", "raised", "unacknowledged", "seconds_in_alarm")},
        **{share: total(share) / (len(units) or 1) for share in ("share_in_alarm", "share_unwatched")},
        "by_kind": sum((unit["by_kind"] for unit in units), Counter()),
        "seconds_unwatched": {
            cause: sum(unit["seconds_unwatched"][cause] for unit in units) for cause in Unwatched._fields
        },
    }


def _drifts(name: str, found: Summaries, period: Span) -> Iterator[Figures]:
    """A monitor's drift alarms by their tag, which is their subject."""
    for tag in set(found.subject):
        own = found.take(found.subject == tag)
        yield {
            "monitor": name,
            "tag": tag,
            "alarms": len(own.id),
            "seconds": figures.covered(own.raised_at, own.cleared_at, period) / clock.SECOND,
            "alarm_id": int(own.id[-1]),
        }


def _with_message(db: Connection, drift: Figures) -> Figures:
    latest = alarms.find(db, drift["alarm_id"])
    assert latest is not None  # `db` is one consistent view
    return drift | {"state": latest.state, "message": latest.message}
