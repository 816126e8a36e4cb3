"""Plain calls to the service's HTTP API: bytes and JSON in, JSON or Arrow out."""

import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import quote

import httpx
import orjson

from eigenwatch.domain.errors import (
    EigenwatchError,
    ForbiddenError,
    InvalidError,
    NotFoundError,
    UnavailableError,
)

Json = dict[str, Any]
Options = Mapping[str, Any]  # query parameters; None leaves the choice to the service
Listener = Callable[[str, float], None] | None  # hears a job's stage and the share done

_TIMEOUT = httpx.Timeout(600, connect=5)  # a large table takes minutes, a live host answers at once
_POLL_SECONDS = 0.1
_PAGE_SIZE = 1000
_ARROW = "application/vnd.apache.arrow.stream"
_REFUSALS = {403: ForbiddenError, 404: NotFoundError}


@dataclass(frozen=True)
class TableFile:
    """A table in any format that the service reads."""

    chunks: Iterable[bytes]
    size: int
    content_type: str


class Connection:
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

    def run_job(self, path: str, table: TableFile, options: Options | None, on_progress: Listener) -> Json:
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
        return self.call("POST", path, options, **_carrying(table, **headers))

    def call(self, method: str, path: str, options: Options | None = None, **request: Any) -> Json:
        response = self._request(method, path, options, **request)
        with suppress(ValueError):
            if isinstance(reply := orjson.loads(response.content), dict):
                return reply
        raise self._foreign(response)

    def download(self, path: str) -> bytes:
        return self._request("GET", path, None).content

    def arrow(self, path: str, options: Options, table: TableFile | None = None) -> bytes:
        """The reply as an Arrow stream: to a GET, or to the POST of a table."""
        method, request = ("GET", {"headers": {}}) if table is None else ("POST", _carrying(table))
        request["headers"]["Accept"] = _ARROW
        response = self._request(method, path, options, **request)
        if response.headers.get("content-type") != _ARROW:
            raise self._foreign(response)
        return response.content

    def _request(self, method: str, path: str, options: Options | None, **request: Any) -> httpx.Response:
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

        if response.is_success:
            return response
        with suppress(ValueError):
            match response.json():
                case {"detail": str(detail)}:
                    raise _REFUSALS.get(response.status_code, EigenwatchError)(detail)
        raise self._foreign(response)

    def _foreign(self, response: httpx.Response) -> EigenwatchError:
        return EigenwatchError(
            f"{self._url} answered {response.status_code} {response.reason_phrase}, "
            "but not as Eigenwatch does. Check the address and any proxy in between."
        )


def monitor_path(monitor: str, resource: str = "") -> str:
    if not monitor.strip(".") or "/" in monitor:  # these would address another resource
        raise InvalidError(f"{monitor!r} cannot name a monitor; use a name such as 'reactor-1'.")
    return f"/v1/monitors/{quote(monitor, errors='replace')}/{resource}".removesuffix("/")


def _carrying(table: TableFile, **headers: str) -> Json:
    headers |= {"Content-Type": table.content_type, "Content-Length": str(table.size)}
    return {"content": table.chunks, "headers": headers}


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
