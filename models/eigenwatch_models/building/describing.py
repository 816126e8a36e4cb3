"""Writes the card of a layered model."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import Flags, Indices, stretches
from ..detectors.card import Card, ModeCard
from ..detectors.plan import Mode
from ..segmentation.modes import Segments, separation
from ..segmentation.upsets import Upsets
from .table import TrainingTable
from .training import REMEDY

NAMING_TAGS = 3


class Fitted(NamedTuple):
    mode: Mode
    labels: tuple[int, ...]  # of its segment; for a transition, of the two that it joins
    rows: Indices  # of the table, which the `upsets` are over
    upsets: Upsets

    @property
    def label(self) -> int | None:
        return self.labels[0] if len(self.labels) == 1 else None


def describe(
    table: TrainingTable,
    segments: Segments,
    kept: Flags,
    fitted: list[Fitted],
    half_life: float | None,
    name_row: Callable[[int], str],
) -> Card:
    """The first mode's card, with what the layers add. `kept` are the far rows that were learnt from."""
    card = fitted[0].mode.detector.card.copy()
    learnt, kept = np.zeros_like(kept), kept.copy()
    for own in fitted:
        learnt[own.rows[~own.upsets.period]] = kept[own.rows[own.upsets.kept]] = True
    usable = np.zeros_like(kept)
    usable[table.training.rows] = True
    aside = usable & ~learnt
    card["modes"] = [_mode_card(number, own, fitted, segments, table) for number, own in enumerate(fitted)]
    card["baseline_half_life"] = half_life
    card["rows"] = sum(own.mode.detector.card["rows"] for own in fitted if own.label is not None)
    card["set_aside"] = [{"start": start, "stop": stop} for start, stop in stretches(aside)]

    summary = []
    if len(fitted) > 1:
        named = "; ".join(f"{own['mode']}, {own['name']}" for own in card["modes"])
        summary.append(f"Each way of running has a model of its own: {named}. What follows is about mode 0.")
    if half_life:
        summary.append(
            f"The unit changes slowly, so rows are compared with a baseline that follows at a half-life of "
            f"{half_life:g} samples. A baseline that leaves the range of these rows raises a drift alarm."
        )
    if aside.any():
        summary.append(
            f"Periods set aside as upsets, being unlike all the rest: {len(card['set_aside'])}, "
            f"with {aside.sum()} rows. Their like will raise an alarm."
        )
    card["summary"] = summary + card["summary"]
    if kept.any():
        card["warnings"] = [
            *card["warnings"],
            f"Rows {_spell(kept, name_row)} lie far from the rest but were learnt as normal, which can hide "
            f"faults. {REMEDY}",
        ]
    return card


def _mode_card(
    number: int, own: Fitted, fitted: list[Fitted], segments: Segments, table: TrainingTable
) -> ModeCard:
    numbers = {other.label: at for at, other in enumerate(fitted)}
    tags: dict[str, float] = {}
    if own.label is None:
        name = "between modes " + " and ".join(str(numbers.get(label, "?")) for label in own.labels)
    else:
        cluster = segments.modes[own.label]
        others = [separation(cluster, other) for other in segments.modes if other is not cluster]
        apart = np.min(others, axis=0) if others else np.empty(0)
        tags = {table.screened.tags[j]: float(own.mode.centre[j]) for j in np.argsort(-apart)[:NAMING_TAGS]}
        name = name_by(tags) or "normal operation"
    rows = own.mode.detector.card["rows"]
    name = f"stopped: {name}" if own.mode.role == "stopped" else name
    return {"mode": number, "role": own.mode.role, "name": name, "tags": tags, "rows": rows}


def name_by(tags: dict[str, float]) -> str:
    return ", ".join(f"{tag} near {value:z.4g}" for tag, value in tags.items())


def _spell(rows: Flags, name_row: Callable[[int], str]) -> str:
    ranges = stretches(rows)
    named = ", ".join(f"{name_row(start)} to {name_row(stop - 1)}" for start, stop in ranges[:3])
    return f"{named} and others" if len(ranges) > 3 else named
