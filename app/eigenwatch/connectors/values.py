"""One value of a source, of whatever type, as a reading."""

import math
from typing import Any

from eigenwatch.tables.cells.words import STATES


def as_number(value: Any) -> float:
    """Text may be a number or a state such as ON. Anything else is NaN."""
    try:
        return float(value)
    except (TypeError, ValueError):
        return STATES.get(str(value).strip().lower(), math.nan)
