"""Quality columns: which readings the historian itself does not trust."""

import re

import numpy as np

from eigenwatch.errors import InvalidError
from eigenwatch.tables.arrays import Column, factorize, is_number, is_text
from eigenwatch.tables.headings import role_of
from eigenwatch.tables.names import quote
from eigenwatch.tables.reading import Reading
from eigenwatch.tables.table import Flags
from eigenwatch.tables.words import is_good, is_status

_OPC_GOOD = range(192, 220)
_OTHER_GOOD_CODES = (0, 1, 100)  # each is good on some historians; 0 and 1 are bad on others
_ENOUGH_READINGS = 100  # to take the usual code for the good one
_UA_NOT_GOOD = 2**30  # OPC UA sets one of the two top bits; good is 0
_MOST_CODES = 8
_FEWEST_TO_REFUSE = 20
_CODE = re.compile(r"-?\d{1,10}|0x[0-9a-f]{1,8}", re.IGNORECASE)
_POOR = re.compile(r"fault\w*|suspect|substituted|schlecht|unsicher|gestört|ersatzwert", re.IGNORECASE)


def find_qualities(columns: dict[int, tuple[str, Column]], reading: Reading) -> list[int]:
    """Which of these columns, all named like a quality, are one, and no pump's status or product's grade."""
    qualities = dict.fromkeys(reading.dialect.quality_columns)
    others = dict.fromkeys(reading.dialect.not_quality_columns)
    found, settled, denied = [], set(qualities), set(others)
    for at, (name, column) in columns.items():
        if reading.knows(name) or not (is_text(column) or is_number(column)):
            continue
        key = name.casefold()
        if key in denied and len(column) < _ENOUGH_READINGS:
            continue
        if key in settled or _holds_quality(
            name, cells := [cell for cell in factorize(column)[0] if cell], reading
        ):
            found.append(at)
            qualities[key] = None
        elif cells:
            others[key] = None
    reading.settle(
        quality_columns=tuple(qualities),
        not_quality_columns=tuple(key for key in others if key not in qualities),
    )
    return found


def _holds_quality(name: str, cells: list[str], reading: Reading) -> bool:
    says_quality = "qualit" in name.lower()
    of_one_tag = says_quality and role_of(name) is None  # a bare "Quality" may be the product's
    if all(map(_is_code, cells)):
        codes = set(map(_code, cells))
        is_opc = any(code in _OPC_GOOD for code in codes) and max(codes) < 256
        is_ua = any(map(_is_ua_fault, codes)) and all(code == 0 or _is_ua_fault(code) for code in codes)
        is_percent = says_quality and codes in ({100}, {0, 100})
        is_expected = bool(reading.known_tags) and reading.dialect.good_quality is not None
        is_coded = 0 < len(codes) <= _MOST_CODES and (is_opc or of_one_tag)
        return is_coded or is_ua or is_percent or is_expected or "valid" in name.lower()
    words = {cell.lower() for cell in cells}
    return (
        any(word.startswith(("good", "gut", "ok")) for word in words)
        or (says_quality and "g" in words and words <= {"g", "b", "u", "q", "s"})
        or all(is_status(word) or (says_quality and _POOR.fullmatch(word)) for word in words)
    )


def judge(name: str, column: Column, reading: Reading) -> tuple[Flags, list[str]]:
    """Which rows are bad, and what each of those says."""
    cells, cell_of = factorize(column)
    counts = np.bincount(cell_of).tolist()
    codes = {_code(cell): count for cell, count in zip(cells, counts, strict=True) if _is_code(cell)}
    good_code = _good_code(name, codes, reading) if codes else None
    good_codes = _OPC_GOOD if good_code in _OPC_GOOD else (good_code,)
    good = np.array([_code(cell) in good_codes if _is_code(cell) else is_good(cell) for cell in cells])
    texts = [f"{name} {cell}" if _is_code(cell) else cell for cell in cells]
    bad = ~good[cell_of]
    if len(bad) >= _ENOUGH_READINGS and bad.all():
        reading.warn(f"Column {quote(name)} marks no reading as good, but says {quote(cells[0])}.")
    return bad, [texts[at] for at in cell_of[bad].tolist()]


def require_some_good(name: str, bad: Flags, texts: list[str], reading: Reading) -> None:
    """Refuse to train on a table of which its quality column leaves nothing. A feed may have a bad spell."""
    # A training file has known tags too if options name some, but nothing has been settled for it.
    is_feed = bool(reading.known_tags) and reading.dialect.on_off_tags is not None
    if len(bad) >= _FEWEST_TO_REFUSE and bad.all() and not is_feed:
        raise InvalidError(
            f"Column {quote(name)} marks no reading as good, but says {quote(texts[0])}. Write `Good` for "
            "good readings, set `good_quality` to the code that means good, or remove the column."
        )


def _is_code(cell: str) -> bool:
    return bool(_CODE.fullmatch(cell))


def _code(cell: str) -> int:
    return int(cell, 16 if "x" in cell.lower() else 10)


def _is_ua_fault(code: int) -> bool:
    return _UA_NOT_GOOD <= code % 2**32 < 3 * _UA_NOT_GOOD  # some exports write it with a sign


def _good_code(name: str, codes: dict[int, int], reading: Reading) -> int:
    usual = max(codes, key=codes.__getitem__)
    if "valid" in name.lower() or "good" in name.lower():
        return 1
    if reading.dialect.good_quality is not None:
        return reading.dialect.good_quality
    if any(code in _OPC_GOOD for code in codes):
        good = _OPC_GOOD.start
    elif any(map(_is_ua_fault, codes)):
        good = 0
    elif usual in _OTHER_GOOD_CODES and codes[usual] >= _ENOUGH_READINGS:
        good = usual
        reading.warn(
            f"In column {quote(name)}, the usual code {good} was read as good. If not, set `good_quality`."
        )
    else:
        raise InvalidError(
            f"Column {quote(name)} holds quality codes such as {usual}, whose meaning differs between "
            "historians. Set `good_quality` to the code that means good; if the column is a measurement, "
            "rename it."
        )
    reading.settle(good_quality=good)
    return good
