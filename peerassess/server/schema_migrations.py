"""Inspecting and applying database migrations."""

import sqlite3
from collections.abc import Collection
from contextlib import closing
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.core.management.commands import migrate
from django.db import connection, transaction
from django.db.migrations import Migration
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from assessment.migrations._triggers import create_triggers
from peerassess.data_directory import DataDirectory

MigrationKey = tuple[str, str]


class _MigrateInTransactionCommand(migrate.Command):
    def migration_progress_callback(
        self, action: str, migration: Migration | None = None, fake: bool = False
    ) -> None:
        # PostgreSQL cannot alter a table that has deferred constraint checks pending.
        if action == "apply_success" and connection.vendor == "postgresql":
            connection.check_constraints()


def apply_migrations() -> None:
    """Apply all pending migrations in one transaction, so that a failure leaves the old schema usable."""
    # SQLite's schema editor needs foreign keys off, which cannot be changed inside a transaction.
    with connection.constraint_checks_disabled(), transaction.atomic():
        if not get_applied_migrations():
            _create_current_schema()
        call_command(_MigrateInTransactionCommand(), interactive=False, verbosity=0)


def _create_current_schema() -> None:
    """Create the tables from the models, which is much faster than replaying every migration."""
    with connection.schema_editor() as schema_editor:
        for model in apps.get_models():
            if model._meta.managed and not model._meta.proxy:
                schema_editor.create_model(model)
        create_triggers(apps, schema_editor)
    recorder = MigrationRecorder(connection)
    recorder.ensure_schema()
    recorder.migration_qs.bulk_create(
        recorder.Migration(app=app_label, name=name) for app_label, name in sorted(get_known_migrations())
    )


def get_known_migrations() -> set[MigrationKey]:
    return set(MigrationLoader(None).graph.nodes)


def get_applied_migrations() -> list[MigrationKey]:
    return sorted(MigrationLoader(connection).applied_migrations)


def find_unknown_migrations(migrations: Collection[MigrationKey]) -> set[MigrationKey]:
    return set(migrations) - get_known_migrations()


def has_pending_migrations() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def _copy_database() -> Path:
    backup_directory = DataDirectory(settings.DATA_DIR / "backups")
    partial_file = backup_directory.ensure_private_file("before-upgrade.partial")
    with closing(sqlite3.connect(partial_file)) as destination:
        connection.connection.backup(destination)
    return partial_file.replace(
        backup_directory.path / f"before-upgrade-{timezone.now():%Y%m%d-%H%M%S}.sqlite3"
    )


def migrate_with_backup() -> Path | None:
    """Apply pending migrations. Return the path of the copy made beforehand, if a SQLite database existed."""
    applied_migrations = get_applied_migrations()
    if find_unknown_migrations(applied_migrations):
        raise ImproperlyConfigured("A newer peerassess has used this database. Upgrade this one.")
    if not has_pending_migrations():
        return None
    backup_file = _copy_database() if applied_migrations and connection.vendor == "sqlite" else None
    apply_migrations()
    return backup_file
