"""A small HTTP client for the real servers on loopback."""

import http.client
import re
from contextlib import closing
from dataclasses import dataclass
from email.message import Message
from urllib.parse import urlencode

from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart

CSRF_SECRET = "c" * 32
HIDDEN_FIELD_PATTERN = re.compile(r'<input type="hidden" name="(\w+|criterion-\d+)" value="([^"]*)"')
CONNECTION_ERRORS = (OSError, http.client.HTTPException)


@dataclass(frozen=True)
class HttpClientResponse:
    status: int
    headers: Message
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    @property
    def hidden_fields(self):
        return dict(HIDDEN_FIELD_PATTERN.findall(self.text))


class HttpClient:
    """Opens a new connection for each request, as a proxy does. Does not follow redirects."""

    def __init__(self, port, *, session=None, headers=None, timeout=120):
        self.port, self.timeout = port, timeout
        cookie = f"csrftoken={CSRF_SECRET}"
        if session:
            cookie += f"; sessionid={session}"
        self.headers = {"Cookie": cookie, "X-CSRFToken": CSRF_SECRET, **(headers or {})}

    def request(self, method, path, body=None, headers=None):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=self.timeout)) as connection:
            connection.request(method, path, body, self.headers | (headers or {}))
            response = connection.getresponse()
            return HttpClientResponse(response.status, response.headers, response.read())

    def get(self, path):
        return self.request("GET", path)

    def post(self, path, fields=None):
        fields = fields or {}
        if any(hasattr(value, "read") for value in fields.values()):
            body, content_type = encode_multipart(BOUNDARY, fields), MULTIPART_CONTENT
        else:
            body, content_type = urlencode(fields), "application/x-www-form-urlencoded"
        return self.request("POST", path, body, {"Content-Type": content_type})
