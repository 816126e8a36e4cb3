"""Figures from the literature."""

import csv
from pathlib import Path
from statistics import mean
from typing import NamedTuple

UNDETECTABLE = ("3", "9", "15")  # the Tennessee Eastman faults that leave next to no trace


class Published(NamedTuple):
    false_alarms: float
    detection: float | None = None
    f1: float | None = None


def published(data: Path) -> dict[str, dict[str, Published]]:
    """Per set, then per method."""
    with (data / "tep/yin2012.csv").open(newline="") as file:
        rows = {row.pop("fault"): row for row in csv.DictReader(file)}
    false_alarms = rows.pop("false_alarms")
    faults = [row for fault, row in rows.items() if fault not in UNDETECTABLE]
    return {
        "tep": {
            f"{method} (Yin 2012)": Published(
                float(rate) / 100, mean(float(row[method]) for row in faults) / 100
            )
            for method, rate in false_alarms.items()
        },
        "skab": {
            "Conv-AE (leaderboard)": Published(0.136, f1=0.78),
            "MSET (leaderboard)": Published(0.397, f1=0.78),
            "T² and Q (leaderboard)": Published(0.266, f1=0.76),
        },
    }
