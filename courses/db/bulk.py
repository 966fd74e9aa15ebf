"""Bulk inserts and updates that build no model instances."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import chain, repeat
from typing import Any

from django.db import connections, models, transaction

from courses.db.batches import split_into_batches

ColumnValues = Mapping[str, Iterable[Any]]
AtomicFactory = Callable[[], AbstractContextManager[Any]]

POSTGRES_MAX_PARAMETER_COUNT = 65_535


def insert_rows(model: type[models.Model], columns: ColumnValues, **shared_values: Any) -> None:
    """Like `bulk_create`, several times faster because it builds no objects.

    `columns` has a plain value per row for each field that varies. The other fields take their value from
    `shared_values`, or else their default, evaluated once.
    """
    with transaction.atomic(savepoint=False):
        insert_in_batches(model, columns, atomic=nullcontext, **shared_values)


def insert_in_batches(
    model: type[models.Model],
    columns: ColumnValues,
    *,
    atomic: AtomicFactory,
    **shared_values: Any,
) -> None:
    """Like `insert_rows`, with each batch in its own `atomic()` block. Values are converted outside it."""
    target, all_rows = _prepare_insert(model, columns, shared_values)
    batch_count = 0
    for rows in split_into_batches(all_rows):
        with atomic():
            _write_rows(target, rows)
        batch_count += 1
    if batch_count > 1:
        update_planner_statistics(model)


def update_planner_statistics(*model_classes: type[models.Model]) -> None:
    """Run ANALYZE after the commit.

    Until autovacuum does it, PostgreSQL estimates a new task at one row and plans quadratic joins.
    """
    if connections["default"].vendor == "postgresql":
        for model in model_classes:
            transaction.on_commit(partial(_analyze_table, model))


def _analyze_table(model: type[models.Model]) -> None:
    connection = connections["default"]
    with connection.cursor() as cursor:
        cursor.execute(f"ANALYZE {connection.ops.quote_name(model._meta.db_table)}")


def insert_missing_rows(model: type[models.Model], columns: ColumnValues) -> None:
    """Like `insert_rows`, but skip each row that would violate a unique constraint."""
    target, all_rows = _prepare_insert(model, columns, {})
    if rows := list(all_rows):
        with transaction.atomic(savepoint=False):
            _execute_inserts(target, rows, suffix=" ON CONFLICT DO NOTHING")


def update_rows(model: type[models.Model], rows: Sequence[models.Model], field_names: Sequence[str]) -> None:
    """Like `bulk_update`, which spends seconds building a CASE per row and field. `rows` must still exist."""
    if not rows:
        return
    fields = model._meta.concrete_fields
    columns = {field.attname: [getattr(row, field.attname) for row in rows] for field in fields}
    values = [_convert_column(field, columns, rows[0]) for field in fields]
    quote = connections["default"].ops.quote_name
    names = [quote(str(field.column)) for field in fields if field.name in field_names]
    assignments = ", ".join(f"{name} = excluded.{name}" for name in names)
    suffix = f" ON CONFLICT (id) DO UPDATE SET {assignments}"
    with transaction.atomic(savepoint=False):
        _execute_inserts(_format_target(model, fields), list(zip(*values, strict=True)), suffix=suffix)


def sync_rows(
    rows: models.QuerySet[Any],
    column_names: Sequence[str],
    expected_rows: Iterable[tuple[Any, ...]],
    **shared_values: Any,
) -> bool:
    """Make `rows` equal `expected_rows` in `column_names`. Return whether any was deleted or inserted."""
    stale_ids = {tuple(values): pk for pk, *values in rows.values_list("pk", *column_names)}
    missing_rows = [row for row in expected_rows if stale_ids.pop(row, None) is None]
    for ids in split_into_batches(stale_ids.values()):
        rows.model.objects.filter(pk__in=ids).delete()
    columns = {name: [row[index] for row in missing_rows] for index, name in enumerate(column_names)}
    insert_rows(rows.model, columns, **shared_values)
    return bool(stale_ids or missing_rows)


def _prepare_insert(
    model: type[models.Model], columns: ColumnValues, shared_values: Mapping[str, Any]
) -> tuple[str, Iterator[tuple[Any, ...]]]:
    """Return the SQL for the table and its columns, and the rows, which are converted lazily."""
    fields = [field for field in model._meta.concrete_fields if not field.primary_key]
    default_row = model(**shared_values)
    values = [_convert_column(field, columns, default_row) for field in fields]
    return _format_target(model, fields), zip(*values, strict=False)


def _format_target(model: type[models.Model], fields: Iterable[Any]) -> str:
    quote = connections["default"].ops.quote_name
    return f"{quote(model._meta.db_table)} ({', '.join(quote(str(field.column)) for field in fields)})"


def _convert_column(field: Any, columns: ColumnValues, default_row: models.Model) -> Iterator[Any]:
    convert = partial(field.get_db_prep_save, connection=connections["default"])
    if field.attname not in columns:
        return repeat(convert(getattr(default_row, field.attname)))
    if isinstance(field, models.JSONField | models.UUIDField | models.DateTimeField):
        return map(convert, columns[field.attname])
    return iter(columns[field.attname])


def _write_rows(target: str, rows: Sequence[tuple[Any, ...]]) -> None:
    connection = connections["default"]
    if connection.vendor != "postgresql":
        _execute_inserts(target, rows)
        return
    with (
        connection.cursor() as cursor,
        connection.wrap_database_errors,
        cursor.copy(f"COPY {target} FROM STDIN") as copy,
    ):
        for row in rows:
            copy.write_row(row)


def _execute_inserts(target: str, rows: Sequence[tuple[Any, ...]], *, suffix: str = "") -> None:
    # Not `executemany`: it releases the GIL for every row, and beside a busy thread each reacquisition
    # takes a switch interval, while the write lock is held.
    connection, column_count = connections["default"], len(rows[0])
    placeholders = f"({', '.join(['%s'] * column_count)})"
    with connection.cursor() as cursor:
        max_parameter_count = POSTGRES_MAX_PARAMETER_COUNT
        if connection.vendor == "sqlite":
            max_parameter_count = connection.connection.getlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER)
        max_row_count = max_parameter_count // column_count
        for start in range(0, len(rows), max_row_count):
            chunk = rows[start : start + max_row_count]
            sql = f"INSERT INTO {target} VALUES {', '.join([placeholders] * len(chunk))}{suffix}"
            cursor.execute(sql, list(chain.from_iterable(chunk)))
