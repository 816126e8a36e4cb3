"""Puts the HTTP application together."""

from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from eigenwatch.api.problems import answer_errors
from eigenwatch.api.routes import alarms, history, jobs, models, monitors, probes, samples
from eigenwatch.api.timing import Timing
from eigenwatch.monitoring.service import Service

_DESCRIPTION = """Learns a unit's normal operation from its own history, scores live samples against it,
and raises few, true, explained alarms. Start by posting a table of normal data to a monitor's `models`."""


def create_app(service: Service) -> FastAPI:
    app = FastAPIOffline(  # /docs brings its own scripts, for plant networks without internet
        title="Eigenwatch",
        version=version("eigenwatch"),
        description=_DESCRIPTION,
        redoc_url=None,
        static_url="/docs/static",
        swagger_ui_parameters={"validatorUrl": None},
        generate_unique_id_function=lambda route: route.name,
        lifespan=lambda _: service.running(),
    )
    app.state.service = service
    answer_errors(app)
    app.add_middleware(Timing)
    # Routes are tried in order, so the busiest come first.
    for resource in (samples, models, jobs, monitors, history, alarms, probes):
        app.include_router(resource.router)
    return app
