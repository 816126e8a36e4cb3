"""A program that takes a workbook on standard input, and prints the cells of its largest visible sheet.

calamine loads a sheet as a full rectangle, and aborts its process if one far-off cell makes that too large.
So it has a process of its own, with no more bytes of memory than the argument allows.
"""

import pickle
import sys
from io import BytesIO

from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

if __name__ == "__main__":
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (int(sys.argv[1]),) * 2)
    workbook = CalamineWorkbook.from_filelike(BytesIO(sys.stdin.buffer.read()))
    shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
    names = [sheet.name for sheet in workbook.sheets_metadata if (sheet.typ, sheet.visible) == shown]
    sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names)
    largest = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    rows = [
        [cell.value if type(cell) is CellError else cell for cell in row]  # as Excel shows it, such as #N/A
        for row in largest.iter_rows(preserve_errors=True, empty_as_none=True)
    ]
    pickle.dump((len(names), largest.name, rows), sys.stdout.buffer)
