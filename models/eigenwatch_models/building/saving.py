"""The layers in a model file. Format 1 is one unimodal detector; format 2 has several under prefixes."""

from typing import Any, get_args

import numpy as np

from ..detectors.baseline import BaselineDetector
from ..detectors.card import Card, read_card
from ..detectors.drift import TrainedRange
from ..detectors.modes import ModesDetector
from ..detectors.plan import Mode, Role
from ..detectors.unimodal import UnimodalDetector
from ..persistence import MAX_UNIT, Archive, require
from ..preprocessing.live_cleaning import LiveCleaner
from ..preprocessing.scaling import Scaler
from .inputs import Inputs
from .layers import MOST_MODES, Layers, plain


def contents(layers: Layers, inputs: Inputs | None) -> dict[str, Any]:
    card, cleaner, baseline = layers
    modes, trained = baseline.inner.modes, baseline.trained
    detectors = list(dict.fromkeys(mode.detector for mode in modes))  # an accepted mode may share one
    scaler = modes[0].detector.scaler if inputs else cleaner.scaler  # the inputs save their own cleaner
    saved: dict[str, Any] = {
        "card": card,
        "baseline": [baseline.half_life, baseline.last_mode, baseline.stacks],
        "modes": [[mode.role, detectors.index(mode.detector), mode.longest] for mode in modes],
        "shifts": np.array([mode.shift for mode in modes]),
        "slacks": np.array([mode.slack for mode in modes]),
        "centres": np.array([scaler.mean, baseline.origin, trained.centre]),
        "scales": np.array([scaler.scale, trained.scale]),
        "covariance": trained.covariance,
    }
    for number, detector in enumerate(detectors):
        saved |= detector.contents(f"detector{number}/")
    return saved | inputs.contents(cleaner) if inputs else saved


def load(archive: Archive) -> tuple[Card, LiveCleaner, BaselineDetector, Inputs | None]:
    if archive.json("format", int) == 1:
        return *plain(UnimodalDetector.load(archive)), None
    card, listed = read_card(archive), archive.json("modes", list)
    inputs, scaler = Inputs.load(archive, card) if "angles" in card else (None, None)
    columns = inputs.columns if inputs else card["tags"]
    outputs = inputs.names(card["outputs"]) if inputs else card["outputs"]
    tags, statistics = len(columns), len(card["limits"])
    require(0 < len(listed) <= MOST_MODES + 1 and len(card.get("modes", [0])) == len(listed), "bad modes")
    detectors = {n: UnimodalDetector.load(archive.under(f"detector{n}/")) for n in {own[1] for own in listed}}
    for own in detectors.values():
        alike = own.card["tags"] == columns and list(own.card["limits"]) == list(card["limits"])
        require(alike and own.card["outputs"] == outputs, "the modes do not match the card")
    shifts = archive.array("shifts", (len(listed), tags), MAX_UNIT)
    slacks = archive.array("slacks", (len(listed), statistics), MAX_UNIT)
    modes = tuple(
        Mode(role, detectors[number], shift, slack, longest)
        for (role, number, longest), shift, slack in zip(listed, shifts, slacks, strict=True)
    )
    require(
        all(m.role in get_args(Role) and type(m.longest) is int and m.longest >= 0 for m in modes),
        "bad modes",
    )
    is_alike = all(modes[0].detector.card.get(key) == card.get(key) for key in ("method", "limits", "lags"))
    require(is_alike and not modes[0].longest, "bad first mode")

    mean, origin, centre = archive.array("centres", (3, tags), MAX_UNIT)
    scales, covariance = (
        archive.array("scales", (2, tags), MAX_UNIT),
        archive.array("covariance", (tags, tags)),
    )
    require(np.all(scales > 0) and np.all(slacks >= 1), "bad scales")
    np.linalg.cholesky(covariance)
    half_life, last, stacks = archive.json("baseline", list)
    require((half_life is None or half_life >= 1) and last in range(len(modes)), "bad baseline")
    trained = TrainedRange(centre, scales[1], covariance)
    detector = BaselineDetector(ModesDetector(modes), half_life, origin, int(last), trained, bool(stacks))
    resting = card.get("rest_at_zero")
    cleaner = LiveCleaner(
        scaler or Scaler(mean, scales[0]), None if resting is None else np.isin(card["tags"], resting)
    )
    return card, cleaner, detector, inputs
