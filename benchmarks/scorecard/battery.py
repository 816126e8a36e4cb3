"""The quick battery that the ablation runs: the scorecard's own measures of `auto`, some on fewer rows."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from eigenwatch.demo.plant import FAULTS
from eigenwatch.domain.rows import Rows
from eigenwatch.monitoring.watch.watch import Watch

from . import months, simulated
from .cases import Case, read_set
from .detection import tally
from .detectors import verdicts
from .service import model_file, watch_of
from .varying import Memo

SETS = {"tep": 1, "skab": 3, "batadal": 1, "petrobras": 1, "tep_modes": 1}  # every so many of their cases
VISITS = (2, 9)
QUIET_DAYS = 2


class Figure(NamedTuple):
    value: float
    notably_worse: float  # the least change that counts, with its sign


Figures = dict[str, Figure]


class Trial(NamedTuple):
    histories: list[Path | Rows]
    judge: Callable[[list[Watch]], Figures]  # given a watch trained on each


def run(data: Path) -> Figures:
    """Under the constants as they now are. A model that comes out as before is seldom judged again."""
    figures: Figures = {}
    memo = _memo(data)
    for name, (histories, judge) in _trials(data).items():
        files = [memo.recall((name, at), partial(model_file, each)) for at, each in enumerate(histories)]
        found = memo.recall((name, sha256(b"".join(files)).digest()), partial(_judged, judge, files))
        figures |= {f"{name} {what}": figure for what, figure in found.items()}
    return figures


def _judged(judge: Callable[[list[Watch]], Figures], files: list[bytes]) -> Figures:
    return judge([watch_of(file) for file in files])


@cache
def _memo(data: Path) -> Memo:
    return Memo()


@cache
def _trials(data: Path) -> dict[str, Trial]:
    return dict(_list_trials(data))


def _list_trials(data: Path) -> Iterator[tuple[str, Trial]]:
    for name in months.record_names(data):
        record = months.read_record(data, name)
        yield name, Trial([record.training], partial(_months, record))
    for name, every in SETS.items():
        cases = read_set(data, name)[::every]
        yield name, Trial([case.training for case in cases], partial(_detection, cases))
    yield "two modes", Trial([simulated.two_modes(visits) for visits in VISITS], _modes)
    yield (
        "reactor",
        Trial([simulated.reactor_history(0)], partial(_reactor, simulated.quiet_days(QUIET_DAYS))),
    )
    yield "bias", Trial([data / "tep/d00.csv"], partial(_bias, data))


def _months(record: months.Record, watches: list[Watch]) -> Figures:
    figures, drifts = months.serve(*watches, record, is_attended=True)
    return {
        "caught %": Figure(100 * figures.caught / len(figures.failures), -5),
        "false alarms a week": Figure(figures.alarms_per_week, 0.2),
        "in alarm %": Figure(100 * figures.share_in_alarm, 1),
        "drift alarms": Figure(drifts, 5),
    }


def _detection(cases: list[Case], watches: list[Watch]) -> Figures:
    trained = iter(watches)
    counts = tally(lambda _: partial(verdicts, next(trained)), cases)
    return {
        "detection %": Figure(100 * counts.detection, -2),
        "false alarms %": Figure(100 * counts.false_alarms, 1),
    }


def _modes(watches: list[Watch]) -> Figures:
    known, midway = zip(*map(simulated.mode_shares, watches), strict=True)
    return {"known %": Figure(100 * max(known), 2), "midway %": Figure(100 * min(midway), -5)}


def _reactor(days: list[Rows], watches: list[Watch]) -> Figures:
    return {
        "false alarms a week": Figure(simulated.false_alarms_a_week(*watches, days), 7 / QUIET_DAYS),
        "seconds to alarm": Figure(max(simulated.seconds_to_alarm(*watches, fault) for fault in FAULTS), 5),
    }


def _bias(data: Path, watches: list[Watch]) -> Figures:
    return {"tags named": Figure(simulated.short_biases(data, *watches).named, -2)}
