"""Every method on every set, beside another library and the literature."""

from functools import partial
from pathlib import Path

from .cases import Case, read_sets
from .chart import draw
from .detectors import Learner, own_methods, process_improve_pca
from .published import Published, published
from .section import Section, table
from .tally import Tally

HEADER = ("method", "false alarms %", "detection %", "F1", "faults caught", "delay", "false episodes")
RIVAL = "process-improve PCA"


def measure(data: Path) -> Section:
    learners = own_methods() | {RIVAL: process_improve_pca}
    tallies = {
        name: {method: tally(learn, cases) for method, learn in learners.items()}
        for name, cases in read_sets(data).items()
    }
    literature = published(data)
    tables = []
    for name, measured in tallies.items():
        rows = [_row(*entry) for entry in (measured | literature.get(name, {})).items()]
        tables.append(f"### {name}\n\n{table(HEADER, rows)}")
    return Section("\n\n".join(tables), partial(draw, tallies, literature, RIVAL))


def tally(learn: Learner, cases: list[Case]) -> Tally:
    counts = Tally()
    for case in cases:
        judge = learn(case.training)
        for run in case.runs:
            counts.add(run, judge(run.pieces))
    return counts


def _row(method: str, result: Tally | Published) -> list[str]:
    rates = [_shown(result.false_alarms, ".1%"), _shown(result.detection, ".1%"), _shown(result.f1, ".2f")]
    if isinstance(result, Published):
        return [method, *rates, "", "", ""]
    caught = f"{len(result.delays)} of {result.faults}"
    return [method, *rates, caught, _shown(result.delay, "g"), str(result.false_episodes)]


def _shown(figure: float | None, style: str) -> str:
    return "" if figure is None else format(figure, style).removesuffix("%")
