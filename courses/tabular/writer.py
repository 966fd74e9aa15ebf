"""CSV and XLSX files from columns. Text stays text, numbers stay numbers, and None or NaN is empty."""

import codecs
import csv
import io
import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import chain
from typing import IO, Any

import numpy as np
from rustpy_xlsxwriter import write_worksheets

from courses.tabular.cells import escape_formula

# Each column's cells, keyed by title. NumPy arrays are accepted.
ColumnsByTitle = Mapping[str, Iterable[Any]]
CellValue = str | int | float | None

MAX_XLSX_ROW_COUNT = 1_048_575


def convert_rows_to_columns(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> ColumnsByTitle:
    if len(set(header)) < len(header):
        raise ValueError(f"header has duplicate titles: {list(header)}")
    return dict(zip(header, list(zip(*rows, strict=True)) or [()] * len(header), strict=True))


def write_csv(
    columns: ColumnsByTitle, *, plain: bool = False, decimals: int | None = None, quote_all: bool = False
) -> bytes:
    """Write UTF-8 with the BOM that Excel needs or, if `plain`, without a BOM and with LF line endings."""
    escape_cell = cache(escape_formula)
    cells = [
        [escape_cell(cell) if type(cell) is str else cell for cell in _convert_column(column, decimals)]
        for column in columns.values()
    ]
    text = io.StringIO()
    quoting: Any = csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL
    writer = csv.writer(text, lineterminator="\n" if plain else "\r\n", quoting=quoting)
    writer.writerow(map(escape_formula, columns))
    writer.writerows(zip(*cells, strict=True))
    return text.getvalue().encode("utf-8" if plain else "utf-8-sig")


def write_csv_rows(
    file: IO[bytes], header: Sequence[str], rows: Iterable[Sequence[Any]], *, decimals: int | None = None
) -> None:
    """Write what `write_csv` would, one row at a time."""
    writer = csv.writer(codecs.getwriter("utf-8-sig")(file))
    for row in chain([header], rows):
        cells = _convert_column(row, decimals)
        writer.writerow(escape_formula(cell) if type(cell) is str else cell for cell in cells)


def write_xlsx(sheets: Mapping[str, ColumnsByTitle], *, decimals: int | None = None) -> bytes:
    """Write a workbook with one sheet per key of `sheets`. The keys must be valid Excel sheet names."""
    rows: list[tuple[str, Any]] = []
    widths: dict[str, Any] = {}
    for name, columns in sheets.items():
        cells = [
            list(map(_escape_xlsx_cell, _convert_column(column, decimals))) for column in columns.values()
        ]
        if cells and len(cells[0]) > MAX_XLSX_ROW_COUNT:
            raise ValueError(f"An XLSX sheet holds at most {MAX_XLSX_ROW_COUNT:,} rows. Use CSV.")
        widths[name] = [
            _compute_column_width(title, *column[:200]) for title, column in zip(columns, cells, strict=True)
        ]
        records = [dict(zip(columns, values, strict=True)) for values in zip(*cells, strict=True)]
        # The header is taken from the first record.
        rows.append((name, records or [dict.fromkeys(columns)]))
    file = io.BytesIO()
    freeze_panes = {name: {"row": 1} for name in sheets}
    write_worksheets(rows, file, freeze_panes=freeze_panes, bold_headers=True, column_widths=widths)
    return file.getvalue()


def _escape_xlsx_cell(cell: CellValue) -> CellValue:
    # Text cells are never evaluated, but `normalize_text` would strip these prefixes as escaping.
    return escape_formula(cell) if type(cell) is str and cell.startswith(("'", '="')) else cell


def _compute_column_width(*cells: CellValue) -> float:
    max_length = max(len(cell) for cell in cells if type(cell) is str)
    return min(max(max_length + 2, 10), 50)


def _convert_column(column: Iterable[Any], decimals: int | None) -> list[CellValue]:
    if isinstance(column, np.ndarray) and column.dtype.kind == "f":
        numbers = (column if decimals is None else column.astype(float).round(decimals)) + 0.0
        return np.where(np.isfinite(numbers), numbers.astype(object), np.array(None)).tolist()
    values = column.tolist() if isinstance(column, np.ndarray) else column
    return [value if type(value) in (str, int) else _convert_cell(value, decimals) for value in values]


def _convert_cell(value: Any, decimals: int | None) -> CellValue:
    if value is None:
        return None
    if isinstance(value, int | np.integer | np.bool_):
        return int(value)
    if isinstance(value, str) or not hasattr(value, "__float__"):
        # A subclass of str must become a plain one, or it would be written unescaped.
        return str.__str__(str(value))
    if not math.isfinite(value):
        return None
    # Adding zero turns -0.0 into 0.0.
    return (float(value) if decimals is None else round(float(value), decimals)) + 0.0
