"""The service's replies, laid out for a person to read."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from eigenwatch.cli.terminal import print_table, say
from eigenwatch.client import Json

_TAGS_PER_ALARM = 3
_ALARMS_PER_FILE = 20
_TAGS_PER_CARD = 60


def print_card(monitor: str, card: Json) -> None:
    status = "is live" if card["active"] else "is saved, but not live (that takes --activate)"
    say(f"Model {card['version']} of {monitor} {status}.", "green")
    say(f"  Method      {card['method']}")
    say(f"  Trained on  {card['rows']:,} rows of {len(card['tags']):,} tags")
    say(f"  Components  {card['components']}")
    say(f"  Limits      {', '.join(f'{name} {_number(limit)}' for name, limit in card['limits'].items())}")
    for sentence in card.get("summary") or ():
        say(sentence)
    if card.get("forecast"):
        _print_forecast(card["forecast"], card["tag_reports"])
    print_cautions(card)


def _print_forecast(forecast: Json, reports: Json) -> None:
    if found := forecast["false_alarms"]:
        per = "a week" if found["per"] == "week" else f"in {found['per']}"
        expected, low, high = (f"{found[name] or 0:,.10g}" for name in ("expected", "low", "high"))
        say()
        if found["expected"]:
            say(
                f"Expect about {expected} false alarms {per}; anything from {low} to {high} is likely.",
                "bold",
            )
        else:
            say(f"No false alarm in the trial. One of this length rules out more than {high} {per}.", "bold")
    if biases := list(forecast["smallest_biases"].items()):
        say()
        say(f"A lasting bias of this size alarms within {forecast['within']} samples, nine times in ten:")
        print_table(
            ("Tag", "Smallest bias", "Unit"),
            (
                (tag, _number(bias) if bias else "none alarms", reports[tag]["unit"] or "")
                for tag, bias in biases[:_TAGS_PER_CARD]
            ),
        )
    if len(biases) > _TAGS_PER_CARD:
        say(f"These are the first of {len(biases):,} tags; --json gives them all.", "dim")


def print_scores(scores: Json, *, stored: bool) -> None:
    counts = ", ".join(f"{count:,} {outcome}" for outcome, count in scores["counts"].items() if count)
    note = "" if stored else " This was a backtest: nothing is stored."
    say(f"Scored with model {scores['version']} of {scores['monitor']}: {counts or 'no rows'}.{note}")
    say()
    print_table(
        ("Statistic", "Limit", "Peak", "Over the limit"),
        (_summary(name, values, scores["limits"][name]) for name, values in scores["statistics"].items()),
    )
    say()
    alarms = scores["alarms"]
    if alarms:
        print_alarms(alarms[:_ALARMS_PER_FILE])
    else:
        say("No alarm was raised or cleared.")
    if len(alarms) > _ALARMS_PER_FILE:
        say(f"These are the first of {len(alarms):,} alarms; --json gives them all.", "dim")
    print_cautions(scores)


def print_alarms(alarms: Sequence[Json]) -> None:
    if not alarms:
        say("No alarms.")
        return
    print_table(("Id", "Monitor", "Kind", "Raised (UTC)", "State", "First out", "Latest"), map(_row, alarms))


def print_alarm_page(page: Json) -> None:
    print_alarms(page["items"])
    for alarm in page["items"]:
        print_notes(alarm)
    if page["next"] is not None:
        say("There are older alarms; raise --limit to see them.", "dim")


def print_notes(alarm: Json) -> None:
    """The comments, which have no room in the table."""
    for said in alarm["comments"]:
        say(f"Alarm {alarm['id']}, {said['by']} at {_time(said['at'])} UTC: {said['text']}")


def print_acceptance(alarm: Json) -> None:
    say(f"Alarm {alarm['id']} is accepted and cleared. A new model of {alarm['monitor']} is live.", "green")


def print_alarm_change(alarm: Json, units: Mapping[str, str]) -> None:
    """An alarm as news: cleared, or raised and why."""
    if alarm["state"] == "cleared":
        say(f"Alarm {alarm['id']} cleared at {_time(alarm['cleared_at'])} UTC.", "green")
        return
    if alarm["kind"] == "drift":
        say(f"Drift alarm {alarm['id']} raised at {_time(alarm['raised_at'])} UTC.", "bold yellow")
        say(alarm["message"])
        return
    say(f"Alarm {alarm['id']} raised at {_time(alarm['raised_at'])} UTC. The tags to look at:", "bold red")
    rows = (
        (
            culprit["tag"],
            f"{culprit['share']:.0%}",
            _number(culprit["value"]),
            _number(culprit["expected"]),
            units[culprit["tag"]],
        )
        for culprit in alarm["contributions"][:_TAGS_PER_ALARM]
    )
    print_table(("Tag", "Share", "Reads", "Expected", "Unit"), rows)


def _summary(name: str, values: Sequence[float | None], limit: float) -> tuple[str, ...]:
    scored = [value for value in values if value is not None]
    over = sum(value > limit for value in scored)
    share = f"{over:,} of {len(scored):,} ({over / len(scored):.1%})" if scored else "-"
    return name, _number(limit), _number(max(scored, default=None)), share


def _row(alarm: Json) -> tuple[str, ...]:
    state = alarm["state"]
    if alarm["cleared_at"]:
        lasted = datetime.fromisoformat(alarm["cleared_at"]) - datetime.fromisoformat(alarm["raised_at"])
        state += f" after {timedelta(seconds=round(lasted.total_seconds()))}"
    if alarm["acknowledged"]:
        state += ", acknowledged"
    if alarm["comment"]:
        state += f": {alarm['comment']}"
    is_process = alarm["kind"] == "process"
    first_out = _shares(alarm["first_out"] if is_process else [])
    latest = _shares(alarm["contributions"] if is_process else []) or alarm["message"]
    diagnosis = f"; diagnosis: {alarm['diagnosis']['fault']}" if alarm["diagnosis"] else ""
    return (
        str(alarm["id"] or "-"),  # a backtest's alarms are not stored, so they have none
        alarm["monitor"],
        alarm["kind"],
        _time(alarm["raised_at"]),
        state,
        first_out or "-",
        latest + diagnosis,
    )


def _shares(culprits: Sequence[Json]) -> str:
    return ", ".join(f"{culprit['tag']} {culprit['share']:.0%}" for culprit in culprits[:_TAGS_PER_ALARM])


def print_cautions(reply: Json) -> None:
    dropped = reply.get("dropped_tags", {})
    for reason in dict.fromkeys(dropped.values()):
        say(f"  Dropped     {', '.join(tag for tag in dropped if dropped[tag] == reason)}: {reason}")
    for warning in reply["warnings"]:
        say(f"Warning: {warning}", "yellow")


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:.5g}"


def _time(timestamp: str) -> str:
    return f"{datetime.fromisoformat(timestamp):%Y-%m-%d %H:%M:%S}"
