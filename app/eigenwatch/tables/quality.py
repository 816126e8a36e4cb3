"""Quality columns: which readings the historian itself does not trust."""

import numpy as np

from eigenwatch.errors import InvalidError
from eigenwatch.tables.arrays import Column, factorize, is_number, is_text
from eigenwatch.tables.names import quote
from eigenwatch.tables.reading import Reading
from eigenwatch.tables.table import Flags
from eigenwatch.tables.words import is_good, is_status

_OPC_GOOD = range(192, 220)
_OTHER_GOOD_CODES = (0, 1, 100)  # each is good on some historians; 0 and 1 are bad on others
_ENOUGH_READINGS = 100  # to take the usual code for the good one


def holds_quality(name: str, column: Column, reading: Reading) -> bool:
    """Whether a column that is named like a quality is one, and not a pump's status or a product's grade."""
    if reading.knows(name) or not (is_text(column) or is_number(column)):
        return False
    cells = [cell for cell in factorize(column)[0] if cell]
    if all(map(_is_code, cells)):
        is_opc = any(int(cell) in _OPC_GOOD for cell in cells) and all(int(cell) < 256 for cell in cells)
        is_expected = bool(reading.known_tags) and reading.dialect.good_quality is not None
        return (is_opc and len(cells) <= 8) or is_expected or "valid" in name.lower()
    return any(cell.lower().startswith(("good", "gut", "ok")) for cell in cells) or all(map(is_status, cells))


def judge(name: str, column: Column, reading: Reading) -> tuple[Flags, list[str]]:
    """Which rows are bad, and what each of those says."""
    cells, cell_of = factorize(column)
    counts = np.bincount(cell_of).tolist()
    codes = {int(cell): count for cell, count in zip(cells, counts, strict=True) if _is_code(cell)}
    good_code = _good_code(name, codes, reading) if codes else None
    good_codes = _OPC_GOOD if good_code in _OPC_GOOD else (good_code,)
    good = np.array([int(cell) in good_codes if _is_code(cell) else is_good(cell) for cell in cells])
    texts = [f"{name} {cell}" if _is_code(cell) else cell for cell in cells]
    bad = ~good[cell_of]
    if len(bad) >= _ENOUGH_READINGS and bad.all():
        reading.warn(f"Column {quote(name)} marks no reading as good, but says {quote(cells[0])}.")
    return bad, [texts[at] for at in cell_of[bad].tolist()]


def _is_code(cell: str) -> bool:
    return len(cell) <= 11 and cell.removeprefix("-").isdecimal()


def _good_code(name: str, codes: dict[int, int], reading: Reading) -> int:
    usual = max(codes, key=codes.__getitem__)
    if "valid" in name.lower() or "good" in name.lower():
        return 1
    if reading.dialect.good_quality is not None:
        return reading.dialect.good_quality
    if any(code in _OPC_GOOD for code in codes):
        good = _OPC_GOOD.start
    elif usual in _OTHER_GOOD_CODES and codes[usual] >= _ENOUGH_READINGS:
        good = usual
        reading.warn(
            f"In column {quote(name)}, the usual code {good} was read as good. If not, set `good_quality`."
        )
    else:
        raise InvalidError(
            f"Column {quote(name)} holds quality codes such as {usual}, whose meaning differs between "
            "historians. Set `good_quality` to the code that means good."
        )
    reading.settle(good_quality=good)
    return good
