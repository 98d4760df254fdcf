"""A sheet of an Excel workbook as rows of the text that its cells show."""

import io
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

from evalkit._util import terminal
from evalkit._util.errors import BadInput, suggest
from evalkit._util.files import MAX_BYTES
from evalkit._util.phrases import listed
from evalkit.evalsets import builtin_formats
from evalkit.evalsets.cells import Unreadable
from evalkit.evalsets.columns import CASE_COLUMNS, HEADER_WITHIN, Columns
from evalkit.evalsets.number_formats import UnknownFormat, format_value

SUFFIXES = (".xlsx", ".xlsm")
MAX_CELLS = 2_000_000

_OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")
_STYLES = "xl/styles.xml"
_FIRST_CUSTOM_FORMAT = 164

Grid = dict[int, list[str]]
"""The rows that hold anything, by their number in the sheet."""


def is_workbook(path: Path) -> bool:
    """Raises `BadInput` for a kind of workbook that is not read."""
    if path.suffix.lower() in _OTHER_WORKBOOKS:
        raise BadInput(f"{path} is a workbook that evalkit cannot read. Save it as .xlsx or CSV.")
    return path.suffix.lower() in SUFFIXES


def read_sheet(
    path: Path, name: str | None = None, key: str | None = None, columns: Columns = CASE_COLUMNS
) -> tuple[str, Grid]:
    """The named sheet, or the visible one with these columns. `key` is the option for it."""
    choose = partial(_choose_sheet, path=path, name=name, key=key, columns=columns)
    with _opened(path) as file:
        return _read_sheet(file, path, choose)


def list_top_rows(path: Path) -> list[tuple[object, ...]]:
    """The rows of every sheet that could be its header."""
    from openpyxl import load_workbook  # late, since it loads numpy

    with _opened(path) as file, closing(load_workbook(file, read_only=True)) as book:
        return [row for sheet in book.worksheets for row in _read_top(sheet)]


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    try:
        with path.open("rb") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of features that openpyxl would lose if it saved
            yield file
    except BadInput:
        raise
    except Exception as error:  # a damaged archive fails in zipfile, zlib, XML or openpyxl
        if isinstance(error, OSError) and error.filename:
            raise BadInput(f"Cannot read {path}: {error.strerror}. Check the path.") from None
        raise BadInput(
            f"{path} cannot be opened as a workbook ({str(error)[:80]}). Save it again as .xlsx, "
            "with no password, or as CSV."
        ) from None


def _read_sheet(
    file: IO[bytes], path: Path, choose: Callable[[list[Any]], Any]
) -> tuple[str, Grid]:
    from openpyxl.reader.excel import ExcelReader  # late, since it loads numpy

    reader = ExcelReader(file, read_only=True, data_only=True, keep_links=False)
    with closing(reader.archive) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise BadInput(
                f"{path} unpacks to over the limit of {MAX_BYTES // 2**20} MB. Split it up."
            )
        reader.read()
        sheet = choose(reader.wb.worksheets)
        parts = {each.name: link.target for each, link in reader.parser.find_sheets()}
        xml = archive.read(parts[sheet.title])
        _check_size(xml.count(b"<c "), path)  # at once, since parsing so many takes a minute
        styles = archive.read(_STYLES) if _STYLES in archive.namelist() else b""
        grid = _read_cells(sheet, path, builtin_formats.list_formats(styles))
        if re.search(rb"[<:](f|mergeCell)\b", xml):
            _apply_markup(io.BytesIO(xml), grid, path)
    return sheet.title, grid


def _choose_sheet(
    sheets: list[Any], path: Path, name: str | None, key: str | None, columns: Columns
) -> Any:
    if name is not None:
        for sheet in sheets:
            if sheet.title.strip().casefold() == name.strip().casefold():
                return sheet
        titles = [sheet.title for sheet in sheets]
        raise BadInput(f"{path} has no sheet {name!r}. {suggest(name, titles)}")
    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"] or sheets
    fitting = [sheet for sheet in visible if _has_header(sheet, columns)]
    if len(fitting) > 1:
        choice = f"Choose one with {key}, hide" if key else "Hide"
        names = listed([repr(sheet.title) for sheet in fitting], 10)
        raise BadInput(
            f"{path} has a table in each of the sheets {names}, and only one is read. {choice} "
            "the others, or move all rows to one."
        )
    chosen = (fitting or visible)[0]
    # Such a sheet may hold cases under a heading that is not known.
    if unread := [repr(s.title) for s in visible if s is not chosen and any(map(any, s.values))]:
        terminal.warn(f"{path}: reading the sheet {chosen.title!r}, not {', '.join(unread)}.")
    return chosen


