"""Processing a posted form once and under the account it was rendered for, or else keeping its input."""

import re
import secrets
from collections.abc import Callable
from functools import lru_cache
from typing import Any, Literal, TypedDict

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.contrib.messages import info
from django.core.signing import BadSignature, Signer
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.crypto import salted_hmac
from django.utils.deprecation import MiddlewareMixin
from django.utils.translation import gettext as _

from courses.exceptions import ActionError
from courses.services.idempotency import IdempotentRequest
from courses.utils.http import get_referrer_url, redirect_with_error

ACCOUNT_FIELD = "form_account"
IDEMPOTENCY_KEY_FIELD = "form_key"
HAS_PASSWORD_FIELD = "form_has_password"
CSRF_FIELD = "csrfmiddlewaretoken"

INTERRUPTED_FORM_SESSION_KEY = "interrupted_form"
# The names of the fields that users type prose into, which are shown for copying.
TEXT_FIELD_PATTERN = re.compile(r"text|comment(-\d+)?|answer|(change_)?note|reason|(reviewer_)?instructions")


class InterruptedForm(TypedDict):
    id: str
    account_tag: str | None
    action: str
    page: str
    fields: list[tuple[str, str]]
    can_resend: bool


class FormGuardMiddleware(MiddlewareMixin):
    """Run a posted form only under the account that it was rendered for, and only once."""

    def process_view(self, request: HttpRequest, view: Callable[..., Any], *args: Any) -> HttpResponse | None:
        # The API and LTI launches are exempt from CSRF checks: they do not rely on the session.
        if request.method != "POST" or getattr(view, "csrf_exempt", False):
            return None
        account_tag = None if is_sign_out_request(request) else get_form_account_tag(request)
        if not request.user.is_authenticated:
            if not getattr(view, "login_required", True):
                return None
            if account_tag is not None and request.accepts("text/html"):
                return defer_form_until_sign_in(request)
            # The posted address may accept no GET, so it cannot be the destination after signing in.
            return redirect_to_login(get_referrer_url(request))
        if account_tag is None:
            return None
        if account_tag != compute_account_tag(request):
            return reject_account_mismatch(request)
        return self._claim_or_replay(request)

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if claim := vars(request).get("idempotency_claim"):
            claim.finish(None if vars(response).get("has_action_error") else response)
        return response

    def _claim_or_replay(self, request: HttpRequest) -> HttpResponse | None:
        if not (key := request.POST.get(IDEMPOTENCY_KEY_FIELD)):
            return None
        fields = list(request.POST.lists())
        claim = IdempotentRequest(request, key=key, fields=fields, files=request.FILES.values())
        try:
            response = claim.claim_or_replay()
        except ActionError as error:
            return redirect_with_error(request, error)
        if response is None:
            vars(request)["idempotency_claim"] = claim
        return response


def compute_account_tag(request: HttpRequest) -> str:
    """Return an HMAC of the signed-in account's id, because learners' pages contain no ids."""
    return sign_account_tag(request).partition(":")[0]


def sign_account_tag(request: HttpRequest) -> str:
    return _compute_signed_tag(request.user.pk, settings.SECRET_KEY)


@lru_cache(maxsize=10_000)
def _compute_signed_tag(user_id: int | None, secret_key: str) -> str:
    tag = salted_hmac(ACCOUNT_FIELD, str(user_id), secret_key, algorithm="sha256").hexdigest()[:16]
    return Signer(key=secret_key, salt=ACCOUNT_FIELD).sign(tag)


def get_form_account_tag(request: HttpRequest) -> str | None:
    """Return the tag of the account that the posted form was rendered for, if its signature is valid."""
    try:
        return Signer(salt=ACCOUNT_FIELD).unsign(request.POST.get(ACCOUNT_FIELD, ""))
    except BadSignature:
        return None


def is_sign_out_request(request: HttpRequest) -> bool:
    return request.resolver_match is not None and request.resolver_match.view_name == "account_logout"


def defer_form_until_sign_in(request: HttpRequest) -> HttpResponse:
    """Keep the form in the session, which survives signing in, for `resume_form_view`."""
    request.session[INTERRUPTED_FORM_SESSION_KEY] = form = capture_form(request)
    info(request, _("You were signed out, so that was not saved yet. Sign in to finish it."))
    return redirect_to_login(reverse("resume-form", args=[form["id"]]))


def reject_account_mismatch(request: HttpRequest) -> HttpResponse:
    if not request.accepts("text/html"):
        return JsonResponse({"state": "other-account"}, status=409)
    return render_interrupted_form(request, capture_form(request), cause="other-account", status=409)


def capture_form(request: HttpRequest) -> InterruptedForm:
    has_password = HAS_PASSWORD_FIELD in request.POST
    fields = [
        (name, value) for name, values in request.POST.lists() for value in values if name != CSRF_FIELD
    ]
    return InterruptedForm(
        id=secrets.token_hex(8),
        account_tag=get_form_account_tag(request),
        action=request.get_full_path(),
        page=get_referrer_url(request),
        fields=[] if has_password else fields,
        # A file cannot be put back into a form, and the rest must not be sent without it.
        can_resend=not (has_password or request.FILES),
    )


def render_interrupted_form(
    request: HttpRequest,
    form: InterruptedForm,
    *,
    cause: Literal["signed-out", "other-account", "expired"],
    status: int,
) -> HttpResponse:
    text = "\n\n".join(
        value for name, value in form["fields"] if TEXT_FIELD_PATTERN.fullmatch(name) and value
    )
    context = {"form": form, "cause": cause, "text": text}
    return render(request, "account/interrupted_form.html", context, status=status)
