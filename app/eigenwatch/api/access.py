"""Decides, before any route runs or any body is read, whether a caller may make a request."""

import re
from ipaddress import ip_address

from starlette.types import ASGIApp, Receive, Scope, Send

from eigenwatch.api.problems import problem_of
from eigenwatch.domain.caching import cached
from eigenwatch.domain.errors import EigenwatchError, ForbiddenError, UnauthorisedError
from eigenwatch.monitoring.tokens import LOCAL, Caller, Tokens
from eigenwatch.storage.tokens import Role

Headers = dict[bytes, bytes]

_PUBLIC = re.compile(r"(GET|HEAD) /(|healthz|readyz|openapi\.json|favicon\.ico|docs(/.*)?|console/.*)")
# The first pattern that matches says who besides an admin may call. A new route is for admins until listed.
_MONITOR = "/v1/monitors/[^/]+"
_ROLES: list[tuple[re.Pattern[str], tuple[Role, ...]]] = [
    (re.compile(f"POST ({_MONITOR}|/v1)/samples"), ("ingest", "operate")),
    (re.compile("GET /v1/caller"), ("read", "ingest", "operate")),
    (re.compile(r"\w+ /v1/tokens.*"), ()),
    (re.compile(f"(GET|HEAD) .*|POST {_MONITOR}/(backtest|comparison|classify)"), ("read", "operate")),
    (
        re.compile(f"(POST|PUT|PATCH) ({_MONITOR}.*|/v1/alarms/.*|/v1/sensor-selection|/v1/preview)"),
        ("operate",),
    ),
]
_PROXY_HEADERS = (b"forwarded", b"x-forwarded-", b"x-real-ip", b"x-client-ip", b"via", b"cf-connecting-ip")
_LISTS = (b"accept", b"cache-control", b"connection", b"content-encoding", b"if-", b"prefer")
_HOST = re.compile(r"(?:\[(.+)]|([^:]+))(?::\d+)?")


class Access:
    def __init__(self, app: ASGIApp, tokens: Tokens) -> None:
        self._app = app
        self._tokens = tokens

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            headers = dict(scope["headers"])
            if len(headers) < len(scope["headers"]):
                scope["headers"] = _with_lists_joined(scope["headers"])
                headers = dict(scope["headers"])
            try:
                scope["user"] = (
                    await self._bearer(scope, headers) if self._tokens.required else _local(scope, headers)
                )
            except EigenwatchError as refusal:
                return await problem_of(refusal)(scope, receive, send)
        await self._app(scope, receive, send)

    async def _bearer(self, scope: Scope, headers: Headers) -> Caller | None:
        request = f"{scope['method']} {scope['path']}"
        if _PUBLIC.fullmatch(request):
            return None
        scheme, _, secret = headers.get(b"authorization", b"").decode(errors="replace").partition(" ")
        if scheme.lower() != "bearer" or not secret.strip():
            raise UnauthorisedError(
                "This service needs a token. Send the header `Authorization: Bearer TOKEN`."
            )
        if (caller := await self._tokens.identify(secret.strip())) is None:
            raise UnauthorisedError("The token is unknown or has been revoked. Ask an admin for a new one.")
        allowed = (*next((roles for pattern, roles in _ROLES if pattern.fullmatch(request)), ()), "admin")
        if caller.role not in allowed:
            raise ForbiddenError(
                f"This call needs the role {' or '.join(allowed)}; the token has {caller.role}."
            )
        return caller


def _with_lists_joined(lines: list[tuple[bytes, bytes]]) -> list[tuple[bytes, bytes]]:
    """Several lines of a list mean the same as one with commas (RFC 9110, 5.3). Routes read only one."""
    lists: dict[bytes, list[bytes]] = {}
    for name, value in lines:
        if name.startswith(_LISTS):
            lists.setdefault(name, []).append(value)
    others = [line for line in lines if line[0] not in lists]
    return others + [(name, b", ".join(values)) for name, values in lists.items()]


def _local(scope: Scope, headers: Headers) -> Caller:
    """Without tokens, neither another machine, nor a proxy, nor a web page in a local browser gets in."""
    host = headers.get(b"host", b"")
    if not (scope["client"] and is_loopback(scope["client"][0])):
        cause = "comes from another machine"
    elif not _names_loopback(host):
        cause = "has another name in its Host header"
    elif headers.get(b"origin", b"http://" + host) != b"http://" + host:
        cause = "comes from a web page of another origin"
    elif _is_proxied(scope, headers):
        cause = "came through a proxy"
    else:
        return LOCAL
    raise ForbiddenError(
        f"Without tokens only local callers are served, and this request {cause}. "
        "Set EIGENWATCH_ADMIN_TOKEN to serve others."
    )


def _is_proxied(scope: Scope, headers: Headers) -> bool:
    # A bare `proxy_pass` of nginx adds no header and rewrites the Host. Only its way of talking shows it.
    like_nginx = scope.get("http_version") == "1.0" and headers.get(b"connection") == b"close"
    return like_nginx or any(name.startswith(_PROXY_HEADERS) for name in headers)


@cached
def _names_loopback(host_header: bytes) -> bool:
    match = _HOST.fullmatch(host_header.decode("latin-1"))
    return match is not None and is_loopback(match[1] or match[2])


@cached
def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
