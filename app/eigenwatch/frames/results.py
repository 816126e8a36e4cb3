"""What calls give back. The frames are made when first asked for, so that sending needs no pandas."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from eigenwatch.domain.errors import InvalidError
from eigenwatch.frames.zones import Zone

if TYPE_CHECKING:
    import pyarrow
    from matplotlib.axes import Axes
    from pandas import DataFrame

    from eigenwatch.frames.replies import Indexer


class _Charts:
    """Of whatever has scores and alarms."""

    scores: "DataFrame"
    alarms: "DataFrame"

    def plot(self, start: Any = None, end: Any = None) -> "list[Axes]":
        """The control chart: each statistic against its limit, over a strip of alarms, failures and modes."""
        from eigenwatch.frames import charts

        scores = self.scores.sort_index(kind="stable").loc[start:end]
        return charts.control_chart(scores, self.alarms, getattr(self, "failures", None))

    def plot_contributions(self, alarm: int = 0) -> "Axes":
        """The tags most to blame for the alarm at this position in `alarms`."""
        from eigenwatch.frames import charts

        if not -len(self.alarms) <= alarm < len(self.alarms):
            raise InvalidError(f"There is no alarm at position {alarm}; there are {len(self.alarms)} alarms.")
        return charts.contributions(self.alarms.iloc[alarm])


@dataclass(repr=False, eq=False)
class Results(_Charts):
    """Of a batch or a backtest. `rows` are the columns of the API's reply, and `reply` is the rest."""

    rows: "pyarrow.Table"
    reply: dict[str, Any]
    zone: Zone
    row_numbers: Any = None  # of a frame without times

    @classmethod
    def of(cls, arrow_reply: bytes, zone: Zone, row_numbers: Any = None) -> Self:
        from eigenwatch.frames.arrow import parsed

        return cls(*parsed(arrow_reply), zone, row_numbers)

    @cached_property
    def scores(self) -> "DataFrame":  # type: ignore[override]
        from eigenwatch.frames import replies

        if not self.rows.num_columns:
            raise InvalidError("This backtest has no scores. Run it without `rows=False`.")
        return replies.scores(self.rows, self.reply, self._index)

    @cached_property
    def alarms(self) -> "DataFrame":  # type: ignore[override]
        from eigenwatch.frames import replies

        return replies.alarms(self.reply["alarms"], self._index)

    @cached_property
    def failures(self) -> "DataFrame":
        """Those of the `evaluation`, in the order given."""
        from eigenwatch.frames import replies

        return replies.failures(self.evaluation["failures"] if self.evaluation else [], self._index)

    @property
    def evaluation(self) -> dict[str, Any] | None:
        """Only a backtest has one."""
        return self.reply.get("evaluation")

    @cached_property
    def _index(self) -> "Indexer":
        from eigenwatch.frames import replies

        if self.reply.get("timed", True) or not self.rows.num_columns:
            return replies.by_time(self.zone)
        return replies.by_number(self.rows[0], self.row_numbers)

    def __repr__(self) -> str:
        rows, alarms = len(self.rows), len(self.reply["alarms"])
        return f"<Results: {rows:,} scores, {alarms:,} alarms>"


@dataclass(repr=False, eq=False)
class History(_Charts):
    samples: "DataFrame"
    scores: "DataFrame"
    alarms: "DataFrame"

    def __repr__(self) -> str:
        counts = (f"{len(frame):,} {name}" for name, frame in vars(self).items())
        return f"<History: {', '.join(counts)}>"


def pass_on_warnings(reply: Any) -> None:
    """From a public function, so that they point to the line that called it."""
    for warning in reply["warnings"]:
        warnings.warn(warning, stacklevel=3)
