import json
import zipfile
import zlib
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.management.color import no_style
from django.db import DataError, IntegrityError, connection, transaction
from django.db.migrations.executor import MigrationExecutor

from courses.exceptions import ActionError
from peerassess.backups import layout
from peerassess.backups.layout import (
    get_historical_models,
    get_table_entry_path,
    get_upload_entry_path,
    iter_upload_names,
)
from peerassess.server.schema_migrations import (
    MigrationKey,
    apply_migrations,
    find_unknown_migrations,
    get_applied_migrations,
    get_known_migrations,
)

ROWS_PER_BATCH = 2000


def restore_backup(source: Path) -> layout.BackupSummary:
    """Restore `source` into an empty installation, which stays empty if the restore fails."""
    if any(model._base_manager.exists() for model in get_historical_models(get_applied_migrations())):
        raise ActionError(
            "This install already holds data. Restore into a new data folder or an empty database."
        )
    try:
        with zipfile.ZipFile(source) as archive:
            summary = _restore_archive(archive)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, json.JSONDecodeError) as error:
        raise ActionError(f"{source} is damaged, or is not a peerassess backup: {error}") from None
    except (DataError, IntegrityError) as error:
        raise ActionError(f"The database refuses a row of {source}: {error}") from None
    apply_migrations()
    return summary


def _restore_archive(archive: zipfile.ZipFile) -> layout.BackupSummary:
    manifest = json.loads(archive.read(layout.MANIFEST_PATH))
    migrations = [(app, name) for app, name in manifest["migrations"]]
    if manifest["format"] != layout.FORMAT_VERSION or find_unknown_migrations(migrations):
        raise ActionError("A newer peerassess made this backup. Upgrade this one first.")
    _migrate_to_backup_schema(set(migrations))
    model_classes = get_historical_models(migrations)
    # Foreign keys are checked at the commit, so the order of the tables does not matter.
    with ExitStack() as rollback:
        with transaction.atomic(), connection.cursor() as cursor:
            row_count = sum(_restore_table(archive, model) for model in model_classes)
            for statement in connection.ops.sequence_reset_sql(no_style(), model_classes):
                cursor.execute(statement)
            names = set(iter_upload_names(model_classes)) - set(manifest["missing"])
            for name in names:
                _restore_upload(archive, name, rollback)
        rollback.pop_all()
    return layout.BackupSummary(
        row_count=row_count, upload_count=len(names), missing_uploads=manifest["missing"]
    )


def _migrate_to_backup_schema(migrations: set[MigrationKey]) -> None:
    """Migrate the empty database, backwards or forwards, to exactly `migrations`."""
    if migrations == get_known_migrations():
        apply_migrations()
        return
    executor = MigrationExecutor(connection)
    graph, applied = executor.loader.graph, set(executor.loader.applied_migrations)
    ordered_keys = dict.fromkeys(key for leaf in graph.leaf_nodes() for key in graph.forwards_plan(leaf))
    backwards = [(graph.nodes[key], True) for key in reversed(ordered_keys) if key in applied - migrations]
    forwards = [(graph.nodes[key], False) for key in ordered_keys if key in migrations - applied]
    for plan in backwards, forwards:
        MigrationExecutor(connection).migrate(None, plan=plan)


def _restore_table(archive: zipfile.ZipFile, model: layout.ModelClass) -> int:
    # Plain SQL, because the ORM would overwrite `auto_now` fields.
    quote = connection.ops.quote_name
    fields_by_name = {field.attname: field for field in model._meta.concrete_fields}
    row_count = 0
    with archive.open(get_table_entry_path(model)) as entry, connection.cursor() as cursor:
        fields = [fields_by_name[name] for name in json.loads(entry.readline())]
        columns = ", ".join(quote(str(field.column)) for field in fields)
        placeholders = ", ".join(["%s"] * len(fields))
        statement = f"INSERT INTO {quote(model._meta.db_table)} ({columns}) VALUES ({placeholders})"
        while batch := list(islice(entry, ROWS_PER_BATCH)):
            rows = [
                [
                    field.get_db_prep_save(field.to_python(value), cursor.db)
                    for field, value in zip(fields, json.loads(line), strict=True)
                ]
                for line in batch
            ]
            cursor.executemany(statement, rows)
            row_count += len(rows)
    return row_count


def _restore_upload(archive: zipfile.ZipFile, name: str, rollback: ExitStack) -> None:
    content = archive.read(get_upload_entry_path(name))
    # Names are never reused, so an existing file, as when only the database moves, is the same file.
    if not default_storage.exists(name) or default_storage.size(name) != len(content):
        default_storage.delete(name)
        rollback.callback(default_storage.delete, name)
        default_storage.save(name, ContentFile(content))
