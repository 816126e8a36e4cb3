import asyncio
from functools import partial
from typing import Annotated, Any

from fastapi import Query

from eigenwatch.api.requests import Actor, MonitorName, TheService, new_router
from eigenwatch.api.routes.jobs import ACCEPTED, Prefer, run_training
from eigenwatch.api.schemas import common
from eigenwatch.api.schemas.common import Page, page_of
from eigenwatch.api.schemas.monitors import MonitorsQuery
from eigenwatch.monitoring import fleet
from eigenwatch.monitoring.upkeep import offers
from eigenwatch.monitoring.upkeep.offers import Offer
from eigenwatch.monitoring.upkeep.retraining import Retraining

router = new_router("models")


@router.post("/v1/monitors/{name}/candidate", status_code=201, response_model=Offer, responses=ACCEPTED)
async def train_candidate(
    service: TheService,
    name: MonitorName,
    _: Annotated[common.Query, Query()],
    actor: Actor,
    prefer: Prefer = "",
) -> Any:
    """Train with the live version's options on clean stored history, and compare the two."""
    await asyncio.to_thread(fleet.overview, service.store, name)  # an unknown monitor gets no job
    retraining = Retraining(service.settings.database_url.get_secret_value(), name)
    keep = partial(offers.keep, service.store, name, actor=actor)
    return await run_training(service, name, prefer, retraining, keep)


@router.get("/v1/monitors/{name}/candidate")
def get_candidate(service: TheService, name: MonitorName) -> Offer:
    """The one that waits for a decision. To promote it, make its version the monitor's `active_version`."""
    return offers.get(service.store, name)


@router.post("/v1/monitors/{name}/candidate/dismiss")
def dismiss_candidate(service: TheService, name: MonitorName, actor: Actor) -> Offer:
    """Keep the live version."""
    return offers.dismiss(service.store, name, actor)


@router.get("/v1/candidates", response_model=Page[Offer])
def list_candidates(service: TheService, query: Annotated[MonitorsQuery, Query()]) -> Any:
    """All that wait for a decision, by monitor."""
    found = offers.page(service.store, query.cursor, query.limit + 1)
    return page_of(found, query.limit, lambda offer: offer.monitor)
