"""Settings that are read from the environment. docs/deployment.md lists the variables."""

import os
import sqlite3
from pathlib import Path
from typing import Any

import environ
from django.core.exceptions import ImproperlyConfigured

from peerassess import data_directory
from peerassess.settings import application
from peerassess.settings.environment import (
    get_required_variable,
    get_variable,
    parse_networks,
    parse_seconds,
    parse_variable,
)
from peerassess.settings.validation import check_deployment_security, check_sqlite_version, parse_site_url

DEBUG = False
REDIS_URL = get_variable("REDIS_URL")
# Web servers, workers and the beat are separate processes, which share PostgreSQL and Redis.
IS_PRODUCTION = bool(REDIS_URL)

DATA_DIR = Path(get_variable("DATA", data_directory.DEFAULT_DATA_DIRECTORY)).resolve()
_data_directory = data_directory.DataDirectory(DATA_DIR)
if not os.access(Path(__file__).parent, os.W_OK):
    # Numba would keep its compiled code beside the source, and a service account has no home to fall back on.
    os.environ.setdefault("NUMBA_CACHE_DIR", str(DATA_DIR / "compiled"))

if IS_PRODUCTION:
    SECRET_KEY = get_required_variable("SECRET_KEY")
    _site_url = parse_site_url(get_required_variable("URL"))
else:
    SECRET_KEY = get_variable("SECRET_KEY") or _data_directory.get_or_create_secret_key()
    _site_url = parse_site_url(
        get_variable("URL") or _data_directory.get_saved_url() or "http://127.0.0.1:8000"
    )
check_deployment_security(
    site=_site_url,
    secret_key=SECRET_KEY,
    is_production=IS_PRODUCTION,
    is_sqlite=not get_variable("DATABASE_URL").startswith("postgres"),
)

# The site URL and the reverse proxy

SITE_URL = _site_url.geturl()
ALLOWED_HOSTS = [_site_url.netloc.removesuffix(f":{_site_url.port}"), "127.0.0.1", "localhost", "[::1]"]
CSRF_TRUSTED_ORIGINS = [SITE_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = _site_url.scheme == "https"
if _site_url.scheme == "https":
    SECURE_SSL_HOST = _site_url.netloc
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = True
    # Entering a domain in the browsers' preload list is for its owner to decide.
    SILENCED_SYSTEM_CHECKS = ["security.W021"]

PROXY_COUNT = parse_variable("PROXY_COUNT", int, "1" if _site_url.scheme == "https" else "0")
_PRIVATE_NETWORKS = "127.0.0.0/8,::1,10.0.0.0/8,172.16.0.0/12,192.168.0.0/16,fc00::/7"
PROXY_NETWORKS = parse_variable("PROXIES", parse_networks, _PRIVATE_NETWORKS)
# An upload of 50 MB, with the form around it.
MAX_REQUEST_BYTES = 64 * 2**20

MIDDLEWARE = [
    "courses.middleware.request_context.record_arrival_time",
    "peerassess.health.serve_health_checks",
    "peerassess.middleware.apply_forwarded_headers",
    "peerassess.server.logging.log_requests",
    "peerassess.middleware.reject_large_requests",
    *application.MIDDLEWARE,
]

# The database and uploads

if get_variable("DATABASE_URL"):
    _database = environ.Env.db_url_config(get_variable("DATABASE_URL"))
    if "postgresql" not in _database.get("ENGINE", ""):
        raise ImproperlyConfigured(
            "PEERASSESS_DATABASE_URL must look like postgres://user:password@host/name"
        )
    _database["OPTIONS"] = {"connect_timeout": 5, "prepare_threshold": 5, **_database.get("OPTIONS", {})}
else:
    check_sqlite_version(sqlite3.sqlite_version_info)
    _database = {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": _data_directory.ensure_private_file(_data_directory.database.name),
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
            "init_command": (
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON; "
                # An upgrade grows the write-ahead log to the size of the database.
                "PRAGMA cache_size=-16000; PRAGMA journal_size_limit=64000000"
            ),
        },
    }
DATABASES = {"default": {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True, **_database}}

