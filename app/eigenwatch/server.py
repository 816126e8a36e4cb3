"""Runs the service: checks the settings, migrates the database, starts the workers."""

import os
import signal
import tempfile
from collections.abc import Callable
from contextlib import closing, nullcontext
from functools import partial
from types import FrameType
from typing import Any

import uvicorn
from fastapi import FastAPI

from eigenwatch import logs
from eigenwatch.api.access import is_loopback
from eigenwatch.api.app import create_app
from eigenwatch.errors import InvalidError
from eigenwatch.metrics import SHARED_FOLDER_VARIABLE
from eigenwatch.monitoring.service import Service
from eigenwatch.settings import load_settings
from eigenwatch.storage.database import Database
from eigenwatch.storage.migrate import migrate
from eigenwatch.tuning import tune_process

DRAIN_SECONDS = 25  # within the 30 that orchestrators commonly allow


def serve(host: str, port: int, workers: int) -> None:
    settings = load_settings()
    if settings.admin_token is None and not is_loopback(host):
        raise InvalidError(
            f"Listening on '{host}' would let other machines in. Set EIGENWATCH_ADMIN_TOKEN to a long "
            "random secret (`openssl rand -hex 32` makes one), or leave out --host."
        )
    with closing(Database(settings.database_url.get_secret_value())) as database:
        migrate(database)
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(variable, "1")  # for training runs, whose threads would fight the workers
    shared_metrics = tempfile.TemporaryDirectory(prefix="eigenwatch-") if workers > 1 else nullcontext()
    with shared_metrics as folder:
        if folder:
            os.environ[SHARED_FOLDER_VARIABLE] = folder  # workers read it as they import the client
        uvicorn.run(
            f"{__name__}:{worker.__name__}",
            factory=True,
            host=host,
            port=port,
            workers=workers,
            log_config=logs.configuration(settings.log_level),
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=75,  # longer than a collector that posts once a minute stays quiet
            timeout_graceful_shutdown=DRAIN_SECONDS,
            timeout_worker_healthcheck=60,
        )


def worker() -> FastAPI:
    tune_process()
    service = Service(load_settings())
    _before_shutdown(service.events.release_pollers)
    return create_app(service)


def _before_shutdown(action: Callable[[], None]) -> None:
    """uvicorn tells an application of a shutdown only after the last request, which may be a long poll."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, partial(_then, action, signal.getsignal(number)))


def _then(action: Callable[[], None], handler: Any, number: int, frame: FrameType | None) -> None:
    action()
    handler(number, frame)
