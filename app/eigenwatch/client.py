"""A small client for the service's HTTP API, shared by the command line and the demo."""

import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import quote

import httpx

from eigenwatch.domain.errors import EigenwatchError, InvalidError, UnavailableError

Json = dict[str, Any]
Options = Mapping[str, Any]  # query parameters; None leaves the choice to the service
_Listener = Callable[[str, float], None] | None

_TIMEOUT = httpx.Timeout(600, connect=5)  # a large table takes minutes, a live host answers at once
_POLL_SECONDS = 0.1
_PAGE_SIZE = 100


@dataclass(frozen=True)
class TableFile:
    """A table in any format that the service reads."""

    chunks: Iterable[bytes]
    size: int
    content_type: str


_NO_TABLE = TableFile((), 0, "text/csv")


class Client:
    """Calls one service. Any failure is an `EigenwatchError` that carries the service's explanation."""

    def __init__(self, url: str, token: str | None = None) -> None:
        address = _parse_url(url)
        self._url = address.copy_with(userinfo=b"")  # for messages, so without a password
        self._http = httpx.Client(
            base_url=address,
            headers=_authorization(token),
            timeout=_TIMEOUT,
            # A company's HTTP_PROXY cannot reach a service on this machine.
            trust_env=address.host not in {"127.0.0.1", "localhost", "::1"},
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._http.close()

    def is_ready(self) -> bool:
        try:
            return self._http.get("/readyz", timeout=2).is_success
        except httpx.TransportError:
            return False

    def train(
        self, monitor: str, table: TableFile, options: Options | None = None, on_progress: _Listener = None
    ) -> Json:
        """Return the new model's card. `on_progress` hears the stage and the share done meanwhile."""
        return self.run_job(monitor_path(monitor, "models"), table, options, on_progress)

    def train_classifier(
        self, monitor: str, table: TableFile | None, options: Options, on_progress: _Listener = None
    ) -> Json:
        """As `train`. There is no table where `options` name another source."""
        return self.run_job(monitor_path(monitor, "classifiers"), table or _NO_TABLE, options, on_progress)

    def classify(self, monitor: str, table: TableFile, options: Options | None = None) -> Json:
        return self.upload(monitor_path(monitor, "classify"), table, options)

    def select_sensors(self, table: TableFile, options: Options) -> Json:
        return self.upload("/v1/sensor-selection", table, options)

    def listing(self, path: str, filters: Options, limit: int) -> Json:
        """The first `limit` items as one page, however many pages that takes."""
        items: list[Json] = []
        cursor = None
        while True:
            paging = {"limit": min(limit - len(items), _PAGE_SIZE), "cursor": cursor}
            page = self.call("GET", path, {**filters, **paging})
            items += page["items"]
            cursor = page["next"]
            if cursor is None or len(items) >= limit:
                return {"items": items, "next": cursor}

    def comment(self, alarm_id: int, text: str) -> Json:
        return self.call("POST", f"/v1/alarms/{alarm_id}/comments", json={"comment": text})

    def accept(self, alarm_id: int, comment: str | None = None) -> Json:
        """Make the alarm's state normal. Return the alarm, once the new version is live."""
        return self.call("POST", f"/v1/alarms/{alarm_id}/accept", json={"comment": comment})

    def run_job(self, path: str, table: TableFile, options: Options | None, on_progress: _Listener) -> Json:
        job = self.upload(path, table, options, prefer="respond-async")
        while job["state"] == "running":
            if on_progress:
                on_progress(job["stage"], job["progress"])
            time.sleep(_POLL_SECONDS)
            job = self.call("GET", f"/v1/jobs/{job['id']}")
        if job["state"] == "failed":
            raise EigenwatchError(job["error"])
        card: Json = job["result"]
        return card

    def upload(self, path: str, table: TableFile, options: Options | None, **headers: str) -> Json:
        headers |= {"Content-Type": table.content_type, "Content-Length": str(table.size)}
        return self.call("POST", path, options, content=table.chunks, headers=headers)

    def call(self, method: str, path: str, options: Options | None = None, **request: Any) -> Json:
        query = {name: value for name, value in (options or {}).items() if value is not None}
        try:
            response = self._http.request(method, path, params=query, **request)
        except UnicodeEncodeError as error:
            raise InvalidError(
                f"{error.object!r} is not valid text; check the terminal's encoding."
            ) from error
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise UnavailableError(
                f"Cannot reach a service at {self._url} ({error}). "
                "Check the address, or start one with `eigenwatch serve`."
            ) from error
        except httpx.RequestError as error:
            raise UnavailableError(f"The service at {self._url} did not answer ({error}).") from error

        with suppress(ValueError):
            match response.json():
                case dict() as reply if response.is_success:
                    return reply
                case {"detail": str(detail)}:
                    raise EigenwatchError(detail)
        raise EigenwatchError(
            f"{self._url} answered {response.status_code} {response.reason_phrase}, "
            "but not as Eigenwatch does. Check the address and any proxy in between."
        )


def monitor_path(monitor: str, resource: str) -> str:
    if not monitor.strip(".") or "/" in monitor:  # these would address another resource
        raise InvalidError(f"{monitor!r} cannot name a monitor; use a name such as 'reactor-1'.")
    return f"/v1/monitors/{quote(monitor, errors='replace')}/{resource}"


def _parse_url(url: str) -> httpx.URL:
    with suppress(httpx.InvalidURL, UnicodeError):
        address = httpx.URL(url)
        if address.scheme in {"http", "https"} and address.host and (address.port or 0) < 2**16:
            return address
    raise InvalidError("The service's address must be a URL such as http://127.0.0.1:8000.")


def _authorization(token: str | None) -> dict[str, str]:
    if not token:
        return {}
    # Checked here because the HTTP library's own complaint would quote the secret.
    token = token.strip()
    if not (token and token.isascii() and token.isprintable()):
        raise InvalidError("The token must be one line of ASCII text.")
    return {"Authorization": f"Bearer {token}"}
