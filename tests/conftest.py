"""Fixtures for tests in any directory."""

import gc
from pathlib import Path

import pytest
from django.core.cache import cache
from django.core.management.color import no_style
from django.db import connection, transaction
from django.test import override_settings

from assessment.models import Job, Task
from courses.models import Role
from tests.support import database_cache, factories
from tests.support.access.client import RollbackClient
from tests.support.access.site import make_sample_site
from tests.support.api import ApiTestClient

SLOW_DIRECTORY_NAMES = "faults", "packaging", "browser", "stateful", "compatibility"


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Run slow modules first, so that no core idles at the end, and start a package's servers only once."""
    items.sort(key=lambda item: (item.path.parent.name not in SLOW_DIRECTORY_NAMES, item.path))


def pytest_collection_finish():
    # Otherwise every full collection traverses the objects of all imported libraries.
    gc.freeze()
    gc.set_threshold(20_000, 10, 10)


@pytest.fixture(scope="session")
def cached_database_path(request):
    if connection.vendor == "sqlite":
        return database_cache.get_cached_database_path(request.config.cache.mkdir("databases"))


@pytest.fixture(scope="session")
def django_db_keepdb(django_db_modify_db_settings, cached_database_path):
    if cached_database_path:
        database_cache.restore_database(cached_database_path, connection.settings_dict["TEST"]["NAME"])
    return bool(cached_database_path)


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, cached_database_path):
    # The database is not created when no selected test uses it.
    if cached_database_path and Path(database_path := connection.settings_dict["TEST"]["NAME"]).exists():
        database_cache.cache_database(cached_database_path, database_path)


@pytest.fixture
def reset_seed_ids(db):
    """Task and job ids seed the allocation, so they must not depend on which tests ran before."""
    tables = [model._meta.db_table for model in (Task, Job) if not model._base_manager.exists()]
    sequences = [{"table": table, "column": "id"} for table in tables]
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_by_name_sql(no_style(), sequences):
            cursor.execute(statement)


@pytest.fixture
def course(reset_seed_ids):
    cache.clear()
    return factories.make_course()


@pytest.fixture
def instructor(course):
    return factories.make_member(course, Role.INSTRUCTOR)


@pytest.fixture
def assistant(course):
    return factories.make_member(course, Role.ASSISTANT)


@pytest.fixture
def learners(course):
    return factories.make_learners(course, 8)


@pytest.fixture
def api(instructor):
    return ApiTestClient(instructor)


@pytest.fixture(scope="module")
def sample_site(django_db_setup, django_db_blocker, tmp_path_factory):
    """Built once for a module, in a transaction that is never committed."""
    settings = override_settings(MAIL_ENABLED=True, MEDIA_ROOT=tmp_path_factory.mktemp("uploads"))
    with django_db_blocker.unblock(), settings, transaction.atomic():
        site = make_sample_site()
        site.send_request = RollbackClient(site.users).send_request
        yield site
        transaction.set_rollback(True)
