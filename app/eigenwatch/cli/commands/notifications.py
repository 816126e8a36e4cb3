"""`eigenwatch test-notifications`"""

from typing import Annotated, Any

import typer

from eigenwatch.cli import options

commands = typer.Typer()


@commands.command("test-notifications")
def send_test(
    route: Annotated[str | None, typer.Argument(metavar="[ROUTE]", help="By default, every route.")] = None,
    url: options.Url = options.DEFAULT_URL,
    token: options.Token = None,
    as_json: options.AsJson = False,
) -> None:
    """Have the service send a test message to each target."""
    from eigenwatch.cli import terminal
    from eigenwatch.client import Client

    with Client(url, token) as client:
        trials = client.call("POST", "/v1/notifications/test", {"route": route})
    terminal.report(trials, as_json, _print_trials)
    if any(trial["failure"] for trial in trials["items"]):
        raise typer.Exit(1)


def _print_trials(trials: dict[str, Any]) -> None:
    from eigenwatch.cli.terminal import print_table

    rows = ((t["route"], t["target"], t["service"], t["failure"] or "Sent.") for t in trials["items"])
    print_table(("Route", "Target", "Service", "Outcome"), rows)
