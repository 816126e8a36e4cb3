"""`eigenwatch demo` and `eigenwatch examples`"""

import itertools
import signal
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from eigenwatch.cli.options import DEFAULT_PORT

if TYPE_CHECKING:
    from eigenwatch.client import Client
    from eigenwatch.demo.feed import ReactorFeed

commands = typer.Typer()

_STOP_SIGNALS = [stop for stop in signal.Signals if stop.name in {"SIGINT", "SIGTERM", "SIGHUP"}]


@commands.command()
def demo(
    port: Annotated[
        int | None,
        typer.Option(
            min=1, max=65535, help=f"The port to serve on; by default {DEFAULT_PORT} if it is free."
        ),
    ] = None,
) -> None:
    """Watch a simulated reactor go wrong, live.

    It needs no set-up and keeps nothing. Stop it with Ctrl+C.
    """
    for stop in _STOP_SIGNALS:
        signal.signal(stop, _interrupt_once)
    with suppress(KeyboardInterrupt):
        _narrate(port)


@commands.command()
def examples(folder: Annotated[Path, typer.Argument(help="Where to write them.")] = Path()) -> None:
    """Write the tutorial's three CSV files, from the simulated reactor."""
    from eigenwatch.demo.examples import write_examples

    for file in write_examples(folder):
        typer.echo(f"Wrote {file}.")


def _interrupt_once(*_: object) -> NoReturn:
    """Unwind, so that the service is stopped. An impatient second signal must not cut that short."""
    for stop in _STOP_SIGNALS:
        signal.signal(stop, signal.SIG_IGN)
    raise KeyboardInterrupt


def _narrate(port: int | None) -> None:
    from eigenwatch.cli.printing import diagnosis_reports, reports
    from eigenwatch.cli.terminal import say
    from eigenwatch.client import Client, monitor_path
    from eigenwatch.demo import feed
    from eigenwatch.demo.service import free_port, temporary_service

    say("Starting Eigenwatch on a temporary database.", "bold")
    with temporary_service(port or free_port(DEFAULT_PORT)) as url, Client(url) as client:
        say(f"  Console  {url}/")
        say(f"  API      {url}/docs")
        say("  Stop     Ctrl+C")
        say()

        say("Training on two hours of a simulated reactor, in two grades and changing weather.", "bold")
        reactor = feed.ReactorFeed()
        card = client.run_job(monitor_path(feed.MONITOR, "models"), reactor.history(), None, None)
        reports.print_card(feed.MONITOR, card)
        say()
        say("Learning the faults that the plant has seen before.", "bold")
        card = client.train_classifier(feed.MONITOR, reactor.past_faults(), {"label": feed.LABEL})
        diagnosis_reports.print_classifier(card)
        _stream(client, reactor, f"{url}/#/monitors/{feed.MONITOR}?last=3600")


def _stream(client: "Client", reactor: "ReactorFeed", link: str) -> None:
    """Tell the story, and what the service makes of it."""
    from eigenwatch.cli.printing import diagnosis_reports, reports
    from eigenwatch.cli.terminal import say
    from eigenwatch.client import monitor_path
    from eigenwatch.demo import feed, story
    from eigenwatch.demo.plant import TAGS

    announced = set()
    for phase in itertools.chain(story.PAST, story.future()):
        say()
        say(f"{phase.headline} at {reactor.clock:%Y-%m-%d %H:%M:%S} UTC.", "bold")
        if phase.detail:
            say(phase.detail)
        is_quiet = True
        for batch in reactor.stream(phase):
            for alarm in client.upload(monitor_path(feed.MONITOR, "samples"), batch, None)["alarms"]:
                is_quiet = False
                reports.print_alarm_change(alarm, units=TAGS)
            for alarm in client.listing("/v1/alarms", {"kind": "process", "state": "active"}, 1)["items"]:
                if (diagnosis := alarm["diagnosis"]) and (alarm["id"], diagnosis["fault"]) not in announced:
                    announced.add((alarm["id"], diagnosis["fault"]))
                    diagnosis_reports.print_diagnosis(diagnosis)
                    say(f"Watch it live at {link}", "bold")
        if phase.grade and is_quiet:
            say("The grade change raised no alarm.", "green")
