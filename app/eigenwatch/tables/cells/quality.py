"""Quality columns: which readings the historian itself does not trust."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

import numpy as np

from eigenwatch.domain.errors import InvalidError
from eigenwatch.domain.table import Flags, Floats
from eigenwatch.tables.cells import quality_codes as opc
from eigenwatch.tables.cells.arrays import Column, factorize, is_number, is_text
from eigenwatch.tables.cells.values import count_statuses
from eigenwatch.tables.cells.words import NAMED_GOOD, NAMED_NOT_GOOD, is_good, is_status
from eigenwatch.tables.names import quote
from eigenwatch.tables.parsing import Parsing
from eigenwatch.tables.roles import Role, quality_owners, role_of

_OTHER_GOOD_CODES = (0, 1, 100)  # each is good on some historians; 0 and 1 are bad on others
_ENOUGH_READINGS = 100  # to take the usual code for the good one
_MOST_CODES = 8
_FEWEST_TO_REFUSE = 20
_UA_NAME = re.compile(r"status[ _-]?code", re.IGNORECASE)
_POOR = re.compile(r"fault\w*|suspect|substituted|schlecht|unsicher|gestört|ersatzwert", re.IGNORECASE)


class Quality(NamedTuple):
    name: str
    column: Column
    owners: range  # the positions of the columns that it vouches for


def find_qualities(
    names: tuple[str, ...], column_at: Callable[[int], Column | None], parsing: Parsing
) -> dict[int, Quality]:
    """By position, the columns that are a quality, and no pump's status or product's grade."""
    found, trusted, denied = {}, {*parsing.dialect.quality_columns}, {*parsing.dialect.not_quality_columns}
    others = []
    for at, owners in quality_owners(names).items():
        name, key, column = names[at], names[at].casefold(), column_at(at)
        if column is None or parsing.knows(name) or not (is_text(column) or is_number(column)):
            continue
        if key in denied and key not in trusted and parsing.is_feed:
            continue
        cells = [] if key in trusted else [cell for cell in factorize(column)[0] if cell]
        if key in trusted or _holds_quality(name, cells, parsing):
            found[at] = Quality(name, column, owners)
        elif cells:
            others.append(key)
    parsing.remember("quality_columns", *(quality.name.casefold() for quality in found.values()))
    parsing.remember("not_quality_columns", *others)
    return found


def find_reading_qualities(
    names: tuple[str, ...], columns: Mapping[int, Column], readings: list[int], parsing: Parsing
) -> list[Quality]:
    """Beside a row per reading, a quality is known by its name, or else by a usual cell that says good."""
    if len(readings) > 1:
        return list(find_qualities(names, columns.get, parsing).values())
    plain = {
        at: each for at, each in columns.items() if at not in readings and (is_text(each) or is_number(each))
    }
    found = [at for at in plain if role_of(names[at]) is Role.QUALITY]
    for at in [] if found else plain:
        cells, cell_of = factorize(plain[at])
        usual = cells[np.bincount(cell_of).argmax()]
        is_da = opc.parse_code(usual) == opc.DA_GOOD and len(cells) <= _MOST_CODES < len(cell_of)
        if NAMED_GOOD.fullmatch(usual) or is_da or names[at].casefold() in parsing.dialect.quality_columns:
            found.append(at)
            parsing.remember("quality_columns", names[at].casefold())
    # Of several qualities, the OPC one has codes that mean the same everywhere.
    found.sort(key=lambda at: "opc" not in names[at].lower())
    return [Quality(names[at], plain[at], range(len(names))) for at in found[:1]]


def _holds_quality(name: str, cells: list[str], parsing: Parsing) -> bool:
    says_quality = "qualit" in name.lower()
    of_one_tag = says_quality and role_of(name) is None  # a bare "Quality" may be the product's
    codes = [code for cell in cells if (code := opc.parse_code(cell)) is not None]
    if len(codes) == len(cells):
        shown, are_few = opc.good_code_shown_by(codes), 0 < len(codes) <= _MOST_CODES
        says_code = bool(_UA_NAME.search(name))
        is_da = shown == opc.DA_GOOD and (says_code or opc.are_da(codes) or (are_few and max(codes) < 256))
        shows_ua = any(map(opc.is_ua_fault, codes)) or (shown == opc.UA_GOOD and are_few)
        is_ua = (says_code or shows_ua) and opc.are_ua(codes)
        is_percent = says_quality and set(codes) in ({100}, {0, 100})
        is_expected = bool(parsing.known_tags) and parsing.dialect.good_quality is not None
        is_coded = of_one_tag and (are_few or shown is not None)
        return is_da or is_ua or is_coded or is_percent or is_expected or "valid" in name.lower()
    words = {cell.lower() for cell in cells}
    return (
        any(word.startswith("ok") or NAMED_GOOD.fullmatch(word) for word in words)
        or (says_quality and "g" in words and words <= {"g", "b", "u", "q", "s"})
        or all(
            is_status(word) or NAMED_NOT_GOOD.fullmatch(word) or (says_quality and _POOR.fullmatch(word))
            for word in words
        )
    )


def blank_bad_readings(
    qualities: Collection[Quality], tags: Mapping[int, str], values: Floats, parsing: Parsing
) -> None:
    """`tags` are those of the columns of `values`, by their position in the file."""
    if not qualities:
        return
    if parsing.dialect.good_quality is None:
        # One sensor may be dead throughout, so any column may show what the codes of all mean.
        cells = {cell for quality in qualities for cell in factorize(quality.column)[0]}
        codes = [code for cell in cells if (code := opc.parse_code(cell)) is not None]
        parsing.settle(good_quality=opc.good_code_shown_by(codes))
    column_of = {at: column for column, at in enumerate(tags)}
    for name, column, owners in qualities:
        bad, texts = judge(name, column, parsing)
        if counts := Counter(texts):
            for owner in filter(tags.__contains__, owners):
                values[bad, column_of[owner]] = np.nan
                count_statuses(tags[owner], counts, parsing)


def judge(name: str, column: Column, parsing: Parsing) -> tuple[Flags, list[str]]:
    """Which rows are bad, and what each of those says."""
    cells, cell_of = factorize(column)
    good, texts = np.array([is_good(cell) for cell in cells]), list(cells)
    codes = {at: code for at, cell in enumerate(cells) if (code := opc.parse_code(cell)) is not None}
    if codes:
        counts = np.bincount(cell_of).tolist()
        good_code = _good_code(name, {code: counts[at] for at, code in codes.items()}, parsing)
        for at, code in codes.items():
            good[at], texts[at] = opc.is_good_code(code, good_code), f"{name} {cells[at]}"
    bad = ~good[cell_of]
    if len(bad) >= _ENOUGH_READINGS and bad.all():
        parsing.warn(f"Column {quote(name)} marks no reading as good, but says {quote(cells[0])}.")
    return bad, [texts[at] for at in cell_of[bad].tolist()]


def require_some_good(name: str, bad: Flags, texts: list[str], parsing: Parsing) -> None:
    """Refuse to train on a table of which its quality column leaves nothing. A feed may have a bad spell."""
    if len(bad) >= _FEWEST_TO_REFUSE and bad.all() and not parsing.is_feed:
        raise InvalidError(
            f"Column {quote(name)} marks no reading as good, but says {quote(texts[0])}. Write `Good` for "
            "good readings, set `good_quality` to the code that means good, or remove the column."
        )


def _good_code(name: str, codes: dict[int, int], parsing: Parsing) -> int:
    usual = max(codes, key=codes.__getitem__)
    if "valid" in name.lower() or "good" in name.lower():
        return 1
    if parsing.dialect.good_quality is not None:
        return parsing.dialect.good_quality
    # A feed's batch of zeros may as well be an outage under OPC DA.
    may_guess = usual in _OTHER_GOOD_CODES and not (usual == 0 and parsing.is_feed)
    if (shown := opc.good_code_shown_by(codes)) is not None:
        good = shown
    elif _UA_NAME.search(name) and opc.are_ua(codes):
        good = opc.UA_GOOD
    elif may_guess and codes[usual] >= _ENOUGH_READINGS:
        good = usual
        parsing.warn(
            f"In column {quote(name)}, the usual code {good} was read as good. If not, set `good_quality`."
        )
    else:
        raise InvalidError(
            f"Column {quote(name)} holds quality codes such as {usual}, whose meaning differs between "
            "historians. Set `good_quality` to the code that means good; if the column is a measurement, "
            "rename it."
        )
    parsing.settle(good_quality=good)
    return good
