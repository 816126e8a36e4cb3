"""\"This is normal now\": the present state becomes a mode, beside those that were normal before."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .. import constants
from ..arrays import Flags, Floats
from ..detectors.baseline import BaselineDetector, BaselineState
from ..detectors.card import Card, ModeCard
from ..detectors.modes import ModesDetector
from ..detectors.plan import Mode
from ..detectors.unimodal import UnimodalDetector
from ..errors import ModelError
from ..kernel.drifting import HOLDS
from ..options import Options
from ..preprocessing.scaling import enough_present
from .describing import NAMING_TAGS, name_by
from .layers import fit_layers, room_for_modes

ENOUGH_ROWS = 2000  # half of which will do for a refit, however many training had

Refit = Callable[[Floats], UnimodalDetector | None]  # from the present centre


def accept_level(
    detector: BaselineDetector, card: Card, state: BaselineState, refit: Refit
) -> tuple[BaselineDetector, Card]:
    """The level that the unit has settled at, or is on its way to."""
    levels = detector.levels(state)
    base, mode = levels[0], detector.inner.modes[levels[-1].mode]
    offset, slack = _present_level(detector, state)
    centre = mode.centre + offset - base.end
    fitted = refit(centre + base.end) or mode.detector
    slack = slack * (mode.slack if fitted is mode.detector else 1.0)
    accepted = Mode("accepted", fitted, centre - fitted.scaler.mean, slack)
    return _with_mode(replace(detector, origin=base.end), card, accepted, mode, is_present=True)


def accept_drift(
    detector: BaselineDetector, card: Card, state: BaselineState
) -> tuple[BaselineDetector, Card]:
    """The baseline where it is. The unit may also go back to where it was, slowly or in one step."""
    base = detector.levels(state)[0]
    drifting = state.drift[HOLDS] > 0 if detector.half_life else np.zeros(len(base.end), np.bool_)
    mode, way = detector.inner.modes[base.mode], detector.trained.moved(base.end, drifting)
    widened = detector.trained.reaching(way)
    detector = replace(detector, origin=base.end, last_mode=base.mode, trained=widened)
    before = Mode("accepted", mode.detector, mode.shift - way, mode.slack)
    return _with_mode(detector, card, before, mode, is_present=False)


def refit(
    detector: BaselineDetector, card: Card, rows: Floats, breaks: Flags | None, period: float, near: Floats
) -> UnimodalDetector | None:
    """A detector of the recent rows' mode that lies nearest, where seasons may have changed the spread."""
    first = detector.inner.modes[0].detector
    if not detector.half_life or np.sum(enough_present(rows)) < min(card["rows"], ENOUGH_ROWS) / 2:
        return None
    is_auto = card["method"] == "auto"
    options = Options(
        card["method"],
        None if is_auto and card["components"] == len(card["tags"]) else card["components"],
        card["alpha"],
        lags=card["lags"],
        smoothing=card["smoothing"] or 0,
        outputs=tuple(card["outputs"]),
        expansion=card["expansion"],
    )
    try:
        fitted = fit_layers(
            rows, card["tags"], options, breaks, period, half_life=detector.half_life
        ).detector
    except ModelError:
        return None
    modes = [m for m in fitted.inner.modes if not m.longest and m.detector.card["tags"] == card["tags"]]
    nearest = min(
        modes,
        key=lambda m: float(np.abs((m.centre + fitted.origin - near) / first.scaler.scale).sum()),
        default=None,
    )
    return nearest.detector if nearest else None


def _present_level(detector: BaselineDetector, state: BaselineState) -> tuple[Floats, Floats]:
    """Its offset, and the slack that its rows need as a rule: at their worst, it could blind the model."""
    top = detector.levels(state)[-1]
    is_astray = len(state.levels) > 1 or detector.inner.score(state.recent - top.end).exceeded.any()
    if not is_astray or not len(state.recent):
        raise ModelError("The latest rows are within their limits, so there is nothing to accept.")
    offset, slack, ratios = detector.settled(state.recent, top)
    return offset, np.maximum(slack, constants.SLACK * np.median(ratios, axis=0))


def _with_mode(
    detector: BaselineDetector, card: Card, new: Mode, old: Mode, *, is_present: bool
) -> tuple[BaselineDetector, Card]:
    """When there is no room for it, the mode that was accepted first gives way."""
    modes = list(detector.inner.modes)
    first: ModeCard = {
        "mode": 0,
        "role": "running",
        "name": "normal operation",
        "tags": {},
        "rows": card["rows"],
    }
    cards, last = list(card.get("modes", [first])), detector.last_mode
    accepted = [at for at, mode in enumerate(modes) if mode.role == "accepted"]
    if len(modes) >= room_for_modes(new.detector) and accepted:
        del modes[accepted[0]], cards[accepted[0]]
        last -= last >= accepted[0]
    away = np.abs(new.centre - old.centre) / old.detector.scaler.scale
    readings = new.centre + detector.origin
    named = [j for j in np.argsort(-away)[:NAMING_TAGS].tolist() if away[j] >= away.max() / NAMING_TAGS]
    tags = {card["tags"][j]: float(readings[j]) for j in named}
    name = f"{'accepted' if is_present else 'before an accepted drift'}: {name_by(tags)}"
    cards.append(
        {"mode": 0, "role": "accepted", "name": name, "tags": tags, "rows": new.detector.card["rows"]}
    )
    detector = replace(
        detector, inner=ModesDetector((*modes, new)), last_mode=len(modes) if is_present else last
    )
    return detector, card | {"modes": [own | {"mode": number} for number, own in enumerate(cards)]}
