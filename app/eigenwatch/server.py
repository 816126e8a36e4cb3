"""Runs the service: checks the settings, migrates the database, starts the workers."""

import gc
import logging
import logging.config
import os
import signal
import socket
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing, nullcontext
from functools import partial
from types import FrameType
from typing import Any

import uvicorn
from fastapi import FastAPI
from threadpoolctl import threadpool_limits

from eigenwatch import connectors, logs
from eigenwatch.api.access import is_loopback
from eigenwatch.api.app import create_app
from eigenwatch.configuration import load_configuration
from eigenwatch.connectors.puller import Puller
from eigenwatch.domain.errors import InvalidError, UnavailableError
from eigenwatch.metrics import SHARED_FOLDER_VARIABLE
from eigenwatch.monitoring.service import Service
from eigenwatch.monitoring.store import Store
from eigenwatch.monitoring.tokens import revoke_unvouched
from eigenwatch.monitoring.training.isolation import when_orphaned
from eigenwatch.notifications.notifier import Notifier
from eigenwatch.settings import load_settings
from eigenwatch.storage.admin.migrate import migrate
from eigenwatch.storage.database import Database

MIGRATION_SECONDS = 3600  # for one step of a migration, or to wait for another replica's
LONG_COLLECTION = 0.1  # seconds
SECONDS_TO_ANSWER = 5  # of the time to drain, in which training that has not ended is refused


def serve(host: str, port: int, workers: int) -> None:
    settings = load_settings()
    load_configuration(settings.config)  # to refuse a bad file before any worker starts
    connectors.check(settings)
    if settings.admin_token is None and not is_loopback(host):
        raise InvalidError(
            f"Listening on '{host}' would let other machines in. Set EIGENWATCH_ADMIN_TOKEN to a long "
            "random secret (`openssl rand -hex 32` makes one), or leave out --host."
        )
    _check_address(host, port)
    logging.getLogger("eigenwatch").addHandler(logging.NullHandler())  # a failed start is told once
    with closing(Database(settings.database_url.get_secret_value(), MIGRATION_SECONDS)) as database:
        migrate(database)
        revoke_unvouched(Store(database))
    if not settings.public_url:
        os.environ["EIGENWATCH_PUBLIC_URL"] = _own_url(host, port)
    if database.is_sqlite and workers > 1:
        workers = 1
        logging.config.dictConfig(logs.configuration(settings.log_level))
        logging.getLogger(__name__).info(
            "one worker serves: on SQLite, which has one writer, more are slower"
        )
    _allow_many_connections()
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(variable, "1")  # for training runs, whose threads would fight the workers
    shared = tempfile.TemporaryDirectory(prefix="ew-") if workers > 1 else nullcontext()
    with shared as folder:  # its name is short, as the paths of sockets in it must be
        if folder:
            os.environ["TMPDIR"] = folder  # workers end by a signal, and so never clean up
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
            timeout_graceful_shutdown=settings.drain_seconds,
            timeout_worker_healthcheck=60,
        )


def worker() -> FastAPI:
    threadpool_limits(1, "blas")  # on matrices this small, waking threads costs more than they save
    gc.freeze()  # the modules are here to stay, and to look them over would pause every request
    gc.set_threshold(250_000)  # more objects than a delivery to 5,000 monitors makes and frees again
    gc.callbacks.append(_SetAside())
    settings = load_settings()
    configuration = load_configuration(settings.config)
    service = Service(settings, configuration.sources)
    notifier = Notifier(service.database, configuration.routes, settings.public_url)
    notifier.start()
    service.on_stop.append(notifier.close)
    connectors.start(service)
    service.on_stop.append(Puller(service, configuration.sources).close)
    _before_shutdown(service.events.release_pollers)
    _before_shutdown(partial(service.trainer.stop_in, service.settings.drain_seconds - SECONDS_TO_ANSWER))
    when_orphaned(partial(signal.raise_signal, signal.SIGTERM))  # or it would keep the port from a restart
    return create_app(service, notifier)


class _SetAside:
    """After a long garbage collection, keeps what has survived out of later ones.

    That is mostly models, of a thousand objects each. They are still freed once nothing refers to them.
    """

    began = 0.0

    def __call__(self, phase: str, collection: dict[str, int]) -> None:
        if phase == "start":
            self.began = time.thread_time()
        elif collection["generation"] == 2 and time.thread_time() - self.began > LONG_COLLECTION:
            gc.freeze()


def _own_url(host: str, port: int) -> str:
    name = socket.gethostname() if host in ("0.0.0.0", "::", "") else host
    return f"http://[{name}]:{port}" if ":" in name else f"http://{name}:{port}"


def _check_address(host: str, port: int) -> None:
    """uvicorn would find out only after the migration, and say so among other lines of its log."""
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise UnavailableError(
            f"Cannot listen on {host}, port {port} ({cause}). Choose another --host or --port."
        ) from None


def _allow_many_connections() -> None:
    """The usual allowance of 1,024 open files is less than the waiting pollers alone may need."""
    if sys.platform == "linux":
        import resource

        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def _before_shutdown(action: Callable[[], None]) -> None:
    """uvicorn tells an application of a shutdown only after the last request, which may be a long poll."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, partial(_then, action, signal.getsignal(number)))


def _then(action: Callable[[], None], handler: Any, number: int, frame: FrameType | None) -> None:
    action()
    handler(number, frame)
