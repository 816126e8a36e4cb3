"""Columns of text to numbers: status text is missing, ON and OFF are 1 and 0."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import pyarrow.compute as pc

from eigenwatch.domain.errors import InvalidError
from eigenwatch.domain.table import Floats
from eigenwatch.tables.cells.arrays import Column, factorize, is_text
from eigenwatch.tables.cells.decimals import OTHER_MARK, is_number, normalize, parse_numbers
from eigenwatch.tables.cells.units import convert_units, split_unit
from eigenwatch.tables.cells.words import STATES, is_status
from eigenwatch.tables.dialect import DecimalMark
from eigenwatch.tables.names import quote, shorten
from eigenwatch.tables.parsing import ENOUGH_ROWS, Parsing, is_on_off

_MOST_STATUSES = 10  # that are listed per tag; a column with more, and mostly so, is prose


def read_values(tag: str, texts: Column, mark: DecimalMark, parsing: Parsing) -> Floats | None:
    """The values of a tag, or None if the column turns out to be text and no tag."""
    values, words = _numbers_and_words(tag, texts, mark, parsing)
    if converted := convert_units(tag, texts, words, parsing):
        values, words = _numbers_and_words(tag, converted[0], mark, parsing)
        values = values * converted[1]
    if not words:
        return values

    if is_on_off(values) and (states := _states(tag, words, len(values), parsing)):
        cells, cell_of = factorize(normalize(texts))
        values = np.where(
            np.isnan(values), np.array([states.get(cell, np.nan) for cell in cells])[cell_of], values
        )
        words = Counter({word: count for word, count in words.items() if word not in states})

    prose = [word for word in words if not is_status(word)]
    numbers = np.count_nonzero(~np.isnan(values))
    outnumbered = len(prose) > _MOST_STATUSES and sum(words[word] for word in prose) > numbers
    if prose and (outnumbered or not numbers) and tag not in parsing.known_tags:
        parsing.ignored[tag] = f"holds text, such as {quote(prose[0])}"
        return None
    count_statuses(tag, words, parsing)
    return values


def count_statuses(tag: str, counts: Mapping[str, int], parsing: Parsing) -> None:
    for text, count in Counter(counts).most_common():
        listed = parsing.status_counts.setdefault(tag, {})
        key = shorten(text) if text in listed or len(listed) < _MOST_STATUSES else "other"
        listed[key] = listed.get(key, 0) + count


def drop_infinities(tags: tuple[str, ...], values: Floats, parsing: Parsing) -> None:
    """An infinite reading is a status like any other."""
    infinite = np.isinf(values)
    if np.count_nonzero(infinite):
        values[infinite] = np.nan
        for tag, count in zip(tags, infinite.sum(axis=0).tolist(), strict=True):
            count_statuses(tag, {"Infinity": count} if count else {}, parsing)


def _numbers_and_words(
    tag: str, texts: Column, mark: DecimalMark, parsing: Parsing
) -> tuple[Floats, Counter[str]]:
    """By the file's mark, or by the other if this column keeps to that."""
    strays: list[str] = []
    for each in (mark, OTHER_MARK[mark]):
        values, rest = parse_numbers(texts, each)
        counted = pc.value_counts(rest).to_pylist() if len(rest) else []
        words = Counter({entry["values"]: entry["counts"] for entry in counted if entry["values"]})
        stray = next((word for word in words if is_number(word, OTHER_MARK[each])), None)
        if stray is None:
            if strays:
                parsing.warn(
                    f"The columns differ in their decimal marks. Where both fit, the {mark} was taken."
                )
            return values, words
        strays.append(quote(stray))
    raise InvalidError(
        f"Column {quote(tag)} mixes decimal marks: {' and '.join(strays)}. Write all its numbers in one way."
    )


def _states(tag: str, words: Counter[str], rows: int, parsing: Parsing) -> dict[str, float]:
    """The words that stand for 1 and 0."""
    for known, on, off in parsing.dialect.state_words:
        if known == tag:
            return {on: 1, off: 0}
    # A flow that reads "Off" is missing, not zero, even in a batch that holds none of its numbers.
    learnt = parsing.dialect.on_off_tags
    if learnt is not None and tag not in learnt and tag in parsing.known_tags:
        return {}
    pair = [word for word, _ in words.most_common() if not is_status(word)]
    # Two words of plain ASCII that are not known as states are more often names, of operators or products.
    if len(pair) == 2 and not "".join(pair).isascii() and 2 * words.total() > rows >= ENOUGH_ROWS:
        parsing.remember("state_words", (tag, *pair))
        parsing.warn(f"In {quote(tag)}, {quote(pair[0])} was read as 1 and {quote(pair[1])} as 0.")
        return {pair[0]: 1, pair[1]: 0}
    return {word: STATES[word.lower()] for word in words if word.lower() in STATES}


def holds_readings(column: Column) -> bool:
    """Whether it has numbers or states, rather than names."""
    if not is_text(column):
        return True
    cells = [cell for cell in factorize(normalize(column[:1000]))[0] if cell and not is_status(cell)]
    cells = [split_unit(cell)[0] for cell in cells] if len(cells) ** 2 > min(len(column), 1000) else cells
    readings = sum(
        is_number(cell, "point") or is_number(cell, "comma") or cell.lower() in STATES for cell in cells
    )
    return 2 * readings >= len(cells)


def no_tags(parsing: Parsing) -> InvalidError:
    reasons = "".join(f" {quote(name)} {why}." for name, why in list(parsing.ignored.items())[:4])
    return InvalidError(f"The table has no numeric column.{reasons} Send a column of numbers for each tag.")
