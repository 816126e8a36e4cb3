from typing import Literal

from fastapi import Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from eigenwatch import metrics
from eigenwatch.api.requests import TheService, new_router
from eigenwatch.api.schemas.common import Reply

router = new_router("operations")


class Health(Reply):
    status: Literal["ok"] = "ok"


@router.get("/healthz")
async def liveness() -> Health:
    """The process answers."""
    return Health()


@router.get("/readyz")
def readiness(service: TheService) -> Health:
    """The database answers too."""
    service.database.check()
    return Health()


@router.get("/metrics", response_class=PlainTextResponse)
def scrape(service: TheService, request: Request) -> Response:
    """For Prometheus."""
    text = metrics.exposition(service, request.app.state.notifier)
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
