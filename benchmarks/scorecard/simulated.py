"""Plants and faults that are made up, so that the truth is known."""

from functools import partial
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

from eigenwatch.demo.plant import FAULTS, TAGS, Reactor
from eigenwatch.domain import clock
from eigenwatch.domain.rows import Rows, stack
from eigenwatch.domain.scored import EXCEEDED
from eigenwatch.domain.table import Floats
from eigenwatch.monitoring.evaluation.figures import evaluate
from eigenwatch.monitoring.evaluation.replay import replay
from eigenwatch.monitoring.watch.watch import Watch

from .cases import read_file
from .diagnosis import BIAS, ONSET, default_watch
from .months import GRACE
from .runner import Runner
from .section import Section, Tables, percent
from .service import train

START = 1_700_000_040 * clock.SECOND
DAY = 86_400

VISITS = (2, 8, 9, 12)
MODE_TAGS = tuple(f"tag_{number}" for number in range(12))
MODE_ROWS = 3600  # of training; a third are in the second mode
MODES_APART = 12  # standard deviations, in every other tag
VISIT_ROWS = 400  # when scored

SEEDS = (0, 1, 2)  # of the reactor's training
REACTOR_ROWS = 7200
QUIET_DAYS = 14
HEALTHY_ROWS, FAULT_ROWS = 300, 180

BIAS_ROWS = 60


class ModeShares(NamedTuple):
    """Of the rows that exceed."""

    known: float  # in the mode where that is more
    midway: float


class Biases(NamedTuple):
    tags: int
    silent: list[str]
    misnamed: list[str]

    @property
    def named(self) -> int:
        return self.tags - len(self.silent) - len(self.misnamed)


def measure(data: Path, runner: Runner) -> Section:
    parts = {
        "reactor quiet": _quiet,
        "reactor faults": _faults,
        "modes": _modes,
        "bias": partial(_bias, data),
    }
    return Section({title: rows for tables in runner.run(parts).values() for title, rows in tables.items()})


def two_modes(visits: int) -> Rows:
    """Training rows that begin and end in the first mode."""
    first, second = MODE_ROWS * 2 // 3 // (visits + 1), MODE_ROWS // 3 // visits
    return _unit(np.repeat([0, 1] * visits + [0], [first, second] * visits + [first]), seed=visits)


def mode_shares(watch: Watch) -> ModeShares:
    """On new rows: each mode twice, and then a state midway."""
    places = np.repeat([0, 1, 0, 1, 0.5], VISIT_ROWS)
    outcome = replay(watch, _unit(places, seed=100)).outcome
    first, second, midway = (float(outcome.answer.has(EXCEEDED)[places == at].mean()) for at in (0, 1, 0.5))
    return ModeShares(max(first, second), midway)


def reactor_history(seed: int) -> Rows:
    return _stamped(Reactor(seed).run(REACTOR_ROWS), tuple(TAGS), clock.SECOND)


def quiet_days(count: int) -> list[Rows]:
    reactor = Reactor(100)
    return [_stamped(reactor.run(DAY), tuple(TAGS), clock.SECOND, day * DAY) for day in range(count)]


def false_alarms_a_week(watch: Watch, days: list[Rows]) -> float:
    return evaluate(replay(watch, stack(days))).alarms_per_week or 0.0


def seconds_to_alarm(watch: Watch, fault: str) -> float:
    """Infinite if it raises none."""
    reactor = Reactor(200)
    values = np.vstack([reactor.run(HEALTHY_ROWS), reactor.run(FAULT_ROWS, fault)])
    rows = _stamped(values, tuple(TAGS), clock.SECOND)
    waits = [
        (a.raised_at - rows.times[HEALTHY_ROWS - 1]) / clock.SECOND
        for a in replay(watch, rows).process_alarms
    ]
    return float(min((wait for wait in waits if wait > 0), default=np.inf))


def short_biases(data: Path, watch: Watch) -> Biases:
    """Each tag of tep in turn reads low for a while. It counts if a new alarm has that tag on top."""
    normal = read_file(data / "tep/d00_te.csv").take(slice(ONSET + BIAS_ROWS + GRACE))
    spread = read_file(data / "tep/d00.csv").values.std(axis=0)
    found = Biases(len(normal.tags), [], [])
    for column, tag in enumerate(normal.tags):
        values = normal.values.copy()
        values[ONSET : ONSET + BIAS_ROWS, column] -= BIAS * spread[column]
        alarms = replay(watch, Rows(normal.times, normal.tags, values)).process_alarms
        first = next((alarm for alarm in alarms if alarm.raised_at >= normal.times[ONSET]), None)
        if first is None or first.top_tag != tag:
            (found.misnamed if first else found.silent).append(tag)
    return found


def _unit(places: Floats, seed: int) -> Rows:
    """Three slow causes and noise, at a place between the first mode, 0, and the second, 1."""
    mixing = np.random.default_rng(0).standard_normal((3, len(MODE_TAGS)))
    mixing /= np.linalg.norm(mixing, axis=0)
    random = np.random.default_rng(seed)
    causes = lfilter([0.6], [1, -0.8], random.standard_normal((len(places), 3)), axis=0)
    spread = 0.96 * causes @ mixing + 0.28 * random.standard_normal((len(places), len(MODE_TAGS)))
    way = [MODES_APART * sign for sign, _ in zip(cycle((1, 0, -1, 0)), MODE_TAGS)]
    return _stamped(100 + spread + np.outer(places, way), MODE_TAGS, 60 * clock.SECOND)


def _stamped(values: Floats, tags: tuple[str, ...], step: int, first: int = 0) -> Rows:
    return Rows(START + step * (first + np.arange(len(values))), tags, values)


def _modes() -> Tables:
    rows = [[str(visits), *map(percent, mode_shares(train(two_modes(visits))))] for visits in VISITS]
    return {"Two modes": [("visits to the second", "a known mode exceeds %", "midway exceeds %"), *rows]}


def _quiet() -> Tables:
    days = quiet_days(QUIET_DAYS)
    rates = [f"{false_alarms_a_week(train(reactor_history(seed)), days):.1f}" for seed in SEEDS]
    return {"The reactor, healthy": [("training seed", *map(str, SEEDS)), ["false alarms a week", *rates]]}


def _faults() -> Tables:
    watches = [train(reactor_history(seed)) for seed in SEEDS]
    rows = [
        [fault, *(f"{seconds_to_alarm(watch, fault):.0f}".replace("inf", "none") for watch in watches)]
        for fault in FAULTS
    ]
    return {"The reactor's faults": [("seconds to alarm, by training seed", *map(str, SEEDS)), *rows]}


def _bias(data: Path) -> Tables:
    found = short_biases(data, default_watch(data))
    return {
        "A short bias": [
            ("tep", f"−{BIAS}σ for {BIAS_ROWS} rows"),
            ["tags that alarm and are named", f"{found.named} of {found.tags}"],
            ["no alarm", ", ".join(found.silent) or "none"],
            ["another tag is named", ", ".join(found.misnamed) or "none"],
        ]
    }
