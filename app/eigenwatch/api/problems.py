"""Every error as RFC 9457 problem JSON."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from eigenwatch.domain import errors
from eigenwatch_models import ModelError

MEDIA_TYPE = "application/problem+json"
REFUSALS = (errors.EigenwatchError, ModelError, MemoryError, ClientDisconnect)

_STATUS: dict[type, HTTPStatus] = {
    errors.InvalidError: HTTPStatus.UNPROCESSABLE_ENTITY,
    errors.UnsupportedFormatError: HTTPStatus.UNSUPPORTED_MEDIA_TYPE,
    errors.TooLargeError: HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    errors.UnauthorisedError: HTTPStatus.UNAUTHORIZED,
    errors.ForbiddenError: HTTPStatus.FORBIDDEN,
    errors.NotFoundError: HTTPStatus.NOT_FOUND,
    errors.ConflictError: HTTPStatus.CONFLICT,
    errors.UnavailableError: HTTPStatus.SERVICE_UNAVAILABLE,
}
_HEADERS: dict[int, dict[str, str]] = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


class Problem(BaseModel):
    type: str = "about:blank"
    title: str = Field(examples=["Not Found"])
    status: int = Field(examples=[404])
    detail: str = Field(
        description="The cause, the place and the remedy.", examples=["There is no monitor named 'reactr'."]
    )


RESPONSES: dict[int | str, dict[str, Any]] = {
    status: {"description": meaning, "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema()}}}
    for status, meaning in {
        "4XX": "Refused, and nothing was stored; `detail` says why.",
        "503": "Not now; send the same request again after `Retry-After` seconds.",
    }.items()
}
RESPONSES["400"] = {
    "description": "Broken HTTP, or a URL over 64 KiB. The HTTP server itself may refuse it, in plain text.",
    "content": RESPONSES["4XX"]["content"] | {"text/plain": {"schema": {"type": "string"}}},
}


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    body = {
        "type": "about:blank",
        "title": HTTPStatus(status).phrase,
        "status": int(status),
        "detail": detail,
    }
    return Response(orjson.dumps(body), status, {**_HEADERS.get(status, {}), **(headers or {})}, MEDIA_TYPE)


def problem_of(error: Exception) -> Response:
    """For one of the REFUSALS."""
    match errors.detached(error):
        case ModelError():
            return problem(422, str(error))
        case MemoryError():
            return problem(
                413, "The service lacks the memory for this request. Send or ask for less at a time."
            )
        case ClientDisconnect():
            return problem(400, "The connection closed before the whole body had come.")
    return problem(next(_STATUS[kind] for kind in type(error).__mro__ if kind in _STATUS), str(error))


def describe(faults: Sequence[Any]) -> str:
    """pydantic's findings, without the input: it may be huge, secret or not even JSON."""
    return " ".join(_describe(fault) for fault in faults[:5]).encode(errors="replace").decode()


def _describe(fault: Any) -> str:
    if fault["type"] == "json_invalid":
        return f"The body is not valid JSON: {fault['ctx']['error']}."
    if tuple(fault["loc"]) == ("body",):
        return "The body must be a JSON object, sent with Content-Type: application/json."
    place = ".".join(
        str(step)[:100] for step in fault["loc"] if step not in ("body", "query", "path", "header")
    )
    if fault["type"] == "extra_forbidden":
        return f"`{place}` is an unknown option here; /docs lists the known ones."
    message = fault["msg"].removeprefix("Value error, ")[:300].rstrip(".")
    return f"`{place}`: {message}." if place else f"{message}."


def answer_errors(app: FastAPI) -> None:
    async def refused(_: Request, error: Exception) -> Response:
        return problem_of(error)

    for kind in REFUSALS:
        app.add_exception_handler(kind, refused)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        return problem(422, describe(error.errors()))

    @app.exception_handler(HTTPException)
    async def unroutable(request: Request, error: HTTPException) -> Response:
        if isinstance(error.__cause__, errors.EigenwatchError):  # FastAPI wraps what reading a body raises
            return problem_of(error.__cause__)
        detail = f"{error.detail}: {request.method} {request.scope['path'][:200]}. /docs lists the calls."
        return problem(error.status_code, detail, error.headers)

    @app.exception_handler(Exception)
    async def failed(_: Request, __: Exception) -> Response:
        return problem(500, "Eigenwatch failed to handle this request. Its log has the cause.")
