import asyncio
from functools import partial
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import Query, Request, Response

from eigenwatch.api.requests import Actor, MonitorName, TheService, new_router, read_source, read_upload
from eigenwatch.api.routes.jobs import ACCEPTED, Prefer, run_training
from eigenwatch.api.schemas.common import Page, VersionNumber, page_of
from eigenwatch.api.schemas.models import Activation, ModelCard, TrainingQuery, VersionsQuery
from eigenwatch.api.schemas.tables import BINARY, TABLE_BODY_OR_HISTORY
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
    openapi_extra=TABLE_BODY_OR_HISTORY,
)
async def train_model(
    request: Request,
    service: TheService,
    name: MonitorName,
    query: Annotated[TrainingQuery, Query()],
    actor: Actor,
    prefer: Prefer = "",
) -> Any:
    """Learn normal operation from a table or from stored samples, creating the monitor if it is new."""
    source = await read_source(request, name, query)
    inherited = await asyncio.to_thread(models.inherited_options, service.store, name)
    if query.source == "history":
        defaults = {"exclude": inherited.exclude, "alpha": inherited.alpha}
        query = query.model_copy(
            update={key: defaults[key] for key in defaults.keys() - request.query_params.keys()}
        )
    exclude = tuple(filter(None, query.exclude))
    training = Training(source, query.options, exclude, query.row_filter, inherited, query.recorded)
    keep = partial(models.add_model, service.store, name, activate=query.activate, actor=actor)
    return await run_training(service, name, prefer, training, keep)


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
