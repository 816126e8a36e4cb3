import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any

from fastapi import Query

from eigenwatch.api.requests import TheService, new_router
from eigenwatch.api.schemas.report import FleetReport, ReportQuery
from eigenwatch.monitoring.reporting.report import fleet_report

router = new_router("report")

# One at a time, so that no number of readers can take the database's connections from scoring.
_REPORTER = ThreadPoolExecutor(1, "report")


@router.get("/v1/report", response_model=FleetReport)
async def get_report(service: TheService, query: Annotated[ReportQuery, Query()]) -> Any:
    """How every monitor fared. `to` is now at the latest, and `from` is by default a week before it."""
    return await asyncio.wrap_future(_REPORTER.submit(fleet_report, service.store, query.span, query.labels))
