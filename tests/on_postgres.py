"""`python -m tests.on_postgres [pytest arguments]`: the tests that use the database, on a new PostgreSQL."""

import os
import sys

import pytest

from tests.support.servers import PostgresServer

DATABASE_FIXTURES = {"db", "transactional_db", "live_server"}


def pytest_collection_modifyitems(items):
    """Keep only tests that use the test database. Those that start servers configure their own."""
    items[:] = [
        item
        for item in items
        if (item.get_closest_marker("django_db") or DATABASE_FIXTURES.intersection(item.fixturenames))
        and not item.get_closest_marker("engine_independent")
    ]


if __name__ == "__main__":
    with PostgresServer() as postgres:
        os.environ["TESTS_DATABASE_URL"] = postgres.url()
        exit_code = pytest.main(["-p", "tests.on_postgres", *sys.argv[1:]])
    sys.exit(exit_code)
