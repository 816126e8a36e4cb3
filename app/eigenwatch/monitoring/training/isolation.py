"""Runs heavy work in a process of its own, so that it can neither stall scoring nor take the service down."""

import contextlib
import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, TypeVar

from eigenwatch.domain.errors import EigenwatchError, InvalidError, TooLargeError
from eigenwatch_models import ModelError
from eigenwatch_models.arrays import Progress

T = TypeVar("T")
Task = Callable[[Progress], T]  # must pickle

HEARTBEAT = 1.0  # seconds between reports, when the task has nothing new to say
_OUT_OF_MEMORY = "The run stopped, most likely for lack of memory. Use fewer rows, tags or lags."

if "forkserver" in multiprocessing.get_all_start_methods():
    _processes: Any = multiprocessing.get_context("forkserver")
    _processes.set_forkserver_preload(["eigenwatch.monitoring.preload"])
else:
    _processes = multiprocessing.get_context("spawn")


def run_apart(task: Task[T], progress: Progress) -> T:
    """The task's result or its exception. `progress` is called at least every HEARTBEAT."""
    ours, theirs = _processes.Pipe(duplex=False)
    process = _processes.Process(target=_work, args=(task, theirs), daemon=True)
    kind, news = "progress", (0.0, "starting")
    try:
        progress(*news)  # which may call the run off
        with theirs:
            process.start()
        while kind == "progress":
            progress(*news)
            if ours.poll(HEARTBEAT):
                kind, news = ours.recv()
    except (EOFError, ConnectionError):  # it died at work, or while it took the task in
        raise TooLargeError(_OUT_OF_MEMORY) from None
    finally:
        if process.pid:
            process.kill()
            process.join()
        ours.close()
    if isinstance(news, Exception):
        raise news
    result: T = news  # type: ignore[assignment]
    return result


def when_orphaned(action: Callable[[], object]) -> None:
    """In a process that another one started, call `action` once that one has gone."""
    if parent := multiprocessing.parent_process():

        def watch() -> None:
            parent.join()
            action()

        threading.Thread(target=watch, daemon=True).start()


def _work(task: Task[Any], parent: Connection) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # these may reach the whole group; the service decides
        signal.signal(number, signal.SIG_IGN)
    when_orphaned(partial(os._exit, 1))
    with contextlib.suppress(AttributeError, OSError):  # where the system has them
        os.nice(10)
        Path("/proc/self/oom_score_adj").write_text("1000")  # short of memory, end this, not the service
    try:
        parent.send(("result", task(lambda *news: parent.send(("progress", news)))))
    except ModelError as error:
        parent.send(("error", InvalidError(str(error))))
    except MemoryError:
        parent.send(("error", TooLargeError(_OUT_OF_MEMORY)))
    except EigenwatchError as error:
        parent.send(("error", error))
    except Exception:
        parent.send(("error", RuntimeError(traceback.format_exc())))
