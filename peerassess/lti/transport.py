"""HTTP requests to a platform, with a timeout, a response size limit and a URL check."""

import json
import re
import time
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode, urlsplit

import requests

from courses.exceptions import ActionError
from courses.utils.stored_messages import MessageError
from peerassess.lti.claims import clean_text
from peerassess.lti.messages.exchanges import (
    LMS_HTTP_ERROR,
    LMS_MALFORMED_RESPONSE,
    LMS_NO_RESPONSE,
    LMS_RESPONSE_TOO_LARGE,
    LMS_UNSAFE_URL,
)
from peerassess.lti.models import Platform

TIMEOUT_SECONDS = 15
MAX_RESPONSE_BYTES = 64 * 2**20
# `Response.links` truncates a URL at a semicolon, and a missed page would count as withdrawals.
_NEXT_LINK = re.compile(r"""<([^<>]*)>[^<]*;\s*rel\s*=\s*["']?(?:\w+ +)*next\b""", re.IGNORECASE)


class LmsConnectionError(MessageError):
    """No response arrived, so the request may or may not have taken effect."""


class LmsHttpError(MessageError):
    def __init__(self, status: int, body: bytes, retry_after: str) -> None:
        detail = _extract_error_message(body[:2000].decode(errors="replace"))
        super().__init__(LMS_HTTP_ERROR(status=status, said=detail))
        self.status = status
        self.retry_after = int(retry_after[:9]) if retry_after.isdecimal() else 0


def build_malformed_response_error() -> ActionError:
    return MessageError(LMS_MALFORMED_RESPONSE())


@dataclass(frozen=True)
class LmsResponse:
    body: bytes
    next_url: str

    def parse_json(self, expected_type: type) -> Any:
        try:
            value = json.loads(self.body)
        except (ValueError, RecursionError):
            value = None
        if not isinstance(value, expected_type):
            raise build_malformed_response_error()
        return value


def is_safe_url(url: object, *, issuer: str) -> bool:
    """Accept HTTPS, and plain HTTP only if both `url` and `issuer` are loopback addresses."""
    try:
        url_parts, issuer_parts = urlsplit(str(url)), urlsplit(issuer)
    except ValueError:
        return False
    is_local = {url_parts.hostname, issuer_parts.hostname} <= {"127.0.0.1", "localhost"}
    return bool(url_parts.hostname) and (
        url_parts.scheme == "https" or (url_parts.scheme == "http" and is_local)
    )


def add_query_parameters(url: str, **parameters: str) -> str:
    parts = urlsplit(url)
    return parts._replace(query="&".join(filter(None, [parts.query, urlencode(parameters)]))).geturl()


def send_request(
    platform: Platform, method: str, url: str, *, session: Any = requests, **options: Any
) -> LmsResponse:
    if not is_safe_url(url, issuer=platform.issuer):
        raise MessageError(LMS_UNSAFE_URL())
    deadline = time.monotonic() + 4 * TIMEOUT_SECONDS
    body = bytearray()
    try:
        with session.request(
            method, url, timeout=TIMEOUT_SECONDS, allow_redirects=False, stream=True, **options
        ) as response:
            for chunk in response.iter_content(2**14):
                body += chunk
                if len(body) > MAX_RESPONSE_BYTES or time.monotonic() > deadline:
                    raise MessageError(LMS_RESPONSE_TOO_LARGE())
    except requests.RequestException as error:
        raise LmsConnectionError(LMS_NO_RESPONSE(lms=platform, cause=type(error).__name__)) from error
    if response.status_code >= 300:
        raise LmsHttpError(response.status_code, bytes(body), response.headers.get("Retry-After", ""))
    next_link = _NEXT_LINK.search(response.headers.get("Link", ""))
    return LmsResponse(bytes(body), next_link[1] if next_link else "")


def _extract_error_message(body: str) -> str:
    """Return the message in an error response. Platforms nest it in JSON under various keys."""
    try:
        detail = json.loads(body)
    except (ValueError, RecursionError):
        return "" if body.lstrip().startswith("<") else clean_text(body)
    while isinstance(detail, dict):
        names = ("message", "error_description", "reason", "errors", "error")
        detail = next((detail[name] for name in names if detail.get(name)), str(detail or ""))
    return clean_text(detail)
