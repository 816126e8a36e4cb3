"""The simulated reactor as data frames, a row a minute."""

import numpy as np
import pandas as pd

from eigenwatch.demo.plant import TAGS, Reactor

FAULT = ("2024-03-05 02:00", "2024-03-05 03:00")
RAISED = "2024-03-05 02:04"  # the fifth row of the fault


def frame(values, start, tz=None):
    return pd.DataFrame(values, pd.date_range(start, periods=len(values), freq="min", tz=tz), list(TAGS))


def normal(tz=None):
    return frame(Reactor(seed=1).run(1000), "2024-03-01", tz)


def eventful(tz=None):
    """On 5 March the pressure reads high from 02:00 to 02:59, and FI-101 is missing from 04:00 on."""
    reactor = Reactor(seed=2)
    values = np.vstack([reactor.run(120), reactor.run(60, "sensor_bias"), reactor.run(120)])
    values[240:, 0] = np.nan
    return frame(values, "2024-03-05", tz)
