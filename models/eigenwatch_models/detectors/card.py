"""What was trained and how, as plain JSON."""

from typing import Any, NotRequired, TypedDict

from ..methods import METHODS
from ..options import MAX_WIDTH, Options
from ..persistence import Archive, require

MAX_STATISTICS = 8


class ModeCard(TypedDict):
    mode: int
    role: str  # running, stopped, transition or accepted
    name: str
    tags: dict[str, float]  # those that set it apart, and what they read in it
    rows: int


class Card(TypedDict):
    """The method's `Projection.details` stand beside these."""

    method: str
    tags: list[str]
    outputs: list[str]
    context: NotRequired[list[str]]
    angles: NotRequired[list[str]]
    components: int
    expansion: str
    alpha: float
    limits: dict[str, float]
    alarm_limits: NotRequired[dict[str, float]]
    limit_kind: str
    modes: NotRequired[list[ModeCard]]
    baseline_half_life: NotRequired[float | None]
    lags: int
    smoothing: float | None
    rows: int
    dropped_tags: dict[str, str]
    rest_at_zero: NotRequired[list[str]]
    warnings: list[str]
    summary: list[str]
    set_aside: list[dict[str, Any]]
    held_out_false_alarm_rate: float | None
    variance_explained: float
    omitted: NotRequired[list[dict[str, Any]]]
    options: NotRequired[dict[str, Any]]  # the service's query that gives this model again


def read_card(archive: Archive) -> Card:
    card: Card = archive.json("card", dict)
    tags, limits, lags = card["tags"], card["limits"], card["lags"]
    Options(card["method"], card["components"], card["alpha"], card["limit_kind"], lags, card["smoothing"])
    kinds = {"tags": list, "lags": int, "rows": int, "dropped_tags": dict, "warnings": list, "outputs": list}
    require(all(isinstance(card.get(key), kind) for key, kind in kinds.items()), "bad card")
    require(all(isinstance(tag, str) for tag in tags + card["outputs"]), "bad tags")
    require(len(set(tags)) == len(tags), "repeated tags")
    require(0 < len(tags) * (lags + 1) <= MAX_WIDTH, "bad number of tags")
    require(list(limits)[:2] == ["t2", "spe"] and len(limits) <= MAX_STATISTICS, "bad statistics")
    require(all(isinstance(limit, float) and limit > 0 for limit in limits.values()), "bad limits")
    alarm_limits = card.get("alarm_limits", limits)
    require(list(alarm_limits) == list(limits), "bad alarm limits")
    require(all(alarm_limits[name] >= limit for name, limit in limits.items()), "bad alarm limits")
    require(card["method"] in METHODS, "unknown method")
    resting = card.get("rest_at_zero", [])
    require(isinstance(resting, list) and all(tag in tags for tag in resting), "bad rest_at_zero")
    return card
