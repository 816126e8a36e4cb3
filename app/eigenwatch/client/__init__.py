"""The Python client of a running service. It takes data frames or files, and gives data frames."""

import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from eigenwatch.client.connection import Connection, Json, Listener, Options, TableFile, monitor_path
from eigenwatch.domain.errors import ForbiddenError, NotFoundError
from eigenwatch.frames.bodies import Body, Table, body_of
from eigenwatch.frames.options import query_of
from eigenwatch.frames.results import History, Results, pass_on_warnings
from eigenwatch.frames.zones import Zone

if TYPE_CHECKING:
    import pyarrow as pa
    from pandas import DataFrame

    from eigenwatch_models import Model

__all__ = ["NO_TABLE", "Client", "Json", "Options", "TableFile", "monitor_path"]

NO_TABLE = TableFile((), 0, "text/csv")
_HISTORY_PAGE = 100_000  # rows
_CHUNK_BYTES = 2**20  # httpx copies what is left of a chunk after each write to the socket


class Client(Connection):
    """Keyword options are the API's query options; `start` and `end` stand for `from` and `to`.

    A table is a data frame, an Arrow table or a file's path. Leave it out with `source="history"`.
    """

    def train(self, monitor: str, table: "Table | None" = None, **options: Any) -> Json:
        """Learn normal operation, and return the new model's card."""
        body, _, query = self._prepare(monitor, table, options)
        card = self.run_job(monitor_path(monitor, "models"), _as_file(body), query, None)
        pass_on_warnings(card)
        return card

    def backtest(self, monitor: str, table: "Table | None" = None, **options: Any) -> Results:
        """Score from a fresh state and store nothing. `failures` are (start, end) pairs to judge it by."""
        body, zone, query = self._prepare(monitor, table, options)
        reply = self.arrow(monitor_path(monitor, "backtest"), query, _as_file(body))
        results = Results.of(reply, zone, body.row_numbers)
        pass_on_warnings(results.reply)
        return results

    def send(self, monitor: str, table: Table, **options: Any) -> Results:
        """Score and store samples. The results have the alarms that they raised or cleared."""
        body, zone, query = self._prepare(monitor, table, options)
        results = Results.of(self.arrow(monitor_path(monitor, "samples"), query, _as_file(body)), zone)
        pass_on_warnings(results.reply)
        return results

    def alarms(
        self, monitor: str | None = None, *, timezone: str | None = None, **filters: Any
    ) -> "DataFrame":
        """All that match, by the time at which they were raised."""
        from eigenwatch.frames import replies

        zone = Zone.named(timezone or (monitor and self._timezone(monitor)))
        return replies.alarms(self._alarms(monitor, query_of(filters, zone)), replies.by_time(zone))

    def history(
        self,
        monitor: str,
        start: Any = None,
        end: Any = None,
        *,
        tags: Iterable[Any] | None = None,
        timezone: str | None = None,
    ) -> History:
        """The stored samples, scores and alarms of a period. With `tags=[]` no samples are fetched."""
        from eigenwatch.frames import replies

        zone = Zone.named(timezone or self._timezone(monitor))
        period, picked = query_of({"start": start, "end": end}, zone), query_of({"tag": tags}, zone)
        samples = () if picked.get("tag") == [] else self._pages(monitor, "samples", period | picked)
        index = replies.by_time(zone)
        return History(
            replies.samples(samples, index),
            replies.stored_scores(self._pages(monitor, "scores", period), index),
            replies.alarms(self._alarms(monitor, period), index),
        )

    def import_model(self, monitor: str, model: "Model", *, activate: bool = False) -> Json:
        """Add it as the monitor's next version, and return its card. A first model always goes live."""
        file = _as_file(Body(model.to_bytes()))
        return self.upload(monitor_path(monitor, "models/import"), file, {"activate": activate})

    def export_model(self, monitor: str, version: int | None = None) -> "Model":
        """By default the live version."""
        from eigenwatch_models import Model

        version = self._active_version(monitor) if version is None else version
        return Model.from_bytes(self.download(monitor_path(monitor, f"models/{version}/export")))

    def comment(self, alarm_id: int, text: str) -> Json:
        return self.call("POST", f"/v1/alarms/{alarm_id}/comments", json={"comment": text})

    def accept(self, alarm_id: int, comment: str | None = None) -> Json:
        """Make the alarm's state normal. Return the alarm, once the new version is live."""
        return self.call("POST", f"/v1/alarms/{alarm_id}/accept", json={"comment": comment})

    def train_classifier(
        self, monitor: str, table: TableFile | None, options: Options, on_progress: Listener = None
    ) -> Json:
        """Return the new classifier's card. There is no table where `options` name another source."""
        return self.run_job(monitor_path(monitor, "classifiers"), table or NO_TABLE, options, on_progress)

    def classify(self, monitor: str, table: TableFile, options: Options | None = None) -> Json:
        return self.upload(monitor_path(monitor, "classify"), table, options)

    def select_sensors(self, table: TableFile, options: Options) -> Json:
        return self.upload("/v1/sensor-selection", table, options)

    def _prepare(self, monitor: str, table: "Table | None", options: Json) -> tuple[Body, Zone, Json]:
        body = Body(b"") if table is None else body_of(table, options.get("time_column"))
        try:
            zone = body.zone(lambda: options.get("timezone") or self._timezone(monitor))
        except NotFoundError:  # a new monitor
            zone = Zone(naive=body.naive)
        except ForbiddenError:  # a token that only sends samples cannot learn the monitor's zone
            zone = Zone()
        return body, zone, query_of(options, zone)

    def _timezone(self, monitor: str) -> str | None:
        """That in which the monitor reads times without a zone."""
        card = self.call("GET", monitor_path(monitor, f"models/{self._active_version(monitor)}"))
        timezone: str | None = card["dialect"]["timezone"]
        return timezone

    def _active_version(self, monitor: str) -> int:
        return int(self.call("GET", monitor_path(monitor))["active_version"])

    def _alarms(self, monitor: str | None, query: Json) -> list[Json]:
        """Oldest first."""
        return list(reversed(self.listing("/v1/alarms", query | {"monitor": monitor}, sys.maxsize)["items"]))

    def _pages(self, monitor: str, resource: str, query: Json) -> Iterator[tuple["pa.Table", Json]]:
        """The rows of each, and the rest of its reply."""
        from eigenwatch.frames.arrow import parsed

        path, query = monitor_path(monitor, resource), query | {"limit": _HISTORY_PAGE}
        while True:
            rows, summary = parsed(self.arrow(path, query))
            yield rows, summary
            if not summary["next"]:
                return
            query["cursor"] = summary["next"]


def _as_file(body: Body) -> TableFile:
    """The service tells the format from the first bytes."""
    size = len(body.content)
    chunks = (body.content[at : at + _CHUNK_BYTES] for at in range(0, size, _CHUNK_BYTES))
    return TableFile(chunks, size, "application/octet-stream")
