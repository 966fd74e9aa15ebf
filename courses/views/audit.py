"""A course's audit log."""

from functools import partial

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from courses.forms.listing import build_listing
from courses.permissions import STAFF_ROLES, get_course_for_user
from courses.selectors.audit import search_audit_entries


@require_GET
def list_audit_entries_view(request: HttpRequest, course_id: int) -> HttpResponse:
    access = get_course_for_user(request.user, course_id, roles=STAFF_ROLES)
    listing = build_listing(
        request,
        access.course.audit_entries.select_related("actor", "member"),
        search=partial(search_audit_entries, access.course),
        sorts={"when": "pk", "who": "actor__name", "about": "member__name"},
        default="-when",
    )
    return render(request, "courses/log.html", {"access": access, "listing": listing})