def _has_header(sheet: Any, columns: Columns) -> bool:
    rows = _read_top(sheet)
    return any(columns.are_in(cell for cell in row if isinstance(cell, str)) for row in rows)


def _read_top(sheet: Any) -> Iterator[tuple[object, ...]]:
    sheet.reset_dimensions()  # some programs state a size that leaves rows out
    return islice(sheet.values, HEADER_WITHIN)


def _read_cells(sheet: Any, path: Path, builtin: dict[int, str]) -> Grid:
    sheet.reset_dimensions()  # some programs state a size that leaves rows out
    grid, count = {}, 0
    for number, row in enumerate(sheet.iter_rows(), start=1):
        count += len(row) or 1
        _check_size(count, path)
        if any(cells := [_show_cell(cell, builtin) for cell in row]):
            grid[number] = cells
    return grid


def _check_size(cells: int, path: Path) -> None:
    if cells > MAX_CELLS:
        raise BadInput(
            f"{path}: the sheet is over the limit of {MAX_CELLS:,} cells. Delete its unused rows "
            "and columns, or save it as CSV."
        )


def _show_cell(cell: Any, builtin: dict[int, str]) -> str:
    if cell.value is None:
        return ""
    if cell.data_type == "e":
        return Unreadable(cell.value, f"{cell.coordinate} shows {cell.value}. Mend its formula.")
    if isinstance(cell.value, str):
        text = cell.value.replace("_x000D_", "\r")  # as Excel stores a carriage return
        return text.replace("\r\n", "\n").replace("\r", "\n").strip()
    number = cell.style_array.numFmtId
    code = builtin.get(number) if number < _FIRST_CUSTOM_FORMAT else cell.number_format or "General"
    with suppress(UnknownFormat):
        if code:
            is_date = number in builtin_formats.EAST_ASIAN and type(cell.value) in (int, float)
            return format_value(_as_date(cell) if is_date else cell.value, code)
    return Unreadable(
        str(cell.value),
        f"{cell.coordinate} has the number format {code or number!r}, which evalkit cannot "
        "apply. Enter it as text, or save the sheet as CSV.",
    )


def _as_date(cell: Any) -> object:
    """openpyxl leaves a date as its count of days where it does not know the format."""
    from openpyxl.utils.datetime import from_excel

    try:
        return from_excel(cell.value, cell.parent.parent.epoch)
    except (OverflowError, ValueError):
        raise UnknownFormat from None


def _apply_markup(xml: IO[bytes], grid: Grid, path: Path) -> None:
    """Adds what openpyxl's streaming reader leaves out: merges, and formulas with no result."""
    from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries

    count = 0
    for kind, place in _scan_markup(xml):
        if kind == "formula":
            row, column = coordinate_to_tuple(place)
            cell = Unreadable(
                "=",
                f"{place} is a formula whose result was never saved. Open the workbook in a "
                "spreadsheet program, and save it.",
            )
            _put(grid.setdefault(row, []), column, cell)
            continue
        # A cell that is merged downwards speaks for each of its rows. Sideways it is one value.
        left, top, _, bottom = range_boundaries(place)
        assert left and top and bottom
        count += (bottom - top) * left
        _check_size(count, path)
        for text in grid.get(top, [])[left - 1 : left]:
            for row in filter(grid.__contains__, range(top + 1, bottom + 1)):
                _put(grid[row], left, text)


def _scan_markup(xml: IO[bytes]) -> Iterator[tuple[str, str]]:
    from openpyxl.xml.constants import SHEET_MAIN_NS
    from openpyxl.xml.functions import iterparse

    cell, formula, value, row, merge = (
        f"{{{SHEET_MAIN_NS}}}{tag}" for tag in ("c", "f", "v", "row", "mergeCell")
    )
    for _, element in iterparse(xml):
        if element.tag == cell and element.find(formula) is not None:
            result = element.findtext(value)
            # Empty text is a result too.
            if result is None or not (result or element.get("t") == "str"):
                yield "formula", element.get("r")
        elif element.tag == merge:
            yield "merge", element.get("ref")
        elif element.tag == row:
            element.clear()


def _put(cells: list[str], column: int, cell: str) -> None:
    cells += [""] * (column - len(cells))
    cells[column - 1] = cell
