"""Running the commands of docs/deployment.md on the stored term, and verifying the result."""

import subprocess
import sys

from tests.compatibility.recording import RELEASE_DIRECTORY
from tests.support.processes import TIMEOUT_SECONDS, build_environment
from tests.support.servers import run_peerassess


def run_command(*arguments, **variables):
    result = run_peerassess(*arguments, **variables)
    assert result.returncode == 0, result.stderr


def run_django_module(module_name, **variables):
    """A subprocess is needed because Django reads its database and storage settings once."""
    result = subprocess.run(
        [sys.executable, "-m", module_name],
        cwd=RELEASE_DIRECTORY.parents[2],
        env=build_environment(**variables) | {"DJANGO_SETTINGS_MODULE": "peerassess.settings"},
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def verify_term(**variables):
    assert "The stored term is intact." in run_django_module("tests.compatibility.verify_term", **variables)


def verify_upgrade_rollback(**variables):
    assert "rolled back" in run_django_module("tests.compatibility.failing_upgrade", **variables)


def restore_and_verify(backup_path, **variables):
    # A backup does not hold the secret key, from which report labels and comment keys are derived.
    secret_key = (RELEASE_DIRECTORY / "data" / "secret_key").read_text()
    run_command("restore", backup_path, SECRET_KEY=secret_key, **variables)
    verify_term(SECRET_KEY=secret_key, **variables)
