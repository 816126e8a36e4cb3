"""Files from the simulated reactor, as a historian would export them."""

import csv
from datetime import datetime, timedelta
from pathlib import Path

from eigenwatch.demo.plant import FAULTS, TAGS, Reactor

_START = datetime.fromisoformat("2024-03-01T06:00:00Z")

# file: (days after the start, the stretches of operation as (rows, fault), whether a column names the fault)
_FILES: dict[str, tuple[int, list[tuple[int, str | None]], bool]] = {
    "normal.csv": (0, [(7200, None)], False),
    "faults.csv": (1, [(180, fault) for fault in FAULTS], True),
    "today.csv": (2, [(600, None), (180, "fouling")], False),
}


def write_examples(folder: Path) -> list[Path]:
    """Never overwrites a file."""
    folder.mkdir(parents=True, exist_ok=True)
    for seed, (name, (days, stretches, labelled)) in enumerate(_FILES.items()):
        reactor = Reactor(seed)
        rows: list[list[object]] = []
        for count, fault in stretches:
            reactor = Reactor(seed + len(rows)) if labelled else reactor  # each recording starts from normal
            rows += [[*values, *[fault] * labelled] for values in reactor.run(count, fault).round(4).tolist()]
        with (folder / name).open("x", newline="", encoding="utf-8") as file:
            writer = csv.writer(file)
            writer.writerows(
                [["timestamp", *TAGS, *["fault"] * labelled], ["", *TAGS.values(), *[""] * labelled]]
            )
            for second, row in enumerate(rows):
                writer.writerow([f"{_START + timedelta(days, second):%Y-%m-%dT%H:%M:%SZ}", *row])
    return [folder / name for name in _FILES]
