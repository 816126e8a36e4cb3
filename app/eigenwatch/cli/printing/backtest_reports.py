"""Evaluations side by side, with a column for each candidate."""

from collections.abc import Callable, Iterator
from datetime import datetime

from eigenwatch.cli.terminal import duration, print_table, say
from eigenwatch.client import Json

_NOTABLE = 0.01  # of the quiet time

_FIGURES: dict[str, Callable[[Json], str]] = {
    "False alarms a week": lambda figures: _number(figures["alarms_per_week"], ".2f"),
    "False alarms": lambda figures: _number(figures["false_alarms"], ","),
    "Quiet time": lambda figures: duration(figures["quiet_days"] * 86_400) if figures["quiet_days"] else "-",
    "In alarm while quiet": lambda figures: _number(figures["share_in_alarm"], ".1%"),
    "Drift alarms": lambda figures: _number(figures["drift_alarms"], ","),
    "Sensor alarms": lambda figures: _number(figures["sensor_alarms"], ","),
    "Acceptances": lambda figures: _number(figures["acceptances"], ","),
}


def print_comparison(comparison: Json) -> None:
    candidates = comparison["candidates"]
    evaluations = [candidate["evaluation"] for candidate in candidates]
    rows = [[label, *map(cell, evaluations)] for label, cell in _FIGURES.items()]
    if evaluations[0]["failures"]:
        rows.append(
            ["Failures caught", *(f"{e['caught']} of {e['caught'] + e['missed']}" for e in evaluations)]
        )
    for verdicts in zip(*(evaluation["failures"] for evaluation in evaluations), strict=True):
        start = datetime.fromisoformat(verdicts[0]["start"])
        rows.append([f"  {start:%Y-%m-%d %H:%M} UTC", *map(_verdict, verdicts)])
    say(f"A backtest of {comparison['monitor']}. Nothing is stored.")
    say()
    print_table(["", *map(_name, candidates)], rows)

    concerned: dict[str, list[str]] = {}
    for candidate in candidates:
        for caution in _cautions(candidate):
            concerned.setdefault(caution, []).append(_name(candidate))
    for caution, names in concerned.items():
        whose = "" if len(names) == len(candidates) else f" for {', '.join(names)}"
        say(f"Warning{whose}: {caution}", "yellow")


def _name(candidate: Json) -> str:
    version, method = candidate["version"], candidate["method"]
    return f"version {version} ({method})" if version else f"new {method}"


def _verdict(failure: Json) -> str:
    if failure["caught"]:
        delay = failure["delay"]
        when = f"{duration(-delay)} early" if delay < 0 else f"after {duration(delay)}"
        return f"caught {when}: {failure['top_tag']}" if failure["top_tag"] else f"caught {when}"
    if not failure["rows"]:
        return "no data"
    notes = [f"a {kind} alarm came" for kind in failure["other_alarms"]]
    if failure["standing_since"]:
        stood = datetime.fromisoformat(failure["start"]) - datetime.fromisoformat(failure["standing_since"])
        notes.insert(0, f"in alarm since {duration(stood.total_seconds())} before")
    return "; ".join(["missed", *notes])


def _cautions(candidate: Json) -> Iterator[str]:
    yield from candidate["warnings"]
    figures = candidate["evaluation"]
    if (learnt := figures["share_learnt"] or 0) >= _NOTABLE:
        yield f"{learnt:.0%} of the quiet time is in the training period. Expect more alarms on new rows."
    if (unscorable := figures["share_unscorable"] or 0) >= _NOTABLE:
        yield f"{unscorable:.0%} of the quiet time has too few values to score, so no alarm could come in it."
    if any(failure["standing_since"] and not failure["caught"] for failure in figures["failures"]):
        yield (
            "An alarm that already stood catches nothing. If it was an early warning, give --lead; "
            "if an operator would have accepted it, give --accept-after."
        )


def _number(value: float | None, style: str) -> str:
    return "-" if value is None else format(value, style)
