"""The service's own training, without HTTP or a database."""

from pathlib import Path

import pyarrow
import pyarrow.parquet

from eigenwatch.domain.policy import Policy
from eigenwatch.domain.rows import Rows
from eigenwatch.monitoring.sources.upload import Upload
from eigenwatch.monitoring.training.learning import InheritedOptions, Training
from eigenwatch.monitoring.training.preparation import RowFilter
from eigenwatch.monitoring.watch.profile import Profile
from eigenwatch.monitoring.watch.watch import Watch
from eigenwatch_models import Model, Options


def train(history: Path | Rows, options: Options | None = None) -> Watch:
    """What a new monitor has once this file, or a file of these rows, is posted to it."""
    return watch_of(model_file(history, options))


def model_file(history: Path | Rows, options: Options | None = None, *, forecasts: bool = False) -> bytes:
    upload = Upload(history.read_bytes() if isinstance(history, Path) else _parquet(history), None)
    training = Training(
        upload, options or Options(), (), RowFilter(), InheritedOptions(), forecasts=forecasts
    )
    return training(lambda *_: None).file


def watch_of(file: bytes) -> Watch:
    model = Model.from_bytes(file)
    return Watch(1, model, Profile.model_validate(model.metadata), Policy())


def _parquet(rows: Rows) -> bytes:
    columns = {tag: pyarrow.array(rows.values[:, j], from_pandas=True) for j, tag in enumerate(rows.tags)}
    times = pyarrow.array(rows.times, pyarrow.timestamp("us", "UTC"))
    file = pyarrow.BufferOutputStream()
    pyarrow.parquet.write_table(pyarrow.table({"timestamp": times, **columns}), file)
    return file.getvalue().to_pybytes()
