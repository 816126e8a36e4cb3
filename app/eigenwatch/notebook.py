"""The service's own training and backtest, with no service and no database.

model = train(normal)
results = backtest(model, later, failures=[("2024-03-03 06:10", "2024-03-03 06:13")])
"""

from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
import pyarrow
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError

from eigenwatch.api.problems import describe
from eigenwatch.api.schemas.backtests import BacktestQuery, backtest_reply
from eigenwatch.api.schemas.models import TrainingQuery
from eigenwatch.domain.errors import InvalidError
from eigenwatch.domain.policy import Policy
from eigenwatch.frames.bodies import Table, body_of
from eigenwatch.frames.options import query_of
from eigenwatch.frames.results import Results, pass_on_warnings
from eigenwatch.monitoring.backtests.trial import Backtest
from eigenwatch.monitoring.monitor import RUN_FIELDS, Monitor
from eigenwatch.monitoring.sources.upload import Upload
from eigenwatch.monitoring.stream.state import StreamState
from eigenwatch.monitoring.tally import Tally
from eigenwatch.monitoring.training.learning import Import, InheritedOptions, Training
from eigenwatch.monitoring.watch.profile import Profile
from eigenwatch.monitoring.watch.watch import Watch
from eigenwatch_models import Model
from eigenwatch_models.arrays import as_values

M = TypeVar("M", bound=BaseModel)


def train(table: Table, **options: Any) -> Model:
    """The model that a new monitor would learn from this table, with the options of `Client.train`."""
    body = body_of(table, options.get("time_column"))
    query = _checked(TrainingQuery, query_of(options, body.zone(lambda: options.get("timezone"))))
    source, exclude = Upload(body.content, None, query), tuple(query.exclude)
    training = Training(source, query.options, exclude, query.row_filter, InheritedOptions(), query.recorded)
    del body, source  # so that training can free the room
    trained = training(_unheard)
    pass_on_warnings(trained.card)
    return Model.from_bytes(trained.file)


def backtest(
    model: Model, table: "Table | NDArray[Any]", *, policy: Mapping[str, Any] | None = None, **options: Any
) -> Results:
    """What `Client.backtest` would give on a monitor with this model and these fields of its policy.

    An array has the columns of `model.tags`.
    """
    if not isinstance(model, Model):
        raise InvalidError("The first argument is a model, from `train` or `Model.load`; the table follows.")
    watch = _watch(model, policy or {})
    if isinstance(table, np.ndarray):
        table = pyarrow.table(list(as_values(table, model.tags).T), names=model.tags)
    body = body_of(table, options.get("time_column"))
    zone = body.zone(lambda: options.get("timezone") or watch.profile.dialect.timezone)
    query = _checked(BacktestQuery, query_of(options, zone))
    monitor = Monitor(0, "", 0, watch, StreamState(), Tally())
    judged = Backtest(monitor, Upload(body.content, None, query), query.trial(watch))(_unheard)
    reply = backtest_reply(judged, with_rows=query.rows, as_arrow=True)
    results = Results.of(bytes(reply.body), zone, body.row_numbers)
    pass_on_warnings(results.reply)
    return results


def _watch(model: Model, policy: Mapping[str, Any]) -> Watch:
    """As if the model had been imported into a new monitor, and the policy then set."""
    model = Model.from_bytes(Import(model.to_bytes())(_unheard).file)
    profile = Profile.model_validate(model.metadata)
    return Watch(1, model, profile, _checked(Policy, {**profile.model_dump(include=RUN_FIELDS), **policy}))


def _checked(kind: type[M], given: Mapping[str, Any]) -> M:
    if misplaced := given.keys() & {"source", "version", "activate"}:
        raise InvalidError(f"`{min(misplaced)}` needs a service; leave it out, or use the client.")
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        raise InvalidError(describe(error.errors())) from None


def _unheard(done: float, stage: str) -> None:
    """Progress, which nobody follows."""
