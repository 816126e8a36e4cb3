"""What the race trains on, and what it then streams round and round."""

from typing import NamedTuple

import numpy as np

from benchmarks.speed.plant import readings
from eigenwatch.tables import read_table

CASES = {
    "plain": "Tennessee Eastman's normal run, and then 40 rows of a fault: an alarm for each 1,000 rows",
    "calm": "the normal run alone, which raises no alarm",
    "missing": "the plain case with 5% of Eigenwatch's cells left empty",
    "wide": "the plain case beside simulated tags, 500 in all",
    "modes": "the revised Tennessee Eastman in three of the six modes that it was trained on",
    "fault": "a fault under which every row exceeds",
}


class Record(NamedTuple):
    normal: np.ndarray
    live: np.ndarray
    missing: float = 0.0  # the share of the live cells to leave out
    alarms: bool = True  # whether it must raise some


def read_record(case, data):
    def values(file):
        return read_table((data / file).read_bytes(), None).table.values

    if case == "modes":
        runs = [values(f"tep_modes/mode{mode}_normal.parquet")[:1200] for mode in (2, 4, 5)]
        return Record(values("tep_modes/train.parquet"), np.vstack(runs))
    normal = values("tep/d00.csv")
    if case == "calm":
        return Record(normal, values("tep/d00_te.csv"), alarms=False)
    if case == "fault":
        return Record(normal, values("tep/d01_te.csv")[360:])  # once the plant has settled under it
    live = np.vstack([values("tep/d00_te.csv"), values("tep/d04_te.csv")[160:200]])
    if case == "wide":  # 500 tags need more than the 500 rows of the training run
        normal, more = np.tile(normal, (10, 1)), 500 - normal.shape[1]
        return Record(
            np.hstack([normal, readings(len(normal), more)]), np.hstack([live, readings(len(live), more, 1)])
        )
    return Record(normal, live, 0.05 if case == "missing" else 0.0)
