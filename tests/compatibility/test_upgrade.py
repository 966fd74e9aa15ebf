"""Upgrade the term that release 0.1.0 stored, on SQLite. tests/packaging covers PostgreSQL."""

import shutil

from tests.compatibility.recording import RELEASE_DIRECTORY
from tests.compatibility.upgrade_commands import (
    restore_and_verify,
    run_command,
    verify_term,
    verify_upgrade_rollback,
)


def test_data_directory_upgrades_in_place_after_a_failed_attempt(tmp_path):
    data_directory = shutil.copytree(RELEASE_DIRECTORY / "data", tmp_path / "data")
    verify_upgrade_rollback(DATA=data_directory)
    run_command("migrate", DATA=data_directory)
    verify_term(DATA=data_directory)


def test_backup_restores_to_sqlite(tmp_path):
    restore_and_verify(RELEASE_DIRECTORY / "backup.zip", DATA=tmp_path)
