"""What to expect of a new model in service: its false alarms, and the smallest biases that it finds."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from eigenwatch.domain.columns import select_columns
from eigenwatch.domain.rows import Rows
from eigenwatch.monitoring.training.forecasting.biases import rows_to_alarm, smallest_biases
from eigenwatch.monitoring.training.forecasting.forward import false_alarms, unexplained
from eigenwatch.monitoring.training.preparation import TrainingRows
from eigenwatch.monitoring.watch.forecast import Forecast
from eigenwatch.monitoring.watch.watch import Watch
from eigenwatch_models import Model, ModelError


def forecast(watch: Watch, prepared: TrainingRows, learn: Callable[[slice], Model]) -> Forecast:
    """`learn` trains on some of the prepared rows, as the watch's model was trained on all."""
    model, policy, rows = watch.model, watch.policy, prepared.rows
    half, found = len(rows) // 2, None
    with suppress(ModelError):  # half of the rows may be too few
        # These rows are on their grid already.
        profile = watch.profile.model_copy(update={"grid": None})
        earlier = replace(watch, model=unexplained(learn(slice(half))), profile=profile)
        later = Rows(rows.times[half:], rows.tags, rows.values[half:])
        found = false_alarms(earlier, later, timed=prepared.timed)
    values = select_columns(rows.values, rows.tags, model.tags)
    return Forecast(
        false_alarms=found,
        smallest_biases=smallest_biases(model, policy, values, prepared.after_gap),
        within=rows_to_alarm(model, policy),
        on_delay=policy.on_delay,
        off_delay=policy.off_delay,
    )
