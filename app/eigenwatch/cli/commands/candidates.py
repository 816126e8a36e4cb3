"""`eigenwatch retrain`, `eigenwatch candidates`, `eigenwatch promote` and `eigenwatch dismiss`"""

from typing import Annotated, Any

import typer

from eigenwatch.cli import options

commands = typer.Typer()


@commands.command()
def retrain(
    monitor: options.Monitor,
    url: options.Url = options.DEFAULT_URL,
    token: options.Token = None,
    as_json: options.AsJson = False,
) -> None:
    """Train a candidate on clean stored history, and compare it with the live model."""
    from eigenwatch.cli import terminal
    from eigenwatch.client import NO_TABLE, Client, monitor_path

    with Client(url, token) as client, terminal.progress_bar() as on_progress:
        offer = client.run_job(monitor_path(monitor, "candidate"), NO_TABLE, None, on_progress)
    terminal.report(offer, as_json, _print_offer)


@commands.command()
def candidates(
    monitor: Annotated[str | None, typer.Argument(metavar="[MONITOR]", help="Show only this one's.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most candidates to list.")] = 1000,
    url: options.Url = options.DEFAULT_URL,
    token: options.Token = None,
    as_json: options.AsJson = False,
) -> None:
    """Show the candidates that wait for a decision, with their comparisons."""
    from eigenwatch.cli import terminal
    from eigenwatch.client import Client, monitor_path

    with Client(url, token) as client:
        if monitor is not None:
            return terminal.report(
                client.call("GET", monitor_path(monitor, "candidate")), as_json, _print_offer
            )
        found = client.listing("/v1/candidates", {}, limit)
    terminal.report(found, as_json, _print_offers)


@commands.command()
def promote(
    monitor: options.Monitor,
    version: Annotated[int, typer.Argument(metavar="VERSION", help="A candidate, or any other version.")],
    url: options.Url = options.DEFAULT_URL,
    token: options.Token = None,
    as_json: options.AsJson = False,
) -> None:
    """Put a version of the model live."""
    from eigenwatch.cli import terminal
    from eigenwatch.client import Client, monitor_path

    with Client(url, token) as client:
        changed = client.call("PATCH", monitor_path(monitor), json={"active_version": version})
    terminal.report(changed, as_json, lambda _: terminal.say(f"Version {version} of {monitor} is live."))


@commands.command()
def dismiss(
    monitor: options.Monitor,
    url: options.Url = options.DEFAULT_URL,
    token: options.Token = None,
    as_json: options.AsJson = False,
) -> None:
    """Turn down a monitor's candidate, and keep the live model."""
    from eigenwatch.cli import terminal
    from eigenwatch.client import Client, monitor_path

    with Client(url, token) as client:
        offer = client.call("POST", monitor_path(monitor, "candidate/dismiss"))
    terminal.report(offer, as_json, lambda _: terminal.say(f"Version {offer['version']} is dismissed."))


def _print_offers(page: dict[str, Any]) -> None:
    from eigenwatch.cli import terminal

    for offer in page["items"]:
        terminal.say(f"{offer['monitor']}: {offer['message']}")
    if not page["items"]:
        terminal.say("No candidate waits.")


def _print_offer(offer: dict[str, Any]) -> None:
    import shlex

    from eigenwatch.cli import terminal

    terminal.say(offer["message"])
    if labelled := offer["comparison"]["labelled"]:
        words = {True: "caught", False: "missed", None: "no samples"}
        rows = ([str(c["alarm_id"]), c["label"], words[c["live"]], words[c["candidate"]]] for c in labelled)
        terminal.print_table(("Alarm", "Label", "Live", "Candidate"), rows)
    if not offer["promoted"]:
        terminal.say(f"To put it live: eigenwatch promote {shlex.quote(offer['monitor'])} {offer['version']}")
