from functools import partial
from typing import Annotated, Any

from fastapi import Query, Request

from eigenwatch.api.requests import Actor, MonitorName, TheService, new_router, read_upload
from eigenwatch.api.routes.jobs import ACCEPTED, Prefer, run_training
from eigenwatch.api.schemas.common import Page, VersionNumber, page_of
from eigenwatch.api.schemas.models import ModelCard, TrainingQuery, VersionsQuery
from eigenwatch.api.schemas.tables import TABLE_BODY
from eigenwatch.monitoring import models
from eigenwatch.monitoring.training import Training
from eigenwatch.storage import versions

router = new_router("models")


@router.post(
    "/v1/monitors/{name}/models",
    status_code=201,
    response_model=ModelCard,
    responses=ACCEPTED,
    openapi_extra=TABLE_BODY,
)
async def train_model(
    request: Request,
    service: TheService,
    name: MonitorName,
    query: Annotated[TrainingQuery, Query()],
    actor: Actor,
    prefer: Prefer = "",
) -> Any:
    """Learn normal operation from a table, creating the monitor if it is new."""
    training = Training(await read_upload(request, query), query.options, tuple(query.exclude))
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
