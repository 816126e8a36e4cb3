"""The fleet report, laid out for a person to read."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from eigenwatch.cli.terminal import duration, print_table, say
from eigenwatch.client import Json
from eigenwatch.domain.columns import listed

Columns = dict[str, Callable[[Json], str]]  # by heading, how to write an item's cell


def print_fleet_report(report: Json, limit: int) -> None:
    fleet = report["fleet"]
    say(f"Fleet report from {report['from']} to {report['to']}", "bold")
    say(f"  Monitors        {fleet['monitors']:,}")
    say(f"  In alarm        {_percent(fleet['share_in_alarm'])} of the time")
    say(f"  Unwatched       {_unwatched(fleet)}")
    say(f"  Alarms          {fleet['alarms']:,}, of which {fleet['unacknowledged']:,} unacknowledged")
    say(f"  To acknowledge  {_wait(fleet, 'median')} as a median, {_wait(fleet, 'max')} at most")

    blind = [unit for unit in report["monitors"] if unit["share_unwatched"]]
    blind.sort(key=lambda unit: -unit["share_unwatched"])
    _print_section("Needing attention now", report["attention"], _NEEDS, limit)
    _print_section("Worst units", [unit for unit in report["monitors"] if unit["alarms"]], _UNITS, limit)
    _print_section("Worst tags", report["top_tags"], _TAGS, limit)
    _print_section("Drifting tags", report["drifting_tags"], _DRIFTS, limit)
    _print_section("Least watched", blind, {"Unwatched": _unwatched}, limit)


def _print_section(title: str, items: Sequence[Json], columns: Columns, limit: int) -> None:
    say()
    say(title if items else f"{title}: none.", "bold")
    if items:
        rows = ([item["monitor"], *(cell(item) for cell in columns.values())] for item in items[:limit])
        print_table(["Monitor", *columns], rows)
    if len(items) > limit:
        say(f"Raise --limit to see {len(items) - limit:,} more.", "dim")


def _percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.001 else f"{share:.1%}"


def _wait(figures: Json, which: str) -> str:
    waits = figures["seconds_to_acknowledge"]
    return duration(waits[which]) if waits else "-"


def _unwatched(figures: Json) -> str:
    share, seconds = figures["share_unwatched"], figures["seconds_unwatched"]
    causes = ", ".join(
        f"{cause.replace('_', ' ')} {_percent(share * time / sum(seconds.values()))}"
        for cause, time in seconds.items()
        if time
    )
    return f"{_percent(share)} of the time" + (f" ({causes})" if causes else "")


_NEEDS: Columns = {
    "Reason": lambda need: need["reason"].replace("_", " "),
    "Why": lambda need: need["message"],
}
_UNITS: Columns = {
    "In alarm": lambda unit: _percent(unit["share_in_alarm"]),
    "Alarms": lambda unit: f"{unit['alarms']:,}",
    "Unacknowledged": lambda unit: f"{unit['unacknowledged']:,}",
    "Median wait": lambda unit: _wait(unit, "median"),
    "First to blame": lambda unit: unit["top_tags"][0]["tag"] if unit["top_tags"] else "-",
}
_TAGS: Columns = {"Tag": lambda blamed: blamed["tag"], "Alarms": lambda blamed: f"{blamed['alarms']:,}"}
_DRIFTS: Columns = {
    "For": lambda drift: duration(drift["seconds"]),
    "Now": lambda drift: drift["state"],
    "Drift": lambda drift: drift["message"],
}


def print_fleet(made: Json) -> None:
    units = made["monitors"]
    print_table(
        ("unit", "monitor", "site tags", "training rows"),
        ((unit["unit"], unit["monitor"], unit["site_tags"], f"{unit['rows']:,}") for unit in units),
    )
    concerned = defaultdict(list)
    for unit in units:
        for warning in unit["warnings"]:
            concerned[warning].append(unit["unit"])
    for warning, names in concerned.items():
        say(f"Warning for {listed(names)}: {warning}", "yellow")
    for name, reason in made["refused"].items():
        say(f"{name} has no monitor: {reason}", "red")
