"""Numbers with their unit, as a spreadsheet or a dashboard shows them: 41.5 %, 970 W, 1.091 kW."""

import re
from collections import Counter
from itertools import product

import numpy as np
import pyarrow as pa

from eigenwatch.domain.caching import cached
from eigenwatch.domain.table import Floats
from eigenwatch.tables.cells.arrays import Column, factorize, from_numpy, from_texts
from eigenwatch.tables.cells.decimals import UNIT_SUFFIX, normalize
from eigenwatch.tables.cells.words import is_status, is_unit
from eigenwatch.tables.parsing import Parsing

_POWERS = {"n": -9, "μ": -6, "u": -6, "m": -3, "м": -3, "c": -2, "": 0, "h": 2, "k": 3, "K": 3, "к": 3}
_POWERS |= {"M": 6, "М": 6, "G": 9, "T": 12}
_MULTIPLES = {"k": 1e3, "K": 1e3, "M": 1e6, "Mil": 1e6}  # of a plain number, as in 970 and 1.09 K
_NUMBER = re.compile(r"[-+]?[\d.,' ]*\d")
_UNIT_IN_NAME = re.compile(r".+[\[(](.+)[\])]")


def split_unit(cell: str) -> tuple[str, str]:
    """Without a space, only a known unit or a sign is one: 12B is a name."""
    match = UNIT_SUFFIX.search(cell)
    if not match or not _NUMBER.fullmatch(cell, 0, match.start()) or is_status(unit := match[1]):
        return cell, ""
    return (
        (cell[: match.start()], unit)
        if match[0] != unit or not unit.isascii() or is_unit(unit)
        else (cell, "")
    )


def convert_units(
    tag: str, texts: Column, words: Counter[str], parsing: Parsing
) -> tuple[Column, Floats] | None:
    """The cells without their units, and the factors to the tag's unit. Unrelated units stay on."""
    units = Counter(unit for word in words if (unit := split_unit(word)[1]))
    if not units:
        return None
    usual, named = units.most_common(1)[0][0], units_in_names((tag,)).get(tag, "")
    target = dict(parsing.dialect.cell_units).get(tag, named if _factor(usual, named) else "")
    if not target and units.keys() <= _MULTIPLES.keys() and words.total() < len(texts) - texts.null_count:
        target = "1"
    if not target:
        akin = {unit: factor for unit in units if (factor := _factor(unit, usual))}
        if not is_unit(usual) and 2 * sum(units[unit] for unit in akin) <= max(
            len(words), len(texts) ** 0.5 * 2
        ):
            return None  # few and numbered names, such as "1 Filling" or 1号机
        target = min(akin, key=akin.__getitem__)
    if target != "1":
        parsing.units.setdefault(tag, target)
    parsing.remember("cell_units", (tag, target))
    cells, cell_of = factorize(normalize(texts))
    split = [split_unit(cell) for cell in cells]
    factors = [_factor(unit, target) if unit else 1.0 for _, unit in split]
    bare = [
        number if factor else cell for cell, (number, _), factor in zip(cells, split, factors, strict=True)
    ]
    return pa.chunked_array([from_texts(bare).take(from_numpy(cell_of))]), np.array(factors)[cell_of]


@cached
def _factor(unit: str, target: str) -> float:
    """1000 from kW to W, and 0 unless the two differ only in their prefix."""
    if target in (unit, "1"):
        return 1.0 if unit == target else _MULTIPLES.get(unit, 0.0)
    for prefix, other in product(_POWERS, repeat=2):
        base = unit.removeprefix(prefix)
        if base and (prefix + base, other + base) == (unit, target) and not re.match("m[23]", base):
            return float(10 ** (_POWERS[prefix] - _POWERS[other]))
    return 0.0


@cached
def units_in_names(tags: tuple[str, ...]) -> dict[str, str]:
    return {tag: match[1] for tag in tags if (match := _UNIT_IN_NAME.fullmatch(tag)) and is_unit(match[1])}
