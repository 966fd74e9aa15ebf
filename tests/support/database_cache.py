"""Caches the migrated SQLite test database, because migrating takes longer than most test files do."""

import hashlib
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import django
from django.apps import apps


def get_cached_database_path(cache_directory):
    """The name changes with any migration of any installed app."""
    digest = hashlib.sha256(django.__version__.encode())
    for app_config in apps.get_app_configs():
        for path in sorted(Path(app_config.path).glob("migrations/*.py")):
            digest.update(path.name.encode() + path.read_bytes())
    return cache_directory / f"{digest.hexdigest()}.sqlite3"


def restore_database(cached_path, database_path):
    if cached_path.exists():
        shutil.copyfile(cached_path, database_path)


def cache_database(cached_path, database_path):
    if not cached_path.exists():
        # Parallel workers write the same file.
        partial_path = cached_path.with_suffix(f".{os.getpid()}")
        with closing(sqlite3.connect(database_path)) as connection:
            connection.execute("VACUUM INTO ?", [str(partial_path)])
        partial_path.replace(cached_path)
