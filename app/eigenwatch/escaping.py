"""Users' text in a CSV file."""

import re
from typing import Any

_FORMULA = re.compile(r'(^|[;\t\r\n])(?=[\s"]*[=+@-])')


def as_text(cell: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from taking text for a formula.

    Where the list separator is a semicolon, a cell also begins after each one, whatever the quotes say.
    """
    return _FORMULA.sub(r"\1'", cell) if isinstance(cell, str) else cell
