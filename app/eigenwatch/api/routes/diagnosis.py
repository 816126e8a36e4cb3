import asyncio
from typing import Annotated, Any

from fastapi import Query, Request, Response

from eigenwatch.api.requests import Actor, MonitorName, TheService, new_router, read_upload
from eigenwatch.api.routes.jobs import ACCEPTED, Prefer, run_training
from eigenwatch.api.schemas.common import Page, VersionNumber, page_of
from eigenwatch.api.schemas.diagnosis import (
    Classification,
    ClassifierCard,
    ClassifierQuery,
    ClassifyQuery,
    Selection,
    SelectionQuery,
)
from eigenwatch.api.schemas.models import VersionsQuery
from eigenwatch.api.schemas.samples import array_reply
from eigenwatch.api.schemas.tables import TABLE_BODY, TRAINING_BODY
from eigenwatch.domain.errors import InvalidError
from eigenwatch.monitoring.classifiers import add_classifier
from eigenwatch.monitoring.diagnosis.classifying import classify
from eigenwatch.monitoring.diagnosis.examples import LabelledAlarms, LabelledUpload
from eigenwatch.monitoring.diagnosis.learning import ClassifierTraining, SensorSelection
from eigenwatch.monitoring.service import Service
from eigenwatch.monitoring.sources.upload import Upload
from eigenwatch.monitoring.training import models
from eigenwatch.monitoring.watch.profile import Profile
from eigenwatch.storage import versions
from eigenwatch.tables import format_times

router = new_router("diagnosis")


@router.post(
    "/v1/monitors/{name}/classifiers",
    status_code=201,
    response_model=ClassifierCard,
    responses=ACCEPTED,
    openapi_extra=TRAINING_BODY,
)
async def train_classifier(
    request: Request,
    service: TheService,
    name: MonitorName,
    query: Annotated[ClassifierQuery, Query()],
    actor: Actor,
    prefer: Prefer = "",
) -> Any:
    """Learn known faults from a labelled table, or from the alarms that operators have labelled."""
    upload = await read_upload(request, query)
    profile = await asyncio.to_thread(_profile, service, name)
    training = ClassifierTraining(
        _source(service, name, query, upload), query.method, tuple(query.exclude), profile
    )

    def keep(trained: versions.Trained) -> models.Card:
        added = add_classifier(service.store, name, trained, activate=query.activate, actor=actor)
        return models.card_of(name, added, active=query.activate)

    return await run_training(service, name, prefer, training, keep)


def _profile(service: Service, name: str) -> Profile:
    with service.store.read() as db:
        return service.store.monitor(db, name).watch.profile


def _source(
    service: Service, name: str, query: ClassifierQuery, upload: Upload
) -> LabelledUpload | LabelledAlarms:
    if query.source == "alarms":
        if upload.body or query.label is not None:
            raise InvalidError("`source=alarms` uses the alarms' own labels; send no body and no `label`.")
        return LabelledAlarms(service.settings.database_url.get_secret_value(), name)
    if query.label is None:
        raise InvalidError("Name the column that holds each row's class in `label`.")
    return LabelledUpload(upload, query.label)


@router.get("/v1/monitors/{name}/classifiers", response_model=Page[ClassifierCard])
def list_classifiers(service: TheService, name: MonitorName, query: Annotated[VersionsQuery, Query()]) -> Any:
    """Oldest first."""
    found = models.cards(service.store, versions.classifiers, name, query.cursor, query.limit + 1)
    return page_of(found, query.limit, lambda card: card["version"])


@router.get("/v1/monitors/{name}/classifiers/{version}", response_model=ClassifierCard)
def get_classifier(service: TheService, name: MonitorName, version: VersionNumber) -> Any:
    return models.card(service.store, versions.classifiers, name, version)


@router.post("/v1/monitors/{name}/classify", response_model=Classification, openapi_extra=TABLE_BODY)
async def classify_table(
    request: Request, service: TheService, name: MonitorName, query: Annotated[ClassifyQuery, Query()]
) -> Response:
    """Name the likeliest fault in each row, from that row and earlier ones only. Stores nothing."""
    upload = await read_upload(request, query)

    def answer() -> Response:
        reply = classify(service.store, name, query.version, upload, project=query.projections)
        if reply["timestamps"] is not None:
            reply["timestamps"] = format_times(reply["timestamps"])
        return array_reply(reply)

    return await asyncio.to_thread(answer)


@router.post("/v1/sensor-selection", response_model=Selection, openapi_extra=TABLE_BODY)
async def select_sensors(
    request: Request, service: TheService, query: Annotated[SelectionQuery, Query()]
) -> Any:
    """The tags that together best tell the classes of a labelled table apart. Stores nothing."""
    source = LabelledUpload(await read_upload(request, query), query.label)
    task = SensorSelection(source, query.criterion, query.count, tuple(query.exclude))
    return await asyncio.wrap_future(service.trainer.run(task, keep=dict))
