"""The service's own training and path for samples, without HTTP or a database."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pyarrow
import pyarrow.parquet

from eigenwatch.domain import lifecycle
from eigenwatch.domain.alarm import Alarm
from eigenwatch.domain.lifecycle import Finding
from eigenwatch.domain.policy import Policy
from eigenwatch.domain.rows import Rows
from eigenwatch.monitoring.monitor import Monitor
from eigenwatch.monitoring.sources.upload import Upload
from eigenwatch.monitoring.stream.advance import NOTHING, Outcome, advance
from eigenwatch.monitoring.stream.state import StreamState
from eigenwatch.monitoring.tally import Tally
from eigenwatch.monitoring.training.learning import InheritedOptions, Training
from eigenwatch.monitoring.training.preparation import RowFilter
from eigenwatch.monitoring.watch.profile import Profile
from eigenwatch.monitoring.watch.watch import Watch
from eigenwatch_models import Model, Options


def train(history: Path | Rows, options: Options | None = None) -> Watch:
    """What a new monitor has once this file, or a file of these rows, is posted to it."""
    return watch_of(model_file(history, options))


def model_file(history: Path | Rows, options: Options | None = None) -> bytes:
    upload = Upload(history.read_bytes() if isinstance(history, Path) else _parquet(history), None)
    return Training(upload, options or Options(), (), RowFilter(), InheritedOptions())(lambda *_: None).file


def watch_of(file: bytes) -> Watch:
    model = Model.from_bytes(file)
    return Watch(1, model, Profile.model_validate(model.metadata), Policy())


def replay(watch: Watch, pieces: Iterable[Rows]) -> Iterator[Outcome]:
    """Each piece as a batch, from a fresh state; then the partial rows that still wait, if any do."""
    state = StreamState()
    for piece in pieces:
        yield (outcome := advance(watch, state, piece))
        state = outcome.state
    if state.pending:
        yield advance(watch, state, NOTHING, final=True)


def alarms_after(watch: Watch, findings: Iterable[Finding], active: Sequence[Alarm] = ()) -> list[Alarm]:
    """The alarms that were active and those that the findings raise, as they now stand; oldest first."""
    monitor = Monitor(0, "scorecard", 0, watch, StreamState(), Tally())
    changed = [change.alarm for change in lifecycle.follow(findings, monitor.new_alarm, active)]
    return list({(alarm.key, alarm.raised_at): alarm for alarm in [*active, *changed]}.values())


def process_alarms(watch: Watch, pieces: Iterable[Rows]) -> list[Alarm]:
    findings = (finding for outcome in replay(watch, pieces) for finding in outcome.findings)
    return [alarm for alarm in alarms_after(watch, findings) if alarm.kind == "process"]


def _parquet(rows: Rows) -> bytes:
    columns = {tag: pyarrow.array(rows.values[:, j], from_pandas=True) for j, tag in enumerate(rows.tags)}
    times = pyarrow.array(rows.times, pyarrow.timestamp("us", "UTC"))
    file = pyarrow.BufferOutputStream()
    pyarrow.parquet.write_table(pyarrow.table({"timestamp": times, **columns}), file)
    return file.getvalue().to_pybytes()
