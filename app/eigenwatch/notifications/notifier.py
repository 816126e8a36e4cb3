"""All the routes of a service. Each target has a lease, a thread and a place in the event log of its own."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from eigenwatch.domain.errors import NotFoundError
from eigenwatch.monitoring.runner import Runner, Tenure, close_all
from eigenwatch.notifications import messages
from eigenwatch.notifications.backlog import backlog
from eigenwatch.notifications.courier import Courier, Target
from eigenwatch.notifications.routes import Route
from eigenwatch.storage import leases
from eigenwatch.storage.database import Connection, Database

FAREWELL = 3  # seconds that a shutdown waits for messages on their way; the rest are sent again


class Trial(NamedTuple):
    route: str
    target: str
    service: str
    failure: str | None


class TargetState(NamedTuple):
    route: str
    target: str
    service: str
    backlog: int
    last_success_at: int | None
    failure: str | None

    @property
    def failing(self) -> bool:
        return self.failure is not None


class Notifier:
    def __init__(self, database: Database, routes: Mapping[str, Route], public_url: str) -> None:
        self._database = database
        self._console = public_url.rstrip("/")
        self._targets = [target for name, route in routes.items() for target in _targets(name, route)]
        self._runners = [Runner(database, t.lease, partial(self._serve, t)) for t in self._targets]

    def start(self) -> None:
        """Call it before taking samples: a new target begins at the present end of the event log."""
        for target in self._targets:
            with self._database.write() as db:
                leases.enrol(db, target.lease)
        for runner in self._runners:
            runner.start()

    def close(self) -> None:
        close_all(self._runners, FAREWELL)

    def states(self) -> list[TargetState]:
        """From the database, so every worker gives the same."""
        with self._database.read() as db:
            return [_state(db, target) for target in self._targets]

    def send_test(self, route: str | None) -> list[Trial]:
        """To the targets of one route or of all, at once and without retries."""
        chosen = [target for target in self._targets if route in (None, target.route)]
        if not chosen:
            known = ", ".join(dict.fromkeys(target.route for target in self._targets))
            raise NotFoundError(
                f"There is no route '{route}'. The routes are {known}."
                if known
                else "The service has no routes. Declare them in a file, and give it to `serve --config`."
            )
        with ThreadPoolExecutor(len(chosen)) as pool:
            return list(pool.map(self._try, chosen))

    def _try(self, target: Target) -> Trial:
        failure = target.send(messages.trial(target.route, self._console))
        return Trial(target.route, target.name, target.service, failure)

    def _serve(self, target: Target, tenure: Tenure) -> None:
        Courier(self._database, target, self._console, tenure).run()


def _targets(name: str, route: Route) -> Iterator[Target]:
    from eigenwatch.notifications.sending import recipients  # so a service without routes need not load it

    for label, url in route.targets.items():
        for number, recipient in enumerate(recipients(url), start=1):
            numbered = label if number == 1 else f"{label}.{number}"
            yield Target(name, numbered, recipient.service, route, recipient.send)


def _state(db: Connection, target: Target) -> TargetState:
    lease = leases.find(db, target.lease)
    assert lease, "it was enrolled at the start"
    waiting = len(backlog(db, target.rules, lease.published).events)
    return TargetState(target.route, target.name, target.service, waiting, lease.succeeded_at, lease.failure)
