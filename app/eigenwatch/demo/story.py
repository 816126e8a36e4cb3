"""What happens to the demo's reactor: the history that it is trained on, and then what is shown."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from eigenwatch.demo.plant import FAULTS

COLD_SPELL = -6.0  # K; the history's weather keeps within 2
_FAULT_SECONDS, _REPAIRED_SECONDS = 120, 180


@dataclass(frozen=True)
class Phase:
    """A stretch of operation, and what the demo says as it begins."""

    seconds: int
    headline: str = ""
    detail: str = ""
    faults: tuple[str, ...] = ()
    grade: str | None = None  # to change to
    warming: float = 0.0  # K, in the course of the phase


# Two hours of both grades in changing weather, from which the model learns its modes and a baseline.
HISTORY = tuple(
    Phase(480, grade="AB"[campaign % 2], warming=kelvin)
    for campaign, kelvin in enumerate((1, 1, 0, -1, -1.5, -1.5, 0, 1, 1, 1, 1, 0, -1, -1, 0))
)


def _fault(name: str, seconds: int = _FAULT_SECONDS) -> Phase:
    return Phase(seconds, "Injecting a fault", f"{FAULTS[name].description}.", (name,))


# These have already happened when the demo starts, so that nobody waits for an alarm.
PAST = (
    Phase(120, "Streaming normal operation"),
    Phase(300, "Changing to grade B", "Most tags move far, but training has seen this change.", grade="B"),
    Phase(300, "Changing back to grade A", grade="A"),
    Phase(
        1800,
        "A cold spell begins",
        "The cooling water slowly grows colder than it ever was in training. That is a drift, not a fault.",
        warming=COLD_SPELL,
    ),
    _fault("fouling", 180),
)


def future() -> Iterator[Phase]:
    """A second fault on top of the first, and then each fault and its repair in turn, without end."""
    detail = f"{FAULTS['sensor_bias'].description}, while the first alarm still stands."
    yield Phase(_FAULT_SECONDS, "Adding a second fault", detail, ("fouling", "sensor_bias"))
    for name in itertools.cycle(reversed(FAULTS)):
        yield Phase(_REPAIRED_SECONDS, "Repairing the reactor")
        yield _fault(name)
