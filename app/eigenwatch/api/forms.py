"""A table and its options sent together as a multipart form, for lists of tags that no URL could hold."""

from collections.abc import AsyncGenerator
from urllib.parse import urlencode

from fastapi import Request
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.types import Message

from eigenwatch.domain.errors import InvalidError

MEDIA_TYPE = "multipart/form-data"
MOST_FIELDS = 20_000
MOST_FIELD_BYTES = 2**13


def is_form(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith(MEDIA_TYPE)


async def unfolded(request: Request, pieces: AsyncGenerator[bytes]) -> Request:
    """The same request with the form's fields in its query, and the form's file as its body."""
    parser = MultiPartParser(
        request.headers, pieces, max_files=1, max_fields=MOST_FIELDS, max_part_size=MOST_FIELD_BYTES
    )
    parser.spool_max_size = 0  # never to disk: the service may have none to write to
    try:
        form = await parser.parse()
    except MultiPartException as error:
        raise InvalidError(
            f"The form cannot be read. {error.message} Send the table as its one file, and options as fields."
        ) from None
    options, body = request.query_params.multi_items(), b""
    for key, value in form.multi_items():
        if isinstance(value, str):
            options.append((key, value))
        else:
            body = await value.read()
    await form.close()
    messages: list[Message] = [{"type": "http.request", "body": body}]

    async def receive() -> Message:
        return messages.pop() if messages else await request.receive()

    headers = [pair for pair in request.scope["headers"] if not pair[0].startswith(b"content-")]
    scope = {**request.scope, "query_string": urlencode(options).encode(), "headers": headers}
    return Request(scope, receive)
