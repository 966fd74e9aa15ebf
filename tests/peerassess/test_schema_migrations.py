"""An empty database gets the same schema from the models as the test database got from the migrations."""

from contextlib import contextmanager

from django.db import connection

from peerassess.server.schema_migrations import apply_migrations, get_applied_migrations
from tests.support.stack import use_database

TRIGGER_QUERIES = {
    "sqlite": "SELECT sql FROM sqlite_master WHERE type = 'trigger'",
    "postgresql": "SELECT event_object_table, event_manipulation, action_statement "
    "FROM information_schema.triggers WHERE trigger_schema = current_schema()",
}
# Django's own migration gives its id another width than its model does.
UNUSED_TABLE = "auth_group_permissions"
CONSTRAINT_PROPERTIES = "columns", "primary_key", "unique", "foreign_key", "check", "index"


@contextmanager
def use_empty_database(data_directory):
    if connection.vendor == "sqlite":
        with use_database(data_directory):
            yield
    else:
        # The test's rollback undoes both statements.
        connection.cursor().execute("CREATE SCHEMA empty; SET LOCAL search_path = empty")
        yield


def describe_schema():
    """Omit column order and generated names, which depend on the history of a table."""
    introspection, schema = connection.introspection, {"migrations": get_applied_migrations()}
    with connection.cursor() as cursor:
        for table in set(introspection.table_names()) - {UNUSED_TABLE}:
            schema[table] = {
                (column.name, column.type_code, column.display_size, column.null_ok, column.default)
                for column in introspection.get_table_description(cursor, table)
            } | {
                str([constraint[key] for key in CONSTRAINT_PROPERTIES])
                for constraint in introspection.get_constraints(cursor, table).values()
            }
        cursor.execute(TRIGGER_QUERIES[connection.vendor])
        schema["triggers"] = sorted(cursor.fetchall())
    return schema


def test_created_schema_equals_migrated_schema(db, tmp_path):
    migrated_schema = describe_schema()
    assert migrated_schema["triggers"]
    with use_empty_database(tmp_path):
        assert not connection.introspection.table_names()
        apply_migrations()
        assert describe_schema() == migrated_schema
