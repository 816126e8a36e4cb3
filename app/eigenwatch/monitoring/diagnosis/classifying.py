"""Classifies a table from a fresh state, storing nothing."""

from typing import Any

import numpy as np

from eigenwatch.domain.columns import listed, select_columns
from eigenwatch.domain.errors import InvalidError, NotFoundError
from eigenwatch.monitoring.diagnosis.examples import in_time_order
from eigenwatch.monitoring.monitor import load_faults
from eigenwatch.monitoring.sources.upload import Upload
from eigenwatch.monitoring.store import Store
from eigenwatch.monitoring.watch.faults import KnownFaults


def classify(
    store: Store, name: str, version: int | None, upload: Upload, *, project: bool
) -> dict[str, Any]:
    """An entry per row, in the order given; None or NaN where too few tags are present."""
    faults = _chosen(store, name, version)
    classifier = faults.classifier
    parsed = upload.read(faults.origin.dialect, known_tags=classifier.tags)
    table, warnings = parsed.table, list(parsed.warnings)
    absent = [tag for tag in classifier.tags if tag not in table.tags]
    if len(absent) == len(classifier.tags):
        raise InvalidError(
            f"The table has none of the classifier's tags. It has {listed(table.tags)}; the classifier "
            f"needs {listed(classifier.tags)}. Check the header row, its `encoding` and the monitor's name."
        )
    if absent:
        warnings.append(f"Tags of the classifier that this table does not have: {listed(absent)}.")

    values = select_columns(table.values, table.tags, classifier.tags)
    order, after_gap = np.arange(len(table)), None
    if table.times is not None:
        order, after_gap = in_time_order(table.times, faults.origin.step)
    verdicts, back = classifier.classify(values[order], None, after_gap), np.argsort(order)
    classifiable = verdicts.classifiable[back]
    labels = np.array(classifier.classes, dtype=object)[verdicts.likeliest[back]]
    return {
        "monitor": name,
        "version": faults.version,
        "timestamps": table.times,
        "labels": np.where(classifiable, labels, np.array(None)).tolist(),
        "confidence": np.where(classifiable, verdicts.confidence[back], np.nan),
        "known": verdicts.known[back],
        "projections": classifier.project(values) if project else None,
        "warnings": warnings,
    }


def _chosen(store: Store, name: str, version: int | None) -> KnownFaults:
    with store.read() as db:
        monitor = store.monitor(db, name)
        faults = monitor.watch.faults
        if version is not None and not (faults and faults.version == version):
            faults = load_faults(db, monitor.id, name, version)
    if faults is None:
        raise NotFoundError(
            f"Monitor '{name}' has no active classifier. Post labelled faults to "
            f"/v1/monitors/{name}/classifiers?label=COLUMN, or name a `version`."
        )
    return faults
