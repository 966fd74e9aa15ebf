"""The client for a platform's roster (NRPS) and gradebook (AGS) services."""

from collections.abc import Callable, Iterator
from functools import partial
from time import sleep
from typing import Any
from urllib.parse import urljoin, urlsplit

import requests
from django.utils import timezone

from courses.exceptions import ActionError
from courses.utils.stored_messages import MessageError
from peerassess.lti.claims import JsonObject
from peerassess.lti.keys import sign_jwt
from peerassess.lti.messages.exchanges import LMS_DISABLED, LMS_ENDLESS_PAGES, LMS_FOREIGN_PAGE, LMS_NO_TOKEN
from peerassess.lti.models import Platform
from peerassess.lti.transport import (
    LmsConnectionError,
    LmsHttpError,
    LmsResponse,
    build_malformed_response_error,
    send_request,
)

ROSTER_SCOPE = "https://purl.imsglobal.org/spec/lti-nrps/scope/contextmembership.readonly"
LINE_ITEM_SCOPE = "https://purl.imsglobal.org/spec/lti-ags/scope/lineitem"
SCORE_SCOPE = "https://purl.imsglobal.org/spec/lti-ags/scope/score"

# Each is over a second: Moodle returns 409 unless a score's timestamp is later in whole seconds.
RETRY_DELAYS_SECONDS = (1.1, 4.0, 10.0)
MAX_RETRY_DELAY_SECONDS = 30
MAX_PAGE_COUNT = 10_000
MAX_POINTS = 100


class LmsClient(requests.Session):
    def __init__(self, platform: Platform) -> None:
        super().__init__()
        if not platform.is_enabled:
            raise MessageError(LMS_DISABLED(lms=platform))
        self._platform = platform
        self._tokens: dict[str, str] = {}

    def fetch_member_pages(self, url: str) -> Iterator[list[JsonObject]]:
        accept = "application/vnd.ims.lti-nrps.v2.membershipcontainer+json"
        for page in self._fetch_pages(url, scope=ROSTER_SCOPE, accept=accept):
            yield _validate_object_list(page.parse_json(dict).get("members"))

    def fetch_line_items(self, url: str) -> list[JsonObject]:
        accept = "application/vnd.ims.lis.v2.lineitemcontainer+json"
        pages = self._fetch_pages(url, scope=LINE_ITEM_SCOPE, accept=accept)
        return [item for page in pages for item in _validate_object_list(page.parse_json(list))]

    def create_line_item(self, url: str, payload: JsonObject) -> JsonObject:
        """Never retried: after a lost response, a retry would create a duplicate line item."""
        media_type = "application/vnd.ims.lis.v2.lineitem+json"
        headers = {"Content-Type": media_type, "Accept": media_type}
        return self._send_authorized_request(
            "POST", url, scope=LINE_ITEM_SCOPE, headers=headers, json=payload
        ).parse_json(dict)

    def send_score(self, line_item_url: str, *, subject: str, points: float | None) -> None:
        """`points=None` clears the grade."""
        parts = urlsplit(line_item_url)
        url = parts._replace(path=parts.path.rstrip("/") + "/scores").geturl()
        score: JsonObject = {
            "userId": subject,
            "activityProgress": "Completed",
            "gradingProgress": "FullyGraded",
        }
        if points is not None:
            score |= {"scoreGiven": points, "scoreMaximum": MAX_POINTS}

        def post_score() -> LmsResponse:
            payload = score | {"timestamp": timezone.now().isoformat(timespec="milliseconds")}
            headers = {"Content-Type": "application/vnd.ims.lis.v1.score+json"}
            return self._send_authorized_request(
                "POST", url, scope=SCORE_SCOPE, headers=headers, json=payload
            )

        _call_with_retries(post_score)

    def _fetch_pages(self, first_url: str, *, scope: str, accept: str) -> Iterator[LmsResponse]:
        url, seen_urls = first_url, set[str]()
        while url:
            if url in seen_urls or len(seen_urls) >= MAX_PAGE_COUNT:
                raise MessageError(LMS_ENDLESS_PAGES())
            if urlsplit(url).netloc != urlsplit(first_url).netloc:
                raise MessageError(LMS_FOREIGN_PAGE())
            seen_urls.add(url)
            page = _call_with_retries(
                partial(self._send_authorized_request, "GET", url, scope=scope, headers={"Accept": accept})
            )
            yield page
            try:
                url = page.next_url and urljoin(url, page.next_url)
            except ValueError as error:
                raise build_malformed_response_error() from error

    def _send_authorized_request(
        self, method: str, url: str, *, scope: str, headers: dict[str, str], **options: Any
    ) -> LmsResponse:
        headers = {**headers, "Authorization": f"Bearer {self._get_access_token(scope)}"}
        try:
            return send_request(self._platform, method, url, session=self, headers=headers, **options)
        except LmsHttpError as error:
            if error.status == 401:
                del self._tokens[scope]
            raise

    def _get_access_token(self, scope: str) -> str:
        if scope not in self._tokens:
            platform = self._platform
            audience = platform.token_audience or platform.token_url
            claims = {"iss": platform.client_id, "sub": platform.client_id, "aud": audience}
            form = {
                "grant_type": "client_credentials",
                "client_assertion_type": "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
                "client_assertion": sign_jwt(claims, lifetime_seconds=60),
                "scope": scope,
            }
            try:
                response = send_request(platform, "POST", platform.token_url, session=self, data=form)
            except LmsHttpError as error:
                if is_transient_error(error):
                    raise
                raise MessageError(LMS_NO_TOKEN(cause=error.message)) from error
            self._tokens[scope] = str(response.parse_json(dict).get("access_token"))
        return self._tokens[scope]


def is_transient_error(error: ActionError) -> bool:
    """Return whether `error` is caused by the platform's current state rather than by the request."""
    if isinstance(error, LmsHttpError):
        return error.status in (401, 408, 429) or error.status >= 500
    return isinstance(error, LmsConnectionError)


def _call_with_retries(send: Callable[[], LmsResponse]) -> LmsResponse:
    for delay_seconds in RETRY_DELAYS_SECONDS:
        try:
            return send()
        except LmsConnectionError:
            sleep(delay_seconds)
        except LmsHttpError as error:
            if not (is_transient_error(error) or error.status == 409):
                raise
            sleep(max(delay_seconds, min(error.retry_after, MAX_RETRY_DELAY_SECONDS)))
    return send()


def _validate_object_list(values: object) -> list[JsonObject]:
    if not isinstance(values, list) or not all(isinstance(value, dict) for value in values):
        raise build_malformed_response_error()
    return values
