"""The service's own training and path for samples, without HTTP or a database."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from eigenwatch.domain.policy import Policy
from eigenwatch.domain.rows import Rows
from eigenwatch.monitoring.sources.upload import Upload
from eigenwatch.monitoring.stream.advance import NOTHING, Outcome, advance
from eigenwatch.monitoring.stream.state import StreamState
from eigenwatch.monitoring.training.learning import InheritedOptions, Training
from eigenwatch.monitoring.training.preparation import RowFilter
from eigenwatch.monitoring.watch.profile import Profile
from eigenwatch.monitoring.watch.watch import Watch
from eigenwatch_models import Model, Options


def train(file: Path, options: Options) -> Watch:
    """What a new monitor has once this CSV file is posted to it."""
    training = Training(Upload(file.read_bytes(), "text/csv"), options, (), RowFilter(), InheritedOptions())
    model = Model.from_bytes(training(lambda *_: None).file)
    return Watch(1, model, Profile.model_validate(model.metadata), Policy())


def replay(watch: Watch, pieces: Iterable[Rows]) -> Iterator[Outcome]:
    """Each piece as a batch, from a fresh state; then the partial rows that still wait, if any do."""
    state = StreamState()
    for piece in pieces:
        yield (outcome := advance(watch, state, piece))
        state = outcome.state
    if state.pending:
        yield advance(watch, state, NOTHING, final=True)
