from typing import Any

from eigenwatch.api.requests import TheService, new_router
from eigenwatch.api.schemas.common import Page
from eigenwatch.api.schemas.sources import SourceState
from eigenwatch.monitoring.sources.states import source_states

router = new_router("sources")


@router.get("/v1/sources", response_model=Page[SourceState])
def list_sources(service: TheService) -> Any:
    """How each source stands. Sources are declared in the configuration file only."""
    return {"items": source_states(service.database, service.sources), "next": None}
