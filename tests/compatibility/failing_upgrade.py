"""Fails an upgrade after its last migration, and checks that the database is as it was before."""

import django
import pytest
from django.core.management import call_command
from django.db import connection
from django.db.models.signals import post_migrate


def read_schema():
    introspection = connection.introspection
    with connection.cursor() as cursor:
        return {
            table: [column.name for column in introspection.get_table_description(cursor, table)]
            for table in introspection.table_names()
        }


def raise_disk_error(**_):
    raise OSError("No space left on device")


if __name__ == "__main__":
    django.setup()
    from peerassess.server.schema_migrations import get_applied_migrations, migrate_with_backup

    if not get_applied_migrations():
        call_command("migrate", "assessment", "0001_initial", verbosity=0)
    schema, migrations = read_schema(), get_applied_migrations()
    post_migrate.connect(raise_disk_error)
    with pytest.raises(OSError, match="No space left"):
        migrate_with_backup()
    assert get_applied_migrations() == migrations
    assert read_schema() == schema
    print("The upgrade was rolled back.")
