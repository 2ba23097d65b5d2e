"""Write a review sheet so that it opens well in Korean Excel, and so that no reply becomes a formula."""

import io
import re
from collections.abc import Sequence
from pathlib import Path

from apieval.errors import UsageError
from apieval.reporting.exports import cell_text, write_csv
from apieval.reviewing.rows import TO_FILL

SUFFIXES = (".xlsx", ".csv")
_WIDTHS = {"question": 60, "reply": 60, "reasons": 40, "why": 30, "key": 20, "item": 18, "chosen_as": 18}
_USUAL_WIDTH = 13  # characters
_ROW_HEIGHT = 90  # points: six lines. Excel would make a row as high as its longest reply
# What XML cannot hold, and text that Excel would take for its own way to write such a character.
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise UsageError(f"--output {path}: end the sheet's name in .xlsx or .csv.")


def write(path: Path, rows: Sequence[dict[str, str]], *, has_verdicts: bool) -> None:
    """`has_verdicts`: every row takes `correct` or `wrong`, and not a grade."""
    if not any(row["part"] for row in rows):
        rows = [{name: cell for name, cell in row.items() if name != "part"} for row in rows]
    content = io.BytesIO()
    if path.suffix.lower() == ".csv":
        write_csv(rows, content)
    else:
        _write_workbook(rows, content, has_verdicts)
    try:
        path.write_bytes(content.getvalue())
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}. If Excel has it open, close it.") from None


def _write_workbook(rows: Sequence[dict[str, str]], stream: io.BytesIO, has_verdicts: bool) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment, Font, NamedStyle, PatternFill
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.datavalidation import DataValidation

    book = Workbook(write_only=True)
    sheet = book.create_sheet("review")
    # As text, a key such as 1/2 or 3-4 is not made a date.
    text = {"number_format": "@", "alignment": Alignment(wrap_text=True, vertical="top")}
    book.add_named_style(NamedStyle("shown", alignment=text["alignment"]))
    book.add_named_style(NamedStyle("to fill", fill=PatternFill("solid", fgColor="FFF8DC"), **text))
    book.add_named_style(NamedStyle("header", font=Font(bold=True)))

    letters = {name: get_column_letter(number) for number, name in enumerate(rows[0], 1)}
    for name, letter in letters.items():
        sheet.column_dimensions[letter].width = _WIDTHS.get(name, _USUAL_WIDTH)
    sheet.freeze_panes = "B2"
    sheet.auto_filter.ref = f"A1:{letters['ref']}{len(rows) + 1}"
    if has_verdicts:
        menu = DataValidation("list", formula1='"correct,wrong"', allow_blank=True)
        menu.add(f"{letters['verdict']}2:{letters['verdict']}{len(rows) + 1}")
        sheet.data_validations.append(menu)

    def cell(value: str, style: str) -> object:
        made = WriteOnlyCell(sheet, _NOT_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", cell_text(value)) or None)
        made.data_type, made.style = "s", style
        return made

    sheet.append([cell(name, "header") for name in letters])
    for number, row in enumerate(rows, 2):
        if max(map(len, row.values())) > _WIDTHS["reply"] * 3:
            sheet.row_dimensions[number].height = _ROW_HEIGHT
        sheet.append([cell(value, "to fill" if name in TO_FILL else "shown") for name, value in row.items()])
    book.save(stream)
