"""From a model's tags to its detector's columns, and back: angles are unwrapped and the context taken out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..arrays import Flags, Floats, Indices
from ..detectors.baseline import BaselineState
from ..detectors.card import Card, ModeCard
from ..detectors.drift import Drift
from ..diagnosis.contributions import Explanation
from ..errors import ModelError
from ..methods import METHODS
from ..options import Options
from ..persistence import MAX_UNIT, Archive, require
from ..preprocessing.angles import TURNS, Angle, find_angles, shortest
from ..preprocessing.cleaning import without_error_codes, without_overflow
from ..preprocessing.context import LATEST, TERMS, Context, Memory, fit_context
from ..preprocessing.live_cleaning import LiveCleaner
from ..preprocessing.scaling import Scaler
from ..preprocessing.screening import require_rows, screen
from .describing import name_by
from .layers import Layers


@dataclass(frozen=True)
class ContextState:
    """The stream state of a model with context, which is read like that of its layers."""

    layers: BaselineState
    context: Memory

    def __getattr__(self, name: str) -> Any:
        if name not in BaselineState._fields:
            raise AttributeError(name)
        return getattr(self.layers, name)


@dataclass(frozen=True, eq=False)
class Inputs:
    """A model with neither angles nor context has none."""

    tags: tuple[str, ...]
    angles: dict[str, Angle]
    context: tuple[str, ...]
    answers: Context | None = None

    @cached_property
    def columns(self) -> list[str]:
        """The detector's."""
        return self.names([tag for tag in self.tags if tag not in self.context])

    def names(self, tags: Sequence[str]) -> list[str]:
        return [
            name for tag in tags for name in (self.angles[tag].names(tag) if tag in self.angles else [tag])
        ]

    def forward(
        self, values: Floats, memory: Memory | None, breaks: Flags | None
    ) -> tuple[Floats, Memory | None]:
        """(n, tags) → (n, columns)."""
        context, others = self._split(values)
        if memory and not (self.answers and memory.past.shape == (self.answers.lags, context.shape[1])):
            raise ModelError("The stream state comes from another model; pass None to start afresh.")
        return self.answers.remove(context, others, memory, breaks) if self.answers else (others, None)

    def explanation(self, found: Explanation, values: Floats, columns: Floats) -> Explanation:
        """For rows of `values`, which the detector saw as `columns`."""
        # What was taken out is put back. Where the detector saw nothing, it has no quarrel with the reading.
        others = self._split(values)[1]
        expected = np.where(np.isnan(columns), others, found.expected + others - columns)
        expected = np.where(np.isnan(others), np.nan if self.answers else found.expected, expected)
        share, readings = np.zeros_like(values), values.copy()
        for at, own in self._owned.items():
            share[:, at], readings[:, at] = (
                found.share[:, own].sum(axis=1),
                self._reading(at, expected[:, own]),
            )
        return Explanation(share, readings)

    def drifts(self, found: list[Drift], baseline: Floats) -> list[Drift]:
        """`baseline`, (columns,), is where the detector's stands."""
        now, moved, pace = baseline.copy(), np.zeros_like(baseline), np.zeros_like(baseline)
        for drift in found:
            now[drift.column], moved[drift.column], pace[drift.column] = drift[1:4]
        drifts = []
        for at, first in {int(self._owners[drift.column]): drift for drift in found}.items():
            value, *before = self._reading(at, np.array([now, now - moved, now - pace])[:, self._owned[at]])
            ways = value - np.array(before)
            way, step = shortest(ways, angle.turn) if (angle := self.angles.get(self.tags[at])) else ways
            drifts.append(
                first._replace(column=at, value=float(value), moved=float(way), per_row=float(step))
            )
        return drifts

    def structure(self, found: dict[str, Any]) -> dict[str, Any]:
        """The context loads on nothing, and an angle as does the stronger of its cosine and sine."""
        inner = np.array(found["loadings"])
        loadings = np.zeros((len(self.tags), inner.shape[1]))
        for at, own in self._owned.items():
            loadings[at] = np.take_along_axis(inner[own], np.abs(inner[own]).argmax(axis=0)[None], 0)[0]
        return found | {"tags": list(self.tags), "loadings": loadings.tolist()}

    def mode_card(self, card: ModeCard, centre: Floats) -> ModeCard:
        """Named by tags, from one that is named by columns; the mode's `centre` is (columns,)."""
        centre, named = centre.copy(), [self.columns.index(name) for name in card["tags"]]
        centre[named] = list(card["tags"].values())
        owners = self._owners[named].tolist()
        tags = {self.tags[at]: float(self._reading(at, centre[self._owned[at]])) for at in owners}
        return {**card, "tags": tags, "name": card["name"].replace(name_by(card["tags"]), name_by(tags))}

    def by_tag(self, columns: Floats) -> Floats:
        """(…, columns) → (…, tags), NaN for the context and the angles."""
        found = np.full((*columns.shape[:-1], len(self.tags)), np.nan)
        found[..., self._owners] = columns
        found[..., [self.tags.index(tag) for tag in self.angles]] = np.nan
        return found

    def contents(self, cleaner: LiveCleaner) -> dict[str, Any]:
        saved = {"angles": self.angles, "cleaner": np.array([cleaner.scaler.mean, cleaner.scaler.scale])}
        saved |= {own.name: getattr(self.answers, own.name) for own in fields(Context) if self.answers}
        return {f"inputs/{name}": value for name, value in saved.items()}

    @classmethod
    def load(cls, archive: Archive, card: Card) -> tuple[Self, Scaler]:
        """With the scaler of the live cleaner."""
        archive, tags = archive.under("inputs/"), tuple(card["tags"])
        angles = {tag: Angle(*own) for tag, own in archive.json("angles", dict).items()}
        inputs = cls(tags, angles, tuple(card.get("context", ())))
        require({*angles, *inputs.context} <= set(tags), "unknown angles or context")
        require(
            all(a.turn in TURNS and abs(a.start) + abs(a.mean) <= a.turn for a in angles.values()),
            "bad angles",
        )
        mean, scale = archive.array("cleaner", (2, len(tags)), MAX_UNIT)
        require(np.all(scale > 0), "bad scales")
        if inputs.context:
            k, m = len(inputs.names(inputs.context)), len(inputs.columns)
            shapes = (2, k), (2, k), (k,), (None, k * TERMS, m), (k * (k - 1) // 2, m), (2, m), (m, m)
            own = Context(
                *(
                    archive.array(f.name, shape, MAX_UNIT**2)
                    for f, shape in zip(fields(Context), shapes, strict=True)
                )
            )
            is_sound = np.isin(own.repeats, range(LATEST + 1)).all() and 0 < len(own.curves) <= LATEST + 1
            require(is_sound and np.all(own.ends[0] < own.ends[1]), "bad context")
            np.linalg.cholesky(own.covariance)
            inputs = replace(inputs, answers=own)
        return inputs, Scaler(mean, scale)

    def _split(self, values: Floats) -> tuple[Floats, Floats]:
        """The columns of the context, and those of the other tags."""
        wide = without_overflow(values).take(self._sources, axis=1)
        for tag, angle in self.angles.items():
            at = self.tags.index(tag)
            wide[:, self._sources == at] = np.column_stack(angle.columns(values[:, at]))
        return wide.compress(self._is_context, axis=1), wide.compress(~self._is_context, axis=1)

    def _reading(self, at: int, columns: Floats) -> Floats:
        angle = self.angles.get(self.tags[at])
        return angle.reading(columns) if angle else columns[..., 0]

    @cached_property
    def _sources(self) -> Indices:
        """The tag of each column, with those of the context."""
        return np.repeat(np.arange(len(self.tags)), [len(self.names([tag])) for tag in self.tags])

    @cached_property
    def _is_context(self) -> Flags:
        return np.array([self.tags[at] in self.context for at in self._sources])

    @cached_property
    def _owners(self) -> Indices:
        """The tag of each of the detector's columns."""
        return self._sources[~self._is_context]

    @cached_property
    def _owned(self) -> dict[int, Indices]:
        return {at: np.flatnonzero(self._owners == at) for at in self._owners.tolist()}


def fit_with_inputs(
    values: Floats,
    tags: Sequence[str],
    options: Options,
    breaks: Flags | None,
    fit_columns: Callable[[Floats, Sequence[str], Options], Layers],
) -> tuple[Layers, Inputs | None]:
    """The layers, whose card and cleaner are in terms of the tags."""
    is_textbook = options.limits == "theory"
    predicted = list(options.outputs) if METHODS[options.method].outputs == "predicted" else []
    angles = {} if is_textbook else find_angles(values, tags, breaks)
    angles = {tag: angle for tag, angle in angles.items() if tag not in predicted}
    if not angles and not options.context:
        return fit_columns(values, tags, options), None

    names = [tag for tag in tags if tag not in predicted]
    given = values[:, [tags.index(tag) for tag in names]]
    require_rows(int(np.sum(~np.isnan(given).all(axis=1))), "rows with values")
    cleaned, plain = without_overflow(given), [tag not in angles for tag in names]
    if not is_textbook:
        cleaned[:, plain] = without_error_codes(given[:, plain])
    screened = screen(given, cleaned.copy(), names)
    for tag in options.outputs:
        if reason := screened.dropped_tags.get(tag):
            raise ModelError(f"The output {tag!r} cannot be scored ({reason}); leave it out.")
    kept = screened.tags
    inputs = Inputs(
        kept,
        {tag: angles[tag] for tag in kept if tag in angles},
        tuple(t for t in kept if t in options.context),
    )
    if not inputs.columns:
        raise ModelError("Every tag but the context is constant or mostly missing; train on another period.")
    context, columns = inputs._split(cleaned[:, [names.index(tag) for tag in kept]])
    if inputs.context:
        answers, columns = fit_context(context, columns, breaks)
        inputs = replace(inputs, answers=answers)

    layers = fit_columns(
        np.hstack([columns, values[:, [tags.index(tag) for tag in predicted]]]),
        inputs.columns + predicted,
        replace(options, outputs=tuple(inputs.names(options.outputs)), context=()),
    )
    for tag, reason in layers.card["dropped_tags"].items():
        raise ModelError(
            f"{tag!r} cannot be judged in these rows ({reason}); exclude it, or name as context only tags "
            "that are read in most rows."
        )
    card = layers.card.copy()
    card["tags"], card["outputs"] = list(kept), list(options.outputs)
    card["context"], card["angles"] = list(inputs.context), list(inputs.angles)
    card["dropped_tags"] = screened.dropped_tags
    card["rest_at_zero"] = [tag for tag in kept if tag in screened.rest_at_zero or tag in angles]
    card["warnings"] = screened.warnings + card["warnings"]
    card["warnings"] += [
        f"The context tag {tag} explains nothing, being {screened.dropped_tags[tag]}."
        for tag in options.context
        if tag not in kept
    ]
    for number, own in enumerate(card.get("modes", [])):
        named = card["modes"][number] = inputs.mode_card(own, layers.detector.inner.modes[number].centre)
        card["summary"] = [line.replace(own["name"], named["name"]) for line in card["summary"]]
    card["summary"] = _summary(inputs) + card["summary"]
    # No reading on an angle's dial is far out.
    turns = np.array([angles[tag].turn if tag in angles else 0.0 for tag in kept])
    scaler = Scaler(
        np.where(turns, 0.0, screened.scaler.mean), np.where(turns, turns / 2, screened.scaler.scale)
    )
    return Layers(card, LiveCleaner(scaler, np.isin(kept, card["rest_at_zero"])), layers.detector), inputs


def _summary(inputs: Inputs) -> list[str]:
    lines = [
        f"{tag} is an angle in {'degrees' if angle.turn == TURNS[0] else 'radians'}: "
        f"{angle.start + angle.turn:.3g} lies next to {angle.start:.3g}."
        for tag, angle in inputs.angles.items()
    ]
    if inputs.context:
        lines.append(f"The other tags are judged given {', '.join(inputs.context)}, which get no blame.")
    return lines
