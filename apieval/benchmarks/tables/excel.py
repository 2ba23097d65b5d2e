"""Read a workbook's cells as Excel shows them."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils import column_index_from_string
from openpyxl.utils.escape import unescape

from apieval.benchmarks.tables.cells import MAX_COLUMNS, MAX_UNPACKED, Cell, Grid, Row, Unreadable, bounded, too_large
from apieval.errors import UsageError

MERGE = re.compile(rb"""mergeCell ref=["']([A-Z]+)(\d+):[A-Z]+(\d+)""")
FORMULA = re.compile(rb"<(?:\w+:)?f[ >/]")
# The parts of a number format: quoted or escaped text, a currency, a colour or padding, digits, the rest.
TOKEN = re.compile(r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|\[\w+\]|[_*].|(General|[#0,]+(?:\.[0#]+)?|y+|m+|d+|h+|s+|.)')
RETYPE = "Format the cell as text and type it again"
DATE_CODES = {"yyyy": "%Y", "yy": "%y", "m": "%m", "d": "%d", "h": "%H", "s": "%S"}
DATE_CODES |= {code * 2: DATE_CODES[code] for code in "mdhs"}  # with a leading zero
LAST_ROW = 1_048_576


def sheets(path: Path, data: bytes) -> list[Grid]:
    """The visible sheets."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive, warnings.catch_warnings():
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
                raise too_large(path)
            warnings.simplefilter("ignore")  # openpyxl's, on styles and extensions that hold no text
            values, formulas = (
                openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=only) for only in (True, False)
            )
            return [
                Grid(list(bounded(path, _rows(sheet, twin, archive.read(sheet._worksheet_path)))), sheet.title)
                for sheet, twin in zip(values.worksheets, formulas.worksheets, strict=True)
                if sheet.sheet_state == "visible"
            ]
    except UsageError:
        raise
    except Exception as error:  # a damaged workbook raises whatever the zip or XML reader meets
        raise UsageError(
            f"{path} is not a readable Excel workbook ({error}). Save it again as .xlsx, with no password."
        ) from error


def _rows(sheet: Any, twin: Any, xml: bytes) -> Iterator[Row]:
    # Merges come from the XML, as openpyxl reports them only after building every cell that they cover.
    merges: dict[int, dict[int, int]] = {}
    for column, top, bottom in MERGE.findall(xml):
        merges.setdefault(int(top), {})[column_index_from_string(column.decode()) - 1] = int(bottom)
    # The size that a sheet declares is often wrong.
    sheet.reset_dimensions()
    twin.reset_dimensions()
    written = twin.iter_rows() if FORMULA.search(xml) else None
    carried: dict[int, tuple[int, Cell]] = {}
    for number, row in enumerate(sheet.iter_rows(), 1):
        if number > LAST_ROW:
            raise ValueError("it has more rows than Excel allows")
        sources = next(written) if written else row
        if not row:
            continue
        cells = {
            at: _cell(cell, source.data_type == "f") for at, (cell, source) in enumerate(zip(row, sources, strict=True))
        }
        # A subject or passage that is merged down several rows belongs to each of them.
        if any(cells.values()):
            cells |= {at: cell for at, (bottom, cell) in carried.items() if number <= bottom}
        carried |= {at: (bottom, cells.get(at, "")) for at, bottom in merges.get(number, {}).items()}
        if len(cells) > MAX_COLUMNS or any(cells.values()):  # formatting may run to a sheet's last row
            yield Row(f"sheet {sheet.title}, row {number}", [cells.get(at, "") for at in range(max(cells) + 1)])


def _cell(cell: Any, formula: bool) -> Cell:
    value = cell.value
    if formula and (cell.data_type == "e" or (value is None and cell.data_type != "str")):
        return Unreadable(f"is a formula with no saved result. Open and save the file in Excel, or {RETYPE.lower()}")
    if value is None or isinstance(value, str):
        return str(unescape(value or ""))
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, date | time | timedelta):
        return _date(value, cell.number_format)
    return _number(Decimal(f"{value:.15g}"), cell.number_format)


def _date(value: date | time | timedelta, form: str) -> Cell:
    # Excel makes dates and times of 3/4, 1-2 and 1:2, and keeps no trace of what was typed.
    if not isinstance(value, datetime) or value.time() != time() or not {"y", "d"} <= set(form.lower()):
        cause = f"is a date or time, which may not be what was typed. {RETYPE}"
        return Unreadable(cause, _formatted(value, form) or str(value))
    return ("h" not in form and _formatted(value, form)) or value.date().isoformat()


def _formatted(value: date | time | timedelta, form: str) -> str:
    """A date or time in a format of digits. It is empty for a format with names, such as the month's."""
    # That is the system's short date, which Korean Windows shows in ISO form.
    form = "yyyy-mm-dd" if form == "mm-dd-yy" else form.split(";")[0]
    shown, after_hour = "", False
    for *text, code in TOKEN.findall(form):
        if code.isascii() and code.isalpha():
            if code not in DATE_CODES or isinstance(value, timedelta):
                return ""
            digits = value.strftime("%M" if after_hour and code[0] == "m" else DATE_CODES[code])
            shown += digits if len(code) > 1 else str(int(digits))
            after_hour = code[0] == "h"
        else:
            shown += "".join(text) + code
    return shown


def _number(value: Decimal, form: str) -> Cell:
    sections = form.split(";")
    own_sign = value < 0 and len(sections) > 1
    tokens = TOKEN.findall(sections[1 if own_sign else 0])
    codes = [code for *_, code in tokens]
    figures = [code for code in codes if code in ("General", "@") or re.fullmatch(r"[#0,]*[#0](\.[0#]+)?", code)]
    if len(figures) != 1 or {"?", "/", "E", "["} & set(codes):
        return Unreadable(f"has the number format {form}, which is not supported. {RETYPE}", f"{value:f}")
    size = (abs(value) * 100 if "%" in codes else abs(value)).normalize()
    if figures[0] in ("General", "@"):
        digits = f"{size:f}"
    else:
        whole, _, fraction = figures[0].partition(".")
        size = size.quantize(Decimal(1).scaleb(-len(fraction)), context=Context(400, ROUND_HALF_UP))
        left, _, right = format(size, ",f" if "," in whole else "f").partition(".")
        right = right.rstrip("0").ljust(fraction.count("0"), "0")
        digits = left.zfill(whole.count("0")) + (right and f".{right}")
    shown = "".join("".join(text) + (digits if code == figures[0] else code) for *text, code in tokens)
    return f"-{shown}" if value < 0 and not own_sign else shown
