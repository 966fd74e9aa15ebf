"""Move the term that release 0.1.0 stored to a real PostgreSQL."""

import shutil

from tests.compatibility.recording import RELEASE_DIRECTORY
from tests.compatibility.upgrade_commands import restore_and_verify, run_command, verify_upgrade_rollback


def test_data_directory_moves_to_postgres(tmp_path, postgres):
    data_directory = shutil.copytree(RELEASE_DIRECTORY / "data", tmp_path / "data")
    run_command("backup", tmp_path / "backup.zip", DATA=data_directory)
    restore_and_verify(
        tmp_path / "backup.zip", DATA=tmp_path / "new", DATABASE_URL=postgres.create_database()
    )


def test_backup_restores_to_postgres(tmp_path, postgres):
    """`restore` loads the rows into 0.1.0's schema and then migrates, as an in-place upgrade does."""
    restore_and_verify(
        RELEASE_DIRECTORY / "backup.zip", DATA=tmp_path, DATABASE_URL=postgres.create_database()
    )


def test_failed_upgrade_is_rolled_back(tmp_path, postgres):
    verify_upgrade_rollback(DATA=tmp_path, DATABASE_URL=postgres.create_database())
