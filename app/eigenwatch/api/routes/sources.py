from typing import Any

from pydantic import Field

from eigenwatch.api.requests import TheService, new_router
from eigenwatch.api.schemas.common import Page, Reply, Timestamp
from eigenwatch.monitoring.sources.states import source_states

router = new_router("sources")


class SourceState(Reply):
    name: str = Field(description="Its name in the configuration.", examples=["historian"])
    type: str = Field(examples=["sql"])
    has_history: bool = Field(description="Whether a monitor can be trained from it.")
    connected: bool
    last_delivery_at: Timestamp | None = Field(description="By the service's clock.")
    checkpoint: Timestamp | None = Field(description="The source's time up to which all is stored.")
    lag_seconds: float | None = Field(description="How far the checkpoint is behind the clock.")
    error: str | None = Field(description="The last one, until a delivery succeeds.")


@router.get("/v1/sources", response_model=Page[SourceState])
def list_sources(service: TheService) -> Any:
    """How each source stands. Sources are declared in the configuration file only."""
    return {"items": source_states(service.database, service.sources), "next": None}
