"""Training of any kind, answered when it is done or at once with a job."""

import asyncio
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from fastapi import Header, Path
from fastapi.responses import JSONResponse

from eigenwatch.api.requests import TheService, new_router
from eigenwatch.api.schemas.models import Job
from eigenwatch.monitoring.service import Service
from eigenwatch.monitoring.training.isolation import Task
from eigenwatch.monitoring.training.models import Card

T = TypeVar("T")

router = new_router("models")

Prefer = Annotated[str, Header(description="`respond-async` answers at once, with a job to poll.")]
ACCEPTED: dict[int | str, dict[str, Any]] = {202: {"model": Job, "description": "Started; poll `Location`."}}


async def run_training(
    service: Service, monitor: str, prefer: str, task: Task[T], keep: Callable[[T], Card]
) -> Card | JSONResponse:
    if "respond-async" not in prefer.lower():
        return await asyncio.wrap_future(service.trainer.run(task, keep))
    job = await asyncio.to_thread(service.trainer.start_job, monitor, task, keep)
    headers = {"Location": f"/v1/jobs/{job.id}", "Preference-Applied": "respond-async"}
    return JSONResponse(Job.model_validate(job).model_dump(), 202, headers)


@router.get("/v1/jobs/{id}", response_model=Job)
def get_job(service: TheService, id: Annotated[str, Path(pattern="^[0-9a-z-]{1,64}$")]) -> Any:
    return service.trainer.job(id)
