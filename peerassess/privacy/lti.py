"""Exporting and erasing a person's rows in the LTI tables."""

from courses.models import Member, User
from courses.utils.stored_messages import render_message
from peerassess.lti.claims import JsonObject, clean_text
from peerassess.lti.models import CourseLink, Identity, Launch, LmsMembership
from peerassess.lti.services.members import delete_lms_membership
from peerassess.privacy.subjects import DataSubject


def serialize_lms_identities(account: User) -> list[JsonObject]:
    identities = account.lms_identities.select_related("platform")
    return [{"lms": identity.platform.name, "user_id": identity.subject} for identity in identities]


def serialize_lms_membership(member: Member) -> JsonObject | None:
    lms_membership = LmsMembership.objects.select_related("link__platform").filter(member=member).first()
    if lms_membership is None:
        return None
    scores = member.lms_scores.order_by("line_item").values_list(
        "line_item__task__title", "points", "sent_at", "error_message"
    )
    return {
        "lms": lms_membership.link.platform.name,
        "user_id": lms_membership.subject,
        "role": lms_membership.role,
        "left_at": lms_membership.withdrawn_at,
        "marks_sent": [
            {"task": title, "points": points, "sent_at": sent_at, "error": render_message(error)}
            for title, points, sent_at, error in scores
        ],
    }


def erase_lms_data(subject: DataSubject) -> None:
    """Call this before the account and memberships are erased. The LMS keeps the scores it received."""
    for member in subject.memberships:
        member.course.acquire_lock()
    lms_subjects = {
        *Identity.objects.filter(user=subject.account).values_list("platform", "subject"),
        *LmsMembership.objects.filter(member__in=subject.memberships).values_list(
            "link__platform", "subject"
        ),
    }
    for launch in Launch.objects.filter(claims__has_key="sub"):
        has_same_email = (
            subject.email and clean_text(launch.claims.get("email")).lower() == subject.email.lower()
        )
        if has_same_email or (launch.platform_id, launch.claims["sub"]) in lms_subjects:
            # The row stays, so that its nonce stays used.
            Launch.objects.filter(pk=launch.pk).update(claims={})
    for member in subject.memberships:
        delete_lms_membership(member)
    # The stored conflicts contain names. The next sync recomputes them.
    for link in CourseLink.objects.filter(course__in=subject.memberships.values("course")):
        CourseLink.objects.filter(pk=link.pk).update(sync_result=link.sync_result | {"conflicts": []})
