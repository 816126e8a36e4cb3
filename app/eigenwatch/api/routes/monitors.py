from typing import Annotated, Any

from fastapi import Query

from eigenwatch.api.requests import Actor, MonitorName, TheService, new_router
from eigenwatch.api.schemas.common import Page, page_of
from eigenwatch.api.schemas.monitors import Monitor, MonitorPatch, MonitorsQuery, Retention, RetentionQuery
from eigenwatch.monitoring import control, fleet
from eigenwatch.monitoring.history import tidying

router = new_router("monitors")


@router.get("/v1/monitors", response_model=Page[Monitor])
def list_monitors(service: TheService, query: Annotated[MonitorsQuery, Query()]) -> Any:
    """By name."""
    found = fleet.overviews(service.store, query.cursor, query.limit + 1, labels=query.labels)
    return page_of([Monitor.of(overview) for overview in found], query.limit, lambda monitor: monitor.name)


@router.get("/v1/monitors/{name}")
def get_monitor(service: TheService, name: MonitorName) -> Monitor:
    return Monitor.of(fleet.overview(service.store, name))


@router.patch("/v1/monitors/{name}")
def change_monitor(service: TheService, name: MonitorName, patch: MonitorPatch, actor: Actor) -> Monitor:
    """Set the model version, policy or labels, join the site feed, or go out of service."""
    control.change(service.store, name, patch.model_dump(mode="json", exclude_unset=True), actor)
    return get_monitor(service, name)


@router.get("/v1/monitors/{name}/retention")
def foresee_retention(
    service: TheService, name: MonitorName, query: Annotated[RetentionQuery, Query()]
) -> Retention:
    """How many stored samples the policy's `retention_days` would delete, if it were `days`."""
    return Retention.model_validate(tidying.foresee_expiry(service.store, name, query.days))


@router.post("/v1/monitors/{name}/reset")
def reset_monitor(service: TheService, name: MonitorName, actor: Actor) -> Monitor:
    """Start the stream afresh, so that older data can follow. Active alarms clear; the history stays."""
    control.reset(service.store, name, actor)
    return get_monitor(service, name)


@router.delete("/v1/monitors/{name}", status_code=204)
def delete_monitor(service: TheService, name: MonitorName, actor: Actor) -> None:
    """Remove the monitor with its models, samples and alarms. Its events stay."""
    control.delete(service.store, name, actor)
