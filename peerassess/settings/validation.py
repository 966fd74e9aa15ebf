"""Configurations that peerassess refuses to start with."""

from urllib.parse import SplitResult, urlsplit

from django.core.exceptions import ImproperlyConfigured

LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")
# The first version with RETURNING, without which `bulk_create` sets no primary keys.
MIN_SQLITE_VERSION = (3, 35)


def parse_site_url(url: str) -> SplitResult:
    """Return `url` as a browser sends it in `Origin`: in lower case, without a default port."""
    try:
        site = urlsplit(url.strip().lower().rstrip("/"))
        is_origin = site.hostname and site.port != 0 and not (site.path or site.query or site.username)
    except ValueError:
        is_origin = False
    if not is_origin or site.scheme not in ("http", "https") or "*" in site.netloc or site.fragment:
        raise ImproperlyConfigured(
            "The site's address (--url or PEERASSESS_URL) must look like https://peer.example.edu, "
            "with no path after the host."
        )
    return site._replace(netloc=site.netloc.removesuffix(":443" if site.scheme == "https" else ":80"))


def check_sqlite_version(version: tuple[int, ...]) -> None:
    if version < MIN_SQLITE_VERSION:
        required, found = (".".join(map(str, numbers)) for numbers in (MIN_SQLITE_VERSION, version))
        raise ImproperlyConfigured(
            f"peerassess needs SQLite {required} or later, and this Python uses {found}. "
            "Upgrade SQLite, or set PEERASSESS_DATABASE_URL to a PostgreSQL database."
        )


def check_deployment_security(
    *, site: SplitResult, secret_key: str, is_production: bool, is_sqlite: bool
) -> None:
    is_public = site.hostname not in LOOPBACK_HOSTS
    errors = []
    if (is_production or is_public) and (len(secret_key) < 50 or len(set(secret_key)) < 10):
        errors.append(
            "PEERASSESS_SECRET_KEY must be at least 50 random characters. Make one with: "
            "python3 -c 'import secrets; print(secrets.token_urlsafe(50))'"
        )
    if is_production and is_public and site.scheme != "https":
        errors.append("PEERASSESS_URL must start with https://, or passwords and marks travel unencrypted.")
    if is_production and is_sqlite:
        errors.append("PEERASSESS_DATABASE_URL must name a PostgreSQL database when Redis is used.")
    if errors:
        raise ImproperlyConfigured("\n".join(errors))
