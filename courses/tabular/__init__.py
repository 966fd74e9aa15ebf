"""The one reader and the one writer of tables. Nothing here needs Django."""

from courses.tabular.exceptions import TableError, UnknownColumnsError
from courses.tabular.header import ColumnMapping
from courses.tabular.limits import LOCAL_FILE_LIMITS, UPLOAD_LIMITS, TableLimits
from courses.tabular.reader import read_table
from courses.tabular.table import Table, TableColumn
from courses.tabular.writer import convert_rows_to_columns, write_csv, write_csv_rows, write_xlsx

__all__ = [
    "LOCAL_FILE_LIMITS",
    "UPLOAD_LIMITS",
    "ColumnMapping",
    "Table",
    "TableColumn",
    "TableError",
    "TableLimits",
    "UnknownColumnsError",
    "convert_rows_to_columns",
    "read_table",
    "write_csv",
    "write_csv_rows",
    "write_xlsx",
]
