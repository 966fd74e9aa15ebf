"""Listing, adding, editing and inviting a course's members."""

from django.conf import settings
from django.contrib import messages
from django.db.models import Count, Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_POST

from courses.forms.errors import catch_action_errors, get_cleaned_data
from courses.forms.listing import build_listing
from courses.forms.members import (
    InvitationDistributionForm,
    MemberActionForm,
    MemberFilterForm,
    NewMemberForm,
    VersionedMemberForm,
)
from courses.models import Course, Invitation, Member
from courses.permissions import INSTRUCTOR_ROLES, STAFF_ROLES, get_course_for_user, get_member_for_user
from courses.selectors.invitations import build_invitation_link, format_expiry_times, get_valid_invitations
from courses.selectors.members import (
    MEMBER_DETAIL_FIELDS,
    MEMBER_FILTERS,
    build_label_expressions,
    get_member_details,
)
from courses.selectors.search import MEMBER_SEARCH_FIELDS
from courses.services.invitations import distribute_invitations
from courses.services.members import (
    MEMBER_ACTIONS,
    add_member,
    update_member,
)
from courses.tabular import convert_rows_to_columns, write_csv
from courses.utils.http import get_post_data, require_get_or_post
from courses.utils.versions import compute_version


@require_GET
def list_members_view(request: HttpRequest, course_id: int) -> HttpResponse:
    access = get_course_for_user(request.user, course_id, roles=STAFF_ROLES)
    members = access.course.members.annotate(**build_label_expressions())
    filter_form = MemberFilterForm(request.GET)
    subset = filter_form.cleaned_data["show"] if filter_form.is_valid() else ""
    sorts = {name: name for name in ("name", "email", "student_id", "role")}
    listing = build_listing(
        request,
        members.filter(MEMBER_FILTERS.get(subset, Q())).select_related("invitation", "roster_labels"),
        search=MEMBER_SEARCH_FIELDS,
        sorts={**sorts, "section": "section_label", "team": "team_label"},
        default="name",
    )
    count_filters = {
        **MEMBER_FILTERS,
        "sections": ~Q(section_label=""),
        "teams": ~Q(team_label=""),
        "ids": ~Q(student_id=""),
    }
    counts = members.aggregate(
        **{name: Count("pk", filter=condition) for name, condition in count_filters.items()}
    )
    labels = [_("Learners"), _("Not joined yet"), _("Staff"), _("Withdrawn")]
    context = {
        "access": access,
        "listing": listing,
        "subset": subset,
        "subsets": [(name, label, counts[name]) for name, label in zip(MEMBER_FILTERS, labels, strict=True)],
        "counts": counts,
        "now": timezone.now(),
        "mail_enabled": settings.MAIL_ENABLED,
    }
    return render(request, "roster/members.html", context)


@require_get_or_post
def add_member_view(request: HttpRequest, course_id: int) -> HttpResponse:
    access = get_course_for_user(request.user, course_id, roles=INSTRUCTOR_ROLES)
    form = NewMemberForm(get_post_data(request))
    if form.is_valid():
        with catch_action_errors(form):
            member = add_member(access.course, actor=access.user, **form.cleaned_data)
            return redirect("member", member.pk)
    return render(request, "roster/add.html", {"access": access, "form": form})


@require_get_or_post
def edit_member_view(request: HttpRequest, member_id: int) -> HttpResponse:
    access, member = get_member_for_user(request.user, member_id, roles=INSTRUCTOR_ROLES)
    details = get_member_details(member)
    form = VersionedMemberForm(
        get_post_data(request), initial={**details, "version": compute_version(details)}
    )
    if form.is_valid():
        with catch_action_errors(form):
            submitted_details = {name: form.cleaned_data[name] for name in MEMBER_DETAIL_FIELDS}
            update_member(
                member, actor=access.user, expected_version=form.cleaned_data["version"], **submitted_details
            )
            messages.success(request, _("%(name)s is saved.") % {"name": member.name})
            return (
                redirect("home")
                if _has_lost_instructor_access(request, member)
                else redirect("roster", member.course_id)
            )
        member.refresh_from_db()
        form.refresh_unedited_fields(get_member_details(member))
    invitation = get_valid_invitations().filter(member=member).first()
    context = {
        "access": access,
        "member": member,
        "form": form,
        "now": timezone.now(),
        "invitation": invitation,
        "link": invitation and build_invitation_link(invitation),
        "is_mailed": settings.MAIL_ENABLED and member.email,
        "last_mail": member.mail.order_by("pk").last(),
    }
    return render(request, "roster/member.html", context)


@require_POST
def apply_member_action_view(request: HttpRequest, member_id: int) -> HttpResponse:
    access, member = get_member_for_user(request.user, member_id, roles=INSTRUCTOR_ROLES)
    action = MEMBER_ACTIONS[get_cleaned_data(MemberActionForm(request.POST))["do"]]
    action(member, actor=access.user)
    if member.withdrawn_at and access.course.join_code:
        advice = _("The join code is on. Renew it if this person must not rejoin under another address.")
        messages.info(request, advice)
    return redirect("home") if _has_lost_instructor_access(request, member) else redirect("member", member_id)


@require_POST
def distribute_invitations_view(request: HttpRequest, course_id: int) -> HttpResponse:
    access = get_course_for_user(request.user, course_id, roles=INSTRUCTOR_ROLES)
    by_mail = get_cleaned_data(InvitationDistributionForm(request.POST))["mail"]
    invitations = distribute_invitations(access.course, actor=access.user, by_mail=by_mail)
    if by_mail:
        messages.success(request, _("The links are on their way to those who have an e-mail address."))
        return redirect("roster", course_id)
    data = _build_invitations_csv(access.course, invitations)
    disposition = content_disposition_header(as_attachment=True, filename="invitations.csv")
    return HttpResponse(
        data, content_type="text/csv; charset=utf-8", headers={"Content-Disposition": disposition}
    )


def _build_invitations_csv(course: Course, invitations: list[Invitation]) -> bytes:
    expiry_texts = format_expiry_times(course, invitations)
    rows = (
        (
            invitation.member.name,
            invitation.member.email,
            invitation.member.student_id,
            build_invitation_link(invitation),
            expiry_texts[invitation.expires_at],
        )
        for invitation in invitations
    )
    return write_csv(convert_rows_to_columns(["name", "email", "student_id", "link", "expires"], rows))


def _has_lost_instructor_access(request: HttpRequest, member: Member) -> bool:
    """An instructor may have just withdrawn, demoted or detached their own membership."""
    try:
        get_course_for_user(request.user, member.course_id, roles=INSTRUCTOR_ROLES)
    except Http404:
        return True
    return False
