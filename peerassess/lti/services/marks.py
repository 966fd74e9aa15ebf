"""Grade passback: the LMS's line items, and sending released marks to them."""

from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from assessment.models import Job, Task
from assessment.services.jobs import enqueue_job
from courses.exceptions import ActionError
from courses.models import User
from courses.services.audit import record_audit_entry
from courses.utils.stored_messages import MessageError
from peerassess.lti.claims import GRADE_SERVICE_CLAIM, JsonObject, get_object_claim
from peerassess.lti.client import MAX_POINTS, LmsClient
from peerassess.lti.messages.audit import LMS_PASSBACK_REQUESTED
from peerassess.lti.messages.exchanges import LMS_LINE_ITEM_FORBIDDEN
from peerassess.lti.models import CourseLink, LineItem, LineItemScore
from peerassess.lti.selectors import get_learners_with_passback_state, get_previewed_release
from peerassess.lti.transport import LmsConnectionError, LmsHttpError, build_malformed_response_error


def build_line_item_payload(task: Task | None) -> JsonObject:
    return {
        "label": task.title if task else _("Peer assessment"),
        "scoreMaximum": MAX_POINTS,
        "resourceId": f"peerassess-task-{task.pk}" if task else "peerassess-grade",
    }


def get_or_create_line_item(link: CourseLink, task: Task | None, client: LmsClient) -> LineItem:
    line_item = link.line_items.filter(task=task).first()
    if not link.line_items_url:
        if line_item is None:
            raise MessageError(LMS_LINE_ITEM_FORBIDDEN())
        return line_item
    items, payload = client.fetch_line_items(link.line_items_url), build_line_item_payload(task)
    if line_item and any(item.get("id") == line_item.url for item in items):
        return line_item
    existing_item = next((item for item in items if item.get("resourceId") == payload["resourceId"]), None)
    url = (existing_item or client.create_line_item(link.line_items_url, payload)).get("id")
    if not isinstance(url, str):
        raise build_malformed_response_error()
    return _store_line_item(link, task, url)


def register_launch_line_item(link: CourseLink, task: Task, *, claims: JsonObject) -> None:
    """Store a graded link's line item, unless one is stored and `get_or_create_line_item` can verify it."""
    url = get_object_claim(claims, GRADE_SERVICE_CLAIM).get("lineitem")
    if url and not (link.line_items_url and link.line_items.filter(task=task).exists()):
        _store_line_item(link, task, str(url))


@transaction.atomic
def request_passback(
    link: CourseLink, *, task: Task | None, release_number: int, actor: User, resend_all: bool = False
) -> Job:
    """`resend_all` includes up-to-date scores, for a line item that was edited or deleted in the LMS."""
    course = link.course
    course.acquire_lock()
    release = get_previewed_release(course, release_number)
    active_jobs = course.jobs.filter(kind="lms-marks", task=task, status__in=Job.ACTIVE_STATUSES)
    if job := active_jobs.filter(arguments__release=release_number).first():
        return job
    if active_jobs.exists():
        raise ActionError(_("An earlier release is still being sent. Try again in a minute."))
    if resend_all:
        up_to_date = get_learners_with_passback_state(link, release, task).filter(state="sent").values("pk")
        LineItemScore.objects.filter(
            line_item__in=link.line_items.filter(task=task), member__in=up_to_date
        ).update(sent_at=None)
    details = {"what": build_line_item_payload(task)["label"], "number": release_number, "lms": link.platform}
    record_audit_entry(course, LMS_PASSBACK_REQUESTED(**details), actor=actor)
    return enqueue_job("lms-marks", course=course, task=task, release=release_number, after=0, misses=0)


def send_learner_score(line_item: LineItem, learner: Any, client: LmsClient) -> ActionError | None:
    """Send one score and store the outcome. Return the error, or None on success."""
    points = None if learner.points is None else round(learner.points, 2)
    try:
        client.send_score(line_item.url, subject=learner.subject, points=points)
    except (LmsHttpError, LmsConnectionError) as error:
        line_item.scores.update_or_create(member=learner, defaults={"error_message": error.message})
        return error
    result = {"points": points, "sent_at": timezone.now(), "error_message": None}
    line_item.scores.update_or_create(member=learner, defaults=result)
    return None


@transaction.atomic
def _store_line_item(link: CourseLink, task: Task | None, url: str) -> LineItem:
    # A different URL means that the LMS deleted the old line item, and its scores with it.
    link.line_items.filter(task=task).exclude(url=url).delete()
    return link.line_items.get_or_create(task=task, defaults={"url": url})[0]
