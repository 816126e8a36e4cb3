"""An episode's diagnosis, from the classifier's verdicts on its exceeding rows."""

from typing import Any

import numpy as np
from msgspec import Struct

from eigenwatch.domain.compiling import compiled
from eigenwatch.domain.table import Flags, Floats
from eigenwatch.monitoring.watch.faults import KnownFaults
from eigenwatch_models.preprocessing.moving_average import fading_sums

Diagnosis = dict[str, Any]

UNKNOWN = "unknown"
REVIEW_ROWS = 5  # a diagnosis is issued with the alarm, and again after every so many rows of evidence
# In rows. Long, so that the recovery after a fault does not rename it; finite, so that a second fault can.
HALF_LIFE = 120
STRANGE_WEIGHT = 0.05  # of a row that resembles no class, in the vote between the classes
# The share of known rows at which a fault is named, and under which the name is withdrawn.
NAMED_FROM, WITHDRAWN_UNDER = 0.5, 0.35
CANDIDATES, LEAST_CONFIDENCE = 3, 0.01


class Opinion(Struct, frozen=True):
    """The evidence so far."""

    memory: Floats | None = None  # the classifier's state
    sums: Floats | None = None  # fading: of rows, of known rows, and of the votes for each class
    rows: int = 0
    known: bool = False


def reconsider(
    faults: KnownFaults,
    before: Opinion,
    values: Floats,
    after_gap: Flags,
    exceeded: Flags,
    in_alarm_from: int,
) -> tuple[Opinion, list[Diagnosis]]:
    """Add n more rows of an episode. Of the diagnoses issued meanwhile, return each new one and the last.

    `in_alarm_from` is the row that raised the alarm: -1 if it was active before, n if it is still to come.
    """
    verdicts = faults.classifier.classify(values, before.memory, after_gap)
    witnesses = np.flatnonzero(exceeded & verdicts.classifiable)
    if not len(witnesses):
        return Opinion(verdicts.state, before.sums, before.rows, before.known), []

    familiar = verdicts.known[witnesses]
    votes = verdicts.probabilities[witnesses] * np.where(familiar, 1.0, STRANGE_WEIGHT)[:, None]
    terms = np.column_stack([np.ones(len(witnesses)), familiar, votes])
    sums = fading_sums(terms, HALF_LIFE, np.zeros(terms.shape[1]) if before.sums is None else before.sums)
    # Rounded, so that the last bits of a sum cannot decide differently where a stream is cut differently.
    known_share = (sums[:, 1] / sums[:, 0]).round(4)
    shares = (sums[:, 2:] / sums[:, 2:].sum(axis=1, keepdims=True)).round(4)
    known = _is_named(known_share, before.known)
    rows = before.rows + 1 + np.arange(len(witnesses))

    due = np.flatnonzero(
        (witnesses == in_alarm_from) | ((witnesses > in_alarm_from) & (rows % REVIEW_ROWS == 0))
    )
    named = np.where(known[due], shares[due].argmax(axis=1), -1)
    news = np.union1d(due[np.diff(named, prepend=-2) != 0], due[-1:])
    diagnoses = [_diagnosis(faults, shares[at], known[at], known_share[at], rows[at]) for at in news]
    return Opinion(verdicts.state, sums[-1], int(rows[-1]), bool(known[-1])), diagnoses


@compiled
def _is_named(known_share: Floats, named: bool) -> Flags:
    known = np.empty(len(known_share), np.bool_)
    for row, share in enumerate(known_share):
        known[row] = named = share >= (WITHDRAWN_UNDER if named else NAMED_FROM)
    return known


def _diagnosis(faults: KnownFaults, shares: Floats, known: bool, known_share: float, rows: int) -> Diagnosis:
    candidates = [
        {"fault": faults.classifier.classes[code], "confidence": float(shares[code])}
        for code in np.argsort(-shares, kind="stable")[:CANDIDATES]
        if shares[code] >= LEAST_CONFIDENCE
    ]
    verdict = candidates[0] if known else {"fault": UNKNOWN, "confidence": round(1 - float(known_share), 4)}
    return verdict | {
        "known": bool(known),
        "candidates": candidates,
        "classifier": faults.version,
        "rows": int(rows),
    }
