"""What routes take from a request: the service, the caller, the body."""

import asyncio
import io
from collections.abc import AsyncGenerator, Callable, Coroutine
from typing import Annotated, Any, TypeVar

import orjson
from fastapi import APIRouter, Depends, Path, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError

from eigenwatch.api import forms, problems
from eigenwatch.api.schemas.tables import TRAINING_BODY, SourceQuery
from eigenwatch.domain.errors import InvalidError, TooLargeError, UnsupportedFormatError
from eigenwatch.monitoring.monitor import NAME_PATTERN
from eigenwatch.monitoring.service import Service
from eigenwatch.monitoring.sources.stored import Stored
from eigenwatch.monitoring.sources.upload import NO_OPTIONS, Upload
from eigenwatch.tables import ReadOptions

M = TypeVar("M", bound=BaseModel)

MAX_COMMAND_BYTES = 2**20  # of a body that is not a table or a model


async def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _actor(request: Request) -> str:
    return str(request.user.name)


TheService = Annotated[Service, Depends(service_of)]
Actor = Annotated[str, Depends(_actor)]
MonitorName = Annotated[
    str,
    Path(
        pattern=NAME_PATTERN,
        description="Up to 100 letters, digits, spaces, dots, dashes and underscores.",
        examples=["reactor"],
    ),
]


async def _pieces(request: Request, limit: int) -> AsyncGenerator[bytes]:
    declared, size = int(request.headers.get("content-length", 0)), 0
    if declared <= limit:
        async for piece in request.stream():
            if (size := size + len(piece)) > limit:
                break
            yield piece
    if max(declared, size) > limit:
        raise TooLargeError(
            f"The body is larger than the limit of {limit:,} bytes. Send it in smaller parts."
        )


async def read_body(request: Request, limit: int) -> bytes:
    body = io.BytesIO()
    async for piece in _pieces(request, limit):
        body.write(piece)
    return body.getvalue()


async def read_upload(request: Request, options: ReadOptions = NO_OPTIONS) -> Upload:
    settings = (await service_of(request)).settings
    if request.headers.get("content-encoding", "").lower() not in ("", "identity", "gzip", "x-gzip"):
        raise UnsupportedFormatError("This Content-Encoding is not supported. Send gzip, or the plain body.")
    body = await read_body(request, limit := settings.max_body_bytes)
    return Upload(body, request.headers.get("content-type"), options, limit, settings.encoding)


async def read_source(request: Request, name: str, query: SourceQuery) -> Upload | Stored:
    upload = await read_upload(request, query)
    if query.source == "body":
        return upload
    if upload.body:
        raise InvalidError("`source=history` uses stored samples; send no body with it.")
    return await asyncio.to_thread((await service_of(request)).stored, name, query.span)


def read_query(request: Request, options: type[M]) -> M:
    try:
        return options.model_validate(request.query_params)
    except ValidationError as error:
        raise InvalidError(problems.describe(error.errors())) from None


class _Request(Request):
    async def body(self) -> bytes:
        if not hasattr(self, "_body"):
            self._body = await read_body(self, MAX_COMMAND_BYTES)
        return self._body

    async def json(self) -> Any:
        return orjson.loads(await self.body())  # unlike the standard parser, refuses NaN and endless nesting


class _Route(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_form(request: Request) -> Response:
            if forms.is_form(request):
                limit = (await service_of(request)).settings.max_body_bytes
                request = await forms.unfolded(request, _pieces(request, limit))
            return await handle(request)

        async def handle_bounded(request: Request) -> Response:
            return await handle(_Request(request.scope, request.receive))

        if self.openapi_extra == TRAINING_BODY:
            return handle_form
        return handle if self.body_field is None else handle_bounded


def new_router(tag: str) -> APIRouter:
    return APIRouter(tags=[tag], responses=problems.RESPONSES, route_class=_Route)
