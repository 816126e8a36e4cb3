import asyncio
from functools import partial
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import Query, Request, Response

from eigenwatch.api.requests import (
    Actor,
    MonitorName,
    TheService,
    new_router,
    read_source,
    read_upload,
    service_of,
)
from eigenwatch.api.routes.jobs import ACCEPTED, Prefer, run_training
from eigenwatch.api.schemas.common import Page, VersionNumber, page_of
from eigenwatch.api.schemas.fleet import FleetMade, FleetQuery
from eigenwatch.api.schemas.models import Activation, ModelCard, TrainingQuery, VersionsQuery
from eigenwatch.api.schemas.sources import SourceTrainingQuery
from eigenwatch.api.schemas.tables import BINARY, TABLE_BODY_OR_HISTORY, TRAINING_BODY
from eigenwatch.domain.errors import InvalidError
from eigenwatch.monitoring.site.like_units import Models, StackedTraining
from eigenwatch.monitoring.sources.recorded import Recorded
from eigenwatch.monitoring.training import models
from eigenwatch.monitoring.training.learning import Import, Training
from eigenwatch.storage import versions

router = new_router("models")

_MODEL_FILE = {"content": {"application/octet-stream": BINARY}}


@router.post(
    "/v1/monitors/{name}/models",
    status_code=201,
    response_model=ModelCard,
    responses=ACCEPTED,
    openapi_extra=TRAINING_BODY,
)
async def train_model(
    request: Request,
    service: TheService,
    name: MonitorName,
    query: Annotated[SourceTrainingQuery, Query()],
    actor: Actor,
    prefer: Prefer = "",
) -> Any:
    """Learn normal operation from a table, stored samples or a source, creating the monitor if it is new."""
    source = await (_recorded if query.is_pulled else read_source)(request, name, query)
    inherited = await asyncio.to_thread(models.inherited_options, service.store, name)
    if query.source != "body":
        defaults = {"exclude": inherited.exclude, "alpha": inherited.alpha}
        query = query.model_copy(
            update={key: defaults[key] for key in defaults.keys() - request.query_params.keys()}
        )
    exclude = tuple(filter(None, query.exclude))
    training = Training(source, query.options, exclude, query.row_filter, inherited, query.recorded)
    site_tags = source.site_tags if isinstance(source, Recorded) else None
    keep = partial(
        models.add_model, service.store, name, activate=query.activate, actor=actor, site_tags=site_tags
    )
    return await run_training(service, name, prefer, training, keep)


async def _recorded(request: Request, name: str, query: SourceTrainingQuery) -> Recorded:
    if (await read_upload(request)).body:
        raise InvalidError("With the name of a declared source in `source`, send no body.")
    wanted = query.span, query.site_tags, tuple(query.tag), query.period
    return await asyncio.to_thread((await service_of(request)).recorded, query.source, name, *wanted)


@router.post(
    "/v1/monitors/{name}/fleet",
    status_code=201,
    response_model=FleetMade,
    responses=ACCEPTED,
    openapi_extra=TABLE_BODY_OR_HISTORY,
)
async def make_fleet(
    request: Request,
    service: TheService,
    name: MonitorName,
    query: Annotated[FleetQuery, Query()],
    actor: Actor,
    prefer: Prefer = "",
) -> Any:
    """Make a monitor like this one for each unit, joined to the site feed.

    Without a body they get a copy of its model. With a stacked table each gets its own, trained the same way.
    """
    fleet, upload, units = (
        query.fleet(name),
        await read_upload(request, query),
        tuple(dict.fromkeys(query.unit)),
    )
    make = partial(fleet.make, service.store, actor=actor)
    if not (upload.body or query.unit_column) and units:
        return await asyncio.to_thread(make, Models(dict.fromkeys(units), {}))
    if not (upload.body and query.unit_column):
        raise InvalidError("Name the units with `unit`, or send a stacked table and name its `unit_column`.")
    like = TrainingQuery.like(await asyncio.to_thread(models.live_card, service.store, name))
    inherited = await asyncio.to_thread(models.inherited_options, service.store, name)
    task = StackedTraining(upload, query.unit_column, units, like.options, inherited, like.recorded)
    return await run_training(service, name, prefer, task, make)


@router.get("/v1/monitors/{name}/models", response_model=Page[ModelCard])
def list_models(service: TheService, name: MonitorName, query: Annotated[VersionsQuery, Query()]) -> Any:
    """Oldest first."""
    found = models.cards(service.store, versions.models, name, query.cursor, query.limit + 1)
    return page_of(found, query.limit, lambda card: card["version"])


@router.get("/v1/monitors/{name}/models/{version}", response_model=ModelCard)
def get_model(service: TheService, name: MonitorName, version: VersionNumber) -> Any:
    return models.card(service.store, versions.models, name, version)


@router.get(
    "/v1/monitors/{name}/models/{version}/export", response_class=Response, responses={200: _MODEL_FILE}
)
def export_model(service: TheService, name: MonitorName, version: VersionNumber) -> Response:
    """One file of plain arrays and JSON, for `import` or for `eigenwatch_models.Model.load`."""
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}-{version}.eigenwatch"}
    return Response(models.export(service.store, name, version), 200, headers, "application/octet-stream")


@router.post(
    "/v1/monitors/{name}/models/import",
    status_code=201,
    response_model=ModelCard,
    openapi_extra={"requestBody": {"required": True, **_MODEL_FILE}},
)
async def import_model(
    request: Request,
    service: TheService,
    name: MonitorName,
    query: Annotated[Activation, Query()],
    actor: Actor,
) -> Any:
    """Add an exported model as the next version, creating the monitor if it is new."""
    keep = partial(models.add_model, service.store, name, activate=query.activate, actor=actor)
    return await run_training(service, name, "", Import((await read_upload(request)).body), keep)
