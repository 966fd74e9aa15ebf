import re
import subprocess
import sys

import pytest
from django.core.exceptions import ImproperlyConfigured

from peerassess.settings.validation import check_sqlite_version, parse_site_url
from tests.support.processes import build_environment
from tests.support.servers import run_peerassess
from tests.support.stack import ROOT_DIRECTORY

# Nothing here connects to either server.
VALID_VARIABLES = {
    "URL": "https://peer.example.edu",
    "SECRET_KEY": "a key that only the tests use, and long enough to pass the checks",
    "DATABASE_URL": "postgres://peerassess:password@127.0.0.1:1/peerassess",
    "REDIS_URL": "redis://127.0.0.1:1/0",
}


def load_application(**variables):
    command = [sys.executable, "-c", "import peerassess.wsgi"]
    return subprocess.run(command, env=build_environment(**variables), capture_output=True, text=True)


def test_the_deployment_check_is_clean(tmp_path):
    result = run_peerassess(
        "manage", "check", "--deploy", "--fail-level", "WARNING", DATA=tmp_path, **VALID_VARIABLES
    )
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    ("overrides", "expected_error"),
    [
        ({"SECRET_KEY": ""}, "Set PEERASSESS_SECRET_KEY"),
        ({"SECRET_KEY": "change-me"}, "at least 50 random characters"),
        ({"SECRET_KEY": "x" * 60}, "at least 50 random characters"),
        ({"URL": ""}, "Set PEERASSESS_URL"),
        ({"URL": "http://peer.example.edu"}, "must start with https://"),
        ({"DATABASE_URL": ""}, "must name a PostgreSQL database"),
        ({"REDIS_URL": ""}, "no worker would hear"),
        ({"SMTP_URL": "smtp://127.0.0.1:1"}, "Set PEERASSESS_MAIL_FROM"),
        ({"SMTP_URL": "consolemail://"}, "PEERASSESS_SMTP_URL must look like"),
        ({"S3_BUCKET": "reports"}, "Set PEERASSESS_S3_ACCESS_KEY"),
        ({"TICK_SECONDS": "often"}, "PEERASSESS_TICK_SECONDS"),
        ({"PROXIES": "the proxy"}, "PEERASSESS_PROXIES"),
    ],
)
def test_an_unsafe_or_incomplete_configuration_refuses_to_start(overrides, expected_error, tmp_path):
    result = load_application(DATA=tmp_path, **VALID_VARIABLES | overrides)
    assert result.returncode == 1 and expected_error in result.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("url", "expected_url"),
    [
        ("https://Peer.Example.edu/", "https://peer.example.edu"),
        ("https://peer.example.edu:443", "https://peer.example.edu"),
        (" http://[::1]:8080 ", "http://[::1]:8080"),
    ],
)
def test_an_address_is_read_as_a_browser_would_send_it(url, expected_url):
    assert parse_site_url(url).geturl() == expected_url


@pytest.mark.parametrize(
    "url",
    ["peer.example.edu", "https://example.edu/peer", "https://*", "https://a:b@example.edu", "http://a:b"],
)
def test_an_address_that_cannot_work_is_refused(url):
    with pytest.raises(ImproperlyConfigured, match="must look like"):
        parse_site_url(url)


def test_sqlite_older_than_3_35_is_refused():
    check_sqlite_version((3, 35, 0))
    with pytest.raises(ImproperlyConfigured, match=r"SQLite 3\.35 or later, and this Python uses 3\.34\.1"):
        check_sqlite_version((3, 34, 1))


def test_the_manual_lists_exactly_the_variables_that_are_read():
    source = "".join(file.read_text() for file in (ROOT_DIRECTORY / "peerassess").rglob("*.py"))
    read_names = re.findall(r'(?:PEERASSESS_|variable\(")([A-Z0-9_]+)', source)
    documented_names = re.findall(r"`PEERASSESS_(\w+)`", (ROOT_DIRECTORY / "docs/deployment.md").read_text())
    assert set(documented_names) == set(read_names)
