"""Signing in, reading pages and submitting forms with Django's test client."""

from dataclasses import dataclass
from urllib.parse import urljoin, urlsplit

import lxml.html
from django.contrib.messages import get_messages
from django.test import Client
from django.urls import reverse
from django.utils.html import strip_tags

from tests.support.factories import PASSWORD
from tests.support.http_client import HIDDEN_FIELD_PATTERN


@dataclass(frozen=True)
class HtmlForm:
    page: str
    action: str
    fields: dict[str, list[str]]

    def submit(self, client, *, follow=False, headers=None, **values):
        headers = {
            "Origin": "http://testserver",
            "Referer": f"http://testserver{self.page}",
            **(headers or {}),
        }
        return client.post(self.action, self.fields | values, follow=follow, headers=headers)


def parse_form(response, *, containing):
    """Return the form whose HTML contains the given text."""
    page = response.wsgi_request.get_full_path()
    forms = lxml.html.fromstring(response.text).forms
    form = next(form for form in forms if containing in lxml.html.tostring(form, encoding="unicode"))
    # lxml omits an input without a value, which a browser sends as empty.
    for element in form.xpath(".//input[not(@value) and not(@type='checkbox' or @type='file')]"):
        element.set("value", "")
    fields = {}
    for name, value in form.form_values():
        fields.setdefault(name, []).append(value)
    return HtmlForm(page, urljoin(page, form.action), fields)


def load_form(client, path, *, containing):
    return parse_form(client.get(path), containing=containing)


def sign_in(email, password=PASSWORD):
    client = Client()
    client.post(reverse("account_login"), {"login": email, "password": password})
    return client


def get_signed_in_user_id(client):
    """Return the id of the user whom `client` is authenticated as, or None."""
    response = client.get(reverse("profile"))
    return response.wsgi_request.user.pk


def get_url_path(link):
    return urlsplit(link).path


def get_flash_messages(response):
    return " ".join(map(str, get_messages(response.wsgi_request)))


def set_password_from_link(link, password):
    client = Client()
    form_page = client.get(get_url_path(link))
    if form_page.status_code == 302:
        client.post(form_page.url, {"password1": password})
    return client


def create_signed_in_client(person):
    """Return a client signed in as `person`, a user or a member."""
    client = Client()
    client.force_login(getattr(person, "user", person))
    return client


def build_url(name, *args):
    return reverse(name, args=args)


def get_response_text(response):
    assert response.status_code == 200
    return " ".join(strip_tags(response.text).split())


def get_hidden_fields(response):
    return dict(HIDDEN_FIELD_PATTERN.findall(response.text))
