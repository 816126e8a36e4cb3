"""Puts the HTTP application together."""

from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from eigenwatch.api.access import Access
from eigenwatch.api.admission import Admission
from eigenwatch.api.problems import answer_errors
from eigenwatch.api.requests import MAX_COMMAND_BYTES
from eigenwatch.api.routes import (
    alarms,
    backtests,
    candidates,
    diagnosis,
    history,
    insight,
    jobs,
    models,
    monitors,
    notifications,
    probes,
    report,
    samples,
    sources,
    tokens,
)
from eigenwatch.api.timing import Timing
from eigenwatch.console.serving import serve_console
from eigenwatch.monitoring.service import Service
from eigenwatch.notifications.notifier import Notifier

_DESCRIPTION = """Learns a unit's normal operation from its own history, scores live samples against it,
and raises few, true, explained alarms. Start by posting a table of normal data to a monitor's `models`."""


def create_app(service: Service, notifier: Notifier) -> FastAPI:
    app = FastAPIOffline(  # /docs brings its own scripts, for plant networks without internet
        title="Eigenwatch",
        version=version("eigenwatch"),
        description=_DESCRIPTION,
        redoc_url=None,
        static_url="/docs/static",
        swagger_ui_parameters={"validatorUrl": None},
        generate_unique_id_function=lambda route: route.name,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        lifespan=lambda _: service.running(),
    )
    app.state.service = service
    app.state.notifier = notifier
    answer_errors(app)
    # A request passes through these from the last to the first.
    app.add_middleware(samples.Direct)
    app.add_middleware(Admission, most_bytes=2 * service.settings.max_body_bytes + MAX_COMMAND_BYTES)
    app.add_middleware(Access, tokens=service.tokens)
    app.add_middleware(Timing)
    for resource in (
        samples,
        backtests,
        models,
        jobs,
        monitors,
        history,
        alarms,
        candidates,
        diagnosis,
        insight,
        report,
        notifications,
        sources,
        tokens,
        probes,
    ):
        app.include_router(resource.router)
    serve_console(app)
    app.openapi = partial(_with_bearer_tokens, app.openapi)  # type: ignore[method-assign]
    return app


def _with_bearer_tokens(document: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """Tokens are checked outside the routes, so FastAPI does not know of them."""
    described = document()
    described["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    return described | {"security": [{"token": []}, {}]}
