from typing import Annotated, Any

from fastapi import Path, Query

from eigenwatch import clock
from eigenwatch.api.requests import Actor, TheService, new_router
from eigenwatch.api.schemas.alarms import Acknowledgement, Alarm, AlarmsQuery, Events, EventsQuery
from eigenwatch.api.schemas.common import MAX_ID, Page, page_of
from eigenwatch.monitoring import alarms, lifecycle

router = new_router("alarms")

AlarmId = Annotated[int, Path(ge=0, le=MAX_ID, examples=[7])]


@router.get("/v1/alarms", response_model=Page[Alarm])
def list_alarms(service: TheService, query: Annotated[AlarmsQuery, Query()]) -> Any:
    """Newest first. `from` and `to` apply to `raised_at`."""
    found = alarms.page(service.store, query.filter, query.before, query.limit + 1)
    return page_of(found, query.limit, lambda alarm: f"{alarm.raised_at}_{alarm.id}")


@router.get("/v1/alarms/{id}", response_model=Alarm)
def get_alarm(service: TheService, id: AlarmId) -> Any:
    return alarms.get(service.store, id)


@router.post("/v1/alarms/{id}/acknowledge", response_model=Alarm)
def acknowledge_alarm(
    service: TheService, id: AlarmId, actor: Actor, body: Acknowledgement | None = None
) -> Any:
    comment = body.comment if body else None
    return alarms.act(
        service.store, id, lambda alarm: lifecycle.acknowledge(alarm, clock.now(), actor, comment), actor
    )


@router.get("/v1/events", response_model=Events)
async def list_events(service: TheService, query: Annotated[EventsQuery, Query()]) -> Any:
    """Every change to an alarm or a monitor, oldest first and with no gaps."""
    page = await service.events.wait(query.after, query.limit, query.wait, query.monitor, query.alarm_id)
    return {"items": page.events, "next": page.next}
