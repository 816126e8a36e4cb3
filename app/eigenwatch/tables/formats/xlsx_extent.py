"""What a workbook will take, found out before it is loaded.

A sheet is loaded as a full rectangle, and a shared text is copied into each cell that has it. So one
far-off cell, or one long text, could take all memory, and the library would then abort the process.
"""

from collections import Counter
from string import digits
from xml.parsers.expat import ExpatError, ParserCreate
from zipfile import ZipFile

from eigenwatch.tables.limits import Allowance

_EFFORT = 10  # of reading XML, or a cell that becomes a Python object


def measure_sheets(archive: ZipFile, allowance: Allowance) -> int:
    """Refuse a workbook that is too large. Returns how many sheets it has."""
    allowance.check_unpacked(sum(member.file_size for member in archive.infolist()), _EFFORT)
    parts = []
    for member in archive.infolist():
        part = _Part()
        try:
            with archive.open(member) as xml:
                part.parser.ParseFile(xml)
        except ExpatError:
            is_needed = member.filename.lower().endswith("sharedstrings.xml")
            if is_needed or b"sheetData" in archive.read(member):  # and so no picture or the like
                raise
        allowance.check_shape(part.rows, part.columns)
        parts.append(part)
    allowance.check_unpacked(8 * sum(part.rows * part.columns for part in parts), _EFFORT)
    lengths = max((part.text_lengths for part in parts), key=sum, default=[])
    longest, length_of = max(lengths, default=0), {str(at): length for at, length in enumerate(lengths)}
    uses = (use for part in parts for use in part.text_uses.items())
    allowance.check_unpacked(sum(length_of.get(number, longest) * count for number, count in uses))
    return sum(part.is_sheet for part in parts)


class _Part:
    """One file of the archive: the extent of its filled cells, or the lengths of its shared texts."""

    def __init__(self) -> None:
        self.is_sheet = False
        self.rows = self.columns = 0
        self.text_lengths: list[int] = []
        self.text_uses: Counter[str] = Counter()  # by the text's number, as cells spell it
        self._row = self._cell_row = self._column = 0
        self._is_shared = False
        self._column_numbers: dict[str, int] = {}
        self.parser = ParserCreate()
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self._start
        self.parser.StartDoctypeDeclHandler = self._refuse_doctype

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        """A row or a cell without an address follows the one before."""
        name = name.rpartition(":")[2]
        if name == "c" and self.is_sheet:
            self._cell_row, self._column = self._row, self._column + 1
            if address := attributes.get("r"):
                letters = address.rstrip(digits)
                self._cell_row = int(address[len(letters) :])
                self._column = self._column_numbers.get(letters) or self._column_number(letters)
            if (is_shared := attributes.get("t") == "s") != self._is_shared:
                self._is_shared = is_shared
                self.parser.CharacterDataHandler = self._use_text if is_shared else None
        elif name in ("v", "is"):
            self.rows, self.columns = max(self.rows, self._cell_row), max(self.columns, self._column)
        elif name == "row" and self.is_sheet:
            self._row, self._column = int(attributes.get("r", self._row + 1)), 0
        elif name == "sheetData":
            self.is_sheet = True
        elif name == "si" and not self.is_sheet:
            self.text_lengths.append(0)
            self.parser.CharacterDataHandler = self._lengthen_text

    def _use_text(self, number: str) -> None:
        if not number.isspace():
            self.text_uses[number] += 1

    def _lengthen_text(self, text: str) -> None:
        self.text_lengths[-1] += len(text.encode())

    def _column_number(self, letters: str) -> int:
        """A is 1, AA is 27."""
        places = enumerate(reversed(letters.upper()[:8]))
        number = self._column_numbers[letters] = sum((ord(each) - 64) * 26**at for at, each in places)
        return number

    def _refuse_doctype(self, *_: object) -> None:
        raise ExpatError("a DOCTYPE could expand without end")
