"""Everything that decides what a sample means, apart from the stream's own past."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from eigenwatch.domain import clock
from eigenwatch.domain.alarm import Alarm, Kind, Priority
from eigenwatch.domain.columns import Names, union
from eigenwatch.domain.lifecycle import Finding
from eigenwatch.domain.policy import Policy
from eigenwatch.domain.table import Flags, Floats, Indices
from eigenwatch.monitoring.watch.faults import KnownFaults
from eigenwatch.monitoring.watch.profile import Profile
from eigenwatch.monitoring.watch.running import RunRule
from eigenwatch_models import Model


class Columns(NamedTuple):
    """Where each part of the watch finds its own among `Watch.tags`."""

    ignored: Indices  # out of service
    condition: Indices  # the run condition's tag, if there is one
    classifier: Indices
    constants: Indices


@dataclass(frozen=True)
class Watch:
    version: int
    model: Model
    profile: Profile
    policy: Policy
    out_of_service: bool = False
    faults: KnownFaults | None = None  # the active classifier

    @cached_property
    def statistics(self) -> Names:
        return tuple(self.model.limits)

    @cached_property
    def alpha(self) -> float:
        return self.model.card["alpha"]

    @cached_property
    def clearing_levels(self) -> Floats:
        """(k,) what each statistic must be at or under for a sample to count towards clearing."""
        return np.array([limit * (1 - self.policy.deadband) for limit in self.model.limits.values()])

    @cached_property
    def delays(self) -> int:
        """The rows that it takes to raise an alarm and clear it."""
        return self.policy.on_delay + self.policy.off_delay

    @cached_property
    def feed_timeout(self) -> int:
        """In µs, for a feed that sends each sample as it comes."""
        if self.policy.feed_timeout is not None:
            return round(self.policy.feed_timeout * clock.SECOND)
        return max(clock.MINUTE, 10 * (self.profile.step or 0))

    @cached_property
    def has_modes(self) -> bool:
        return len(self.model.detector.inner.modes) > 1

    @cached_property
    def stopped_modes(self) -> Flags | None:
        """By the mode's number, whether the unit is stopped in it; None if it is in none."""
        stopped = np.array([mode["role"] == "stopped" for mode in self.model.card.get("modes", [])])
        return stopped if stopped.any() else None

    @cached_property
    def mode_centres(self) -> tuple[Floats, Floats]:
        """(modes, m) over the model's tags, and (m,) the scale of each."""
        inner = self.model.detector.inner
        known = np.array([inner.modes[0].detector.scaler.scale, *inner.centres])
        known = np.ascontiguousarray(self.model.inputs.by_tag(known) if self.model.inputs else known)
        return known[1:], known[0]

    @cached_property
    def known_tags(self) -> frozenset[str]:
        return frozenset(self.profile.tags)

    @cached_property
    def run_rule(self) -> RunRule | None:
        return RunRule.of(self.policy.run_condition, self.policy.settling_time, self.profile.step)

    @cached_property
    def awaited(self) -> Names:
        """The tags that make a row complete."""
        in_service = tuple(tag for tag in self.model.tags if tag not in self.policy.tags_out_of_service)
        return union([in_service, (self.run_rule.running.tag,) if self.run_rule else ()])

    @cached_property
    def constants(self) -> dict[str, float]:
        """The tags that never moved in training, and their values."""
        return {
            tag: report.constant
            for tag, report in self.profile.reports.items()
            if report.constant is not None and tag not in self.policy.tags_out_of_service
        }

    @cached_property
    def constant_values(self) -> Floats:
        return np.array([*self.constants.values()], float)

    @cached_property
    def tags(self) -> Names:
        """All that the stream reads, the model's first. Rows are put in this order once, to be scored."""
        classified = self.faults.classifier.tags if self.faults else ()
        return union([self.model.tags, self.awaited, classified, tuple(self.constants)])

    @cached_property
    def columns(self) -> Columns:
        position = {tag: at for at, tag in enumerate(self.tags)}
        groups = (
            [tag for tag in self.policy.tags_out_of_service if tag in position],
            [self.run_rule.running.tag] if self.run_rule else [],
            self.faults.classifier.tags if self.faults else (),
            self.constants,
        )
        return Columns(*(np.array([position[tag] for tag in group], np.intp) for group in groups))

    @cached_property
    def sensor_bounds(self) -> Floats:
        """(m, 4) each model tag's `missing_after`, `frozen_after` and normal range. Infinite is never."""
        reports = [self.profile.reports[tag] for tag in self.model.tags]
        bounds = np.array(
            [(r.missing_after, r.frozen_after or np.inf, *(r.normal_range or (0, 0))) for r in reports], float
        )
        bounds[self.columns.ignored[self.columns.ignored < len(bounds)], :2] = np.inf
        return bounds

    def new_alarm(self, finding: Finding, monitor_id: int = 0, monitor: str = "") -> Alarm:
        assert finding.raised_at is not None
        priorities: dict[Kind, Priority] = {"process": self.policy.priority, "drift": "low"}
        return Alarm(
            monitor_id=monitor_id,
            monitor=monitor,
            version=self.version,
            kind=finding.kind,
            subject=finding.subject,
            priority=priorities.get(finding.kind, "medium"),
            started_at=finding.raised_at if finding.started_at is None else finding.started_at,
            raised_at=finding.raised_at,
            announced_at=clock.now(),
        )
