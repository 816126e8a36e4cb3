import asyncio
from typing import Annotated, Any

from fastapi import Path, Query, Request, Response

from eigenwatch.api.requests import Actor, MonitorName, TheService, new_router
from eigenwatch.api.schemas.alarms import (
    Acceptance,
    Acknowledgement,
    Acknowledgements,
    Alarm,
    AlarmFigures,
    Alarms,
    AlarmsBetween,
    AlarmsQuery,
    Commenting,
    Events,
    EventsQuery,
    Labelling,
    Shelving,
)
from eigenwatch.api.schemas.common import MAX_ID, Between, Page, page_of
from eigenwatch.api.spreadsheet import CsvResponse, alarm_lines
from eigenwatch.domain import clock, lifecycle
from eigenwatch.monitoring.alarms import accepting, actions, figures

router = new_router("alarms")

AlarmId = Annotated[int, Path(ge=0, le=MAX_ID, examples=[7])]


@router.get("/v1/alarms", response_model=Alarms)
def list_alarms(service: TheService, query: Annotated[AlarmsQuery, Query()]) -> Any:
    """With `from` or `to`, those that were active at some time in that period."""
    store, wanted, limit = service.store, query.filter, query.limit + 1
    if query.order == "urgency":
        found = actions.page_by_urgency(store, wanted, query.rank, query.before, limit)
    else:
        found = actions.page(store, wanted, query.before, limit)
    totals = actions.totals(store, wanted) if query.totals else None
    return page_of(found, query.limit, query.cursor_after) | {"totals": totals}


@router.post("/v1/alarms/acknowledge", response_model=Page[Alarm])
def acknowledge_alarms(service: TheService, actor: Actor, body: Acknowledgements) -> Any:
    """Acknowledge all of these, or none. It takes ids and no filter, so that no unseen alarm is included."""
    return {"items": actions.acknowledge(service.store, body.ids, body.comment, actor), "next": None}


@router.get("/v1/alarms.csv", response_class=CsvResponse)
def export_alarms(service: TheService, query: Annotated[AlarmsBetween, Query()]) -> Response:
    """Every alarm that matches, newest first, for a spreadsheet."""
    return CsvResponse(alarm_lines(actions.pages(service.store, query.filter)), "alarms.csv")


@router.get("/v1/monitors/{name}/alarm-figures", response_model=AlarmFigures)
def get_alarm_figures(service: TheService, name: MonitorName, query: Annotated[Between, Query()]) -> Any:
    """The load that this monitor puts on its operators; by default over all its history."""
    return figures.alarm_figures(service.store, name, query.span)


@router.get("/v1/alarms/{id}", response_model=Alarm)
def get_alarm(service: TheService, id: AlarmId) -> Any:
    return actions.get(service.store, id)


@router.post("/v1/alarms/{id}/acknowledge", response_model=Alarm)
def acknowledge_alarm(
    service: TheService, id: AlarmId, actor: Actor, body: Acknowledgement | None = None
) -> Any:
    return actions.acknowledge(service.store, [id], body.comment if body else None, actor)[0]


@router.post("/v1/alarms/{id}/accept", response_model=Alarm)
def accept_alarm(service: TheService, id: AlarmId, actor: Actor, body: Acceptance | None = None) -> Any:
    """This is normal now: a new version goes live, and the monitor's alarms of this kind clear."""
    return accepting.accept(service.store, id, body.comment if body else None, actor)


@router.post("/v1/alarms/{id}/comments", response_model=Alarm)
def comment_on_alarm(service: TheService, id: AlarmId, actor: Actor, body: Commenting) -> Any:
    """Add a comment, whatever the alarm's state."""
    return actions.act(
        service.store, id, lambda alarm: lifecycle.comment(alarm, clock.now(), actor, body.comment), actor
    )


@router.post("/v1/alarms/{id}/shelve", response_model=Alarm)
def shelve_alarm(service: TheService, id: AlarmId, actor: Actor, body: Shelving) -> Any:
    """Take it off the operator's list for a time, with any later ones of its monitor, kind and subject."""
    until = clock.now() + round(body.seconds * clock.SECOND)
    return actions.act(
        service.store, id, lambda alarm: lifecycle.shelve(alarm, until, body.reason, actor), actor
    )


@router.post("/v1/alarms/{id}/unshelve", response_model=Alarm)
def unshelve_alarm(service: TheService, id: AlarmId, actor: Actor) -> Any:
    """End the shelf early. If the alarm is still active, it comes back unacknowledged."""
    return actions.unshelve(service.store, id, actor)


@router.put("/v1/alarms/{id}/label", response_model=Alarm)
def label_alarm(service: TheService, id: AlarmId, actor: Actor, body: Labelling) -> Any:
    """Name the fault that was behind it, for a classifier to learn from."""
    return actions.act(service.store, id, lambda alarm: lifecycle.label(alarm, body.label), actor)


@router.get("/v1/events", response_model=Events)
async def list_events(request: Request, service: TheService, query: Annotated[EventsQuery, Query()]) -> Any:
    """Every change to an alarm or a monitor, oldest first and with no gaps."""
    poll = asyncio.create_task(
        service.events.wait(query.after, query.limit, query.wait, query.monitor, query.alarm_id)
    )
    departure = asyncio.create_task(_until_disconnected(request))
    try:
        await asyncio.wait((poll, departure), return_when=asyncio.FIRST_COMPLETED)
        if not poll.done():
            departure.result()
            return {"items": [], "next": query.after}
        page = poll.result()
        return {"items": page.events, "next": page.next}
    finally:
        poll.cancel()  # which gives up its place
        departure.cancel()


async def _until_disconnected(request: Request) -> None:
    """The server does not stop a route whose client has gone; it only tells one that asks."""
    while (await request.receive())["type"] != "http.disconnect":
        pass
