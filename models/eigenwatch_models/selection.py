"""Sequential floating forward search (Pudil, Novovičová and Kittler 1994)."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from numpy.typing import ArrayLike

from .diagnosis.criteria import CRITERIA, Moments
from .diagnosis.labelled import prepare
from .errors import ModelError

Tags = frozenset[int]
Merit = Callable[[Tags], float]

MAX_COUNT = 50
OVERSHOOT = 2  # the search goes so many tags past the count, since it finds better subsets on its way back


@dataclass(frozen=True)
class Selection:
    """`values[i]` is the criterion of the first i + 1 `tags`."""

    criterion: str
    higher_is_better: bool
    tags: list[str]
    values: list[float]
    dropped_tags: dict[str, str]
    warnings: list[str]


def select_tags(
    values: ArrayLike, tags: Sequence[str], labels: Sequence[object], criterion: str = "j2", count: int = 10
) -> Selection:
    """The `count` tags that together separate the classes best, each being the best next step among them."""
    if criterion not in CRITERIA:
        raise ModelError(f"criterion is {criterion!r}; use one of {', '.join(CRITERIA)}.")
    if not 1 <= count <= MAX_COUNT:
        raise ModelError(f"count is {count}; give a whole number from 1 to {MAX_COUNT}.")
    table = prepare(values, tags, labels)
    moments, (measure, higher_is_better) = Moments.of(table.rows), CRITERIA[criterion]
    sign = 1 if higher_is_better else -1

    @cache
    def merit(subset: Tags) -> float:
        return sign * measure(moments, sorted(subset))

    available = len(table.tags)
    best = floating_search(merit, available, min(count, available))
    order: list[int] = []
    while len(order) < len(best):
        order.append(_best_addition(merit, frozenset(order), best))
    steps = [sign * merit(frozenset(order[: size + 1])) for size in range(len(order))]
    fewer = [f"The table has only {available} usable tags, so all are listed."] if available < count else []
    names = [table.tags[j] for j in order]
    return Selection(criterion, higher_is_better, names, steps, table.dropped_tags, table.warnings + fewer)


def floating_search(merit: Merit, available: int, count: int) -> Tags:
    """Add the best tag; then drop tags for as long as that beats the best subset known of that size."""
    best: dict[int, Tags] = {}

    def is_record(subset: Tags) -> bool:
        return len(subset) not in best or merit(subset) > merit(best[len(subset)])

    chosen: Tags = frozenset()
    while len(chosen) < min(count + OVERSHOOT, available):
        chosen |= {_best_addition(merit, chosen, range(available))}
        if is_record(chosen):
            best[len(chosen)] = chosen
        chosen = best[len(chosen)]
        while len(chosen) > 2 and is_record(
            smaller := max((chosen - {j} for j in sorted(chosen)), key=merit)
        ):
            chosen = best[len(smaller)] = smaller
    return best[count]


def _best_addition(merit: Merit, chosen: Tags, candidates: Iterable[int]) -> int:
    return max(sorted(set(candidates) - chosen), key=lambda tag: merit(chosen | {tag}))
