"""Drift alarms: one for each tag whose baseline has left the range that training showed."""

from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from eigenwatch.domain.lifecycle import Finding
from eigenwatch.monitoring.stream.judging.evidence import contribution
from eigenwatch.monitoring.watch.watch import Watch
from eigenwatch_models import Drift

# An alarm's figures are rewritten when the distance has changed by this share, or after so many looks.
NEWS, STALE_LOOKS = 0.1, 10


class Drifting(Struct, frozen=True):
    """An active drift alarm."""

    moved: float  # as its message says
    age: int = 0  # of the message, in looks


def track(
    watch: Watch, before: dict[str, Drifting], looks: Iterable[tuple[int, list[Drift]]]
) -> tuple[list[Finding], dict[str, Drifting]]:
    """What the looks, each a time and the tags then drifting, mean for the alarms; and those left active."""
    findings, active = [], dict(before)
    for time, drifts in looks:
        found = {
            tag: drift
            for drift in drifts
            if (tag := watch.model.tags[drift.column]) not in watch.policy.tags_out_of_service
        }
        for tag in sorted(active.keys() - found.keys()):
            del active[tag]
            findings.append(Finding("drift", cleared_at=time, subject=tag))
        for tag, drift in found.items():
            if tag in active and _is_still_true(told := active[tag], drift):
                active[tag] = Drifting(told.moved, told.age + 1)
                continue
            raised_at = None if tag in active else time
            findings.append(Finding("drift", None, raised_at, None, _details(watch, tag, drift), subject=tag))
            active[tag] = Drifting(drift.moved)
    return findings, active


def _is_still_true(told: Drifting, drift: Drift) -> bool:
    return told.age + 1 < STALE_LOOKS and abs(drift.moved - told.moved) <= NEWS * abs(told.moved)


def _details(watch: Watch, tag: str, drift: Drift) -> dict[str, Any]:
    unit, period = watch.profile.unit(tag), watch.profile.period
    if period is None:
        rows, span = 1000.0, "1,000 samples"
    else:
        rows, span = (3600 / period, "hour") if period < 60 else (86_400 / period, "day")

    def amount(number: float, digits: int) -> str:
        return f"{float(f'{abs(number):.{digits}g}'):g} {unit or ''}".rstrip()

    way, trend = "up" if drift.moved > 0 else "down", "rising" if drift.per_row > 0 else "falling"
    speed = abs(drift.per_row) * rows
    pace = f"{trend} by {amount(speed, 2)} per {span}" if speed > abs(drift.moved) / 10_000 else "steady"
    return {
        "message": f"{tag} has drifted {way} by {amount(drift.moved, 3)}, and is {pace}.",
        "contributions": [contribution(tag, unit, 1.0, drift.value, drift.value - drift.moved)],
    }