MEDIA_ROOT = DATA_DIR / "uploads"
# The default handlers write to disk before the view runs, where a full disk would lose the typed text.
FILE_UPLOAD_HANDLERS = ["django.core.files.uploadhandler.MemoryFileUploadHandler"]
FILE_UPLOAD_MAX_MEMORY_SIZE = MAX_REQUEST_BYTES
FILE_UPLOAD_PERMISSIONS = 0o600
FILE_UPLOAD_DIRECTORY_PERMISSIONS = 0o700
STORAGES: dict[str, dict[str, Any]] = {
    "default": {"BACKEND": "django.core.files.storage.FileSystemStorage"},
    "staticfiles": {"BACKEND": "peerassess.server.static_files.CachedUrlStaticFilesStorage"},
}
if get_variable("S3_BUCKET"):
    from botocore.config import Config

    STORAGES["default"] = {
        "BACKEND": "storages.backends.s3.S3Storage",
        "OPTIONS": {
            "bucket_name": get_variable("S3_BUCKET"),
            "endpoint_url": get_variable("S3_ENDPOINT") or None,
            "region_name": get_variable("S3_REGION") or None,
            "access_key": get_required_variable("S3_ACCESS_KEY"),
            "secret_key": get_required_variable("S3_SECRET_KEY"),
            # By default, a store that does not answer would hold each request for five minutes.
            "client_config": Config(connect_timeout=5, read_timeout=20, retries={"total_max_attempts": 2}),
        },
    }

# The cache holds rate limits: a small one would evict them.
CACHES: dict[str, dict[str, Any]] = {
    "default": {
        "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}
_REDIS_TIMEOUTS = {"socket_connect_timeout": 1, "socket_timeout": 2}
if IS_PRODUCTION:
    CACHES = {
        "default": {"BACKEND": "peerassess.server.cache.FailoverCache"},
        "shared": {
            "BACKEND": "django.core.cache.backends.redis.RedisCache",
            "LOCATION": REDIS_URL,
            "OPTIONS": _REDIS_TIMEOUTS,
        },
        "local": CACHES["default"],
    }

# Mail

MAIL_ENABLED = bool(get_variable("SMTP_URL"))
EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
EMAIL_TIMEOUT = 20
if MAIL_ENABLED:
    if not get_variable("SMTP_URL").startswith(("smtp://", "smtp+tls://", "smtp+ssl://")):
        raise ImproperlyConfigured("PEERASSESS_SMTP_URL must look like smtp+tls://user:password@host:587")
    vars().update(environ.Env.email_url_config(get_variable("SMTP_URL")))
    DEFAULT_FROM_EMAIL = get_required_variable("MAIL_FROM")

# Jobs

JOB_LEASE_SECONDS = parse_variable("LEASE_SECONDS", parse_seconds, "30")
TICK_SECONDS = parse_variable("TICK_SECONDS", parse_seconds, "5")

CELERY_BROKER_URL = REDIS_URL or "memory://localhost/"
# The tick sends every unfinished job again, so Redis needs no persistence.
_REDIS_TRANSPORT = {
    **_REDIS_TIMEOUTS,
    # A request that cannot reach Redis gives up at once.
    "max_retries": 0,
    # Acknowledging a job to Redis, on a connection that was lost while it ran, crashes the worker.
    "ack_emulation": False,
}
CELERY_BROKER_TRANSPORT_OPTIONS = _REDIS_TRANSPORT if IS_PRODUCTION else {"polling_interval": 0.05}
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BEAT_SCHEDULER = "peerassess.server.scheduler:ClockStepScheduler"
# With the prefetch below, a busy worker leaves waiting jobs to the others.
CELERY_TASK_ACKS_LATE = True
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_TIME_LIMIT = 3600
CELERY_WORKER_ENABLE_REMOTE_CONTROL = IS_PRODUCTION
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
# A job outlives a lost connection to Redis: its lease is in the database.
CELERY_WORKER_CANCEL_LONG_RUNNING_TASKS_ON_CONNECTION_LOSS = False

# Logs

_log_level = get_variable("LOG_LEVEL", "INFO" if IS_PRODUCTION else "WARNING").upper()
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "redacting": {
            "class": "peerassess.server.logging.RedactingFormatter",
            "format": "%(asctime)s %(levelname)s %(name)s: %(message)s",
        }
    },
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "redacting"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        **{package: {"level": _log_level} for package in ("assessment", "courses", "peerassess")},
        "django": {"handlers": [], "level": "WARNING"},
        # Through our handler, since its errors name the path.
        "gunicorn.error": {"handlers": [], "level": "INFO", "propagate": True},
        # `log_requests` covers 4xx responses, and waitress warns whenever a request has to wait.
        "django.request": {"level": "ERROR"},
        "waitress.queue": {"level": "ERROR"},
    },
}
