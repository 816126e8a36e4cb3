from typing import Annotated, Any

from fastapi import Query, Request
from pydantic import Field

from eigenwatch.api.requests import new_router
from eigenwatch.api.schemas import common
from eigenwatch.api.schemas.common import Page, Reply, Timestamp
from eigenwatch.notifications.routes import Name

router = new_router("notifications")


class Target(Reply):
    route: str = Field(examples=["operators"])
    target: str = Field(description="Its name in the configuration.", examples=["mail"])
    service: str = Field(examples=["E-Mail"])
    failure: str | None = Field(description="Why the message was not taken; null if it was.")


class TargetState(Target):
    backlog: int = Field(description="The events that it has yet to be told of.", examples=[0])
    last_success_at: Timestamp | None
    failing: bool = Field(description="Events wait, and the last attempt to send them failed.")


class TrialQuery(common.Query):
    route: Name | None = Field(None, description="By default, every route.")


@router.get("/v1/notifications", response_model=Page[TargetState])
def list_targets(request: Request) -> Any:
    """How each target of each route stands. Routes are declared in the configuration file only."""
    return {"items": request.app.state.notifier.states(), "next": None}


@router.post("/v1/notifications/test", response_model=Page[Target])
def send_test_notification(request: Request, query: Annotated[TrialQuery, Query()]) -> Any:
    """Send a test message to each target, and tell what became of it."""
    return {"items": request.app.state.notifier.send_test(query.route), "next": None}
