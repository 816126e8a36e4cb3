"""`eigenwatch alarms`, `eigenwatch accept`, `eigenwatch comment` and `eigenwatch report`"""

from typing import Annotated

import typer

from eigenwatch.cli import options

commands = typer.Typer()


@commands.command()
def alarms(
    monitor: Annotated[str | None, typer.Option(help="Only this monitor's.")] = None,
    label: options.Labels = None,
    state: Annotated[str | None, typer.Option(help="Only the active, or the cleared.")] = None,
    kind: Annotated[str | None, typer.Option(help="Only one kind: process, drift, sensor or feed.")] = None,
    acknowledged: Annotated[
        bool | None,
        typer.Option("--acknowledged/--unacknowledged", help="Only those seen to, or those still waiting."),
    ] = None,
    start: Annotated[
        str | None, typer.Option("--from", help="Active at or after this time, such as 2024-03-01T00:00:00Z.")
    ] = None,
    end: Annotated[str | None, typer.Option("--to", help="Raised by this time.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most alarms to list.")] = 20,
    url: options.Url = options.DEFAULT_URL,
    token: options.Token = None,
    as_json: options.AsJson = False,
) -> None:
    """List alarms, newest first, with the tags to look at."""
    from eigenwatch.cli import terminal
    from eigenwatch.cli.printing import reports
    from eigenwatch.client import Client

    filters = {"monitor": monitor, "label": label, "state": state, "kind": kind, "acknowledged": acknowledged}
    with Client(url, token) as client:
        found = client.listing("/v1/alarms", filters | {"from": start, "to": end}, limit)
    terminal.report(found, as_json, reports.print_alarm_page)


@commands.command()
def accept(
    alarm_id: Annotated[int, typer.Argument(metavar="ALARM", help="The id of a process or drift alarm.")],
    comment: Annotated[str | None, typer.Option(help="Why it is normal, in quotes.")] = None,
    url: options.Url = options.DEFAULT_URL,
    token: options.Token = None,
    as_json: options.AsJson = False,
) -> None:
    """Teach a monitor that an alarm's state is normal now."""
    from eigenwatch.cli import terminal
    from eigenwatch.cli.printing import reports
    from eigenwatch.client import Client

    with Client(url, token) as client:
        alarm = client.accept(alarm_id, comment)
    terminal.report(alarm, as_json, reports.print_acceptance)


@commands.command()
def comment(
    alarm_id: Annotated[int, typer.Argument(metavar="ALARM", help="The alarm's id.")],
    text: Annotated[str, typer.Argument(metavar="TEXT", help="The comment, in quotes.")],
    url: options.Url = options.DEFAULT_URL,
    token: options.Token = None,
    as_json: options.AsJson = False,
) -> None:
    """Add a comment to an alarm."""
    from eigenwatch.cli import terminal
    from eigenwatch.cli.printing import reports
    from eigenwatch.client import Client

    with Client(url, token) as client:
        alarm = client.comment(alarm_id, text)
    terminal.report(alarm, as_json, reports.print_notes)


@commands.command()
def report(
    start: Annotated[
        str | None, typer.Option("--from", help="Such as 2024-03-01; by default a week before the end.")
    ] = None,
    end: Annotated[
        str | None, typer.Option("--to", help="Such as 2024-04-01T06:00Z; by default now.")
    ] = None,
    label: options.Labels = None,
    limit: Annotated[int, typer.Option(min=1, help="The most rows in each table.")] = 20,
    url: options.Url = options.DEFAULT_URL,
    token: options.Token = None,
    as_json: options.AsJson = False,
) -> None:
    """Show how all monitors fared over a period, and which need attention."""
    from eigenwatch.cli import terminal
    from eigenwatch.cli.printing import fleet_reports
    from eigenwatch.client import Client

    with Client(url, token) as client:
        reply = client.call("GET", "/v1/report", {"from": start, "to": end, "label": label})
    terminal.report(reply, as_json, lambda reply: fleet_reports.print_fleet_report(reply, limit))
