"""Everything that decides what a sample means, apart from the stream's own past."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eigenwatch.monitoring.policy import Policy
from eigenwatch.monitoring.profile import Profile
from eigenwatch.tables.table import Floats
from eigenwatch_models import Model


@dataclass(frozen=True)
class Watch:
    version: int
    model: Model
    profile: Profile
    policy: Policy

    @cached_property
    def statistics(self) -> tuple[str, ...]:
        return tuple(self.model.limits)

    @cached_property
    def clearing_levels(self) -> Floats:
        """(k,) what each statistic must be at or under for a sample to count towards clearing."""
        return np.array([limit * (1 - self.policy.deadband) for limit in self.model.limits.values()])

    @cached_property
    def known_tags(self) -> frozenset[str]:
        return frozenset(self.profile.tags)
