"""Creating and answering appeals."""

from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from assessment.messages.appeals import APPEAL_ANSWERED
from assessment.models import Appeal, Task
from assessment.selectors.appeals import get_learner_appeals
from assessment.selectors.marks import get_released_mark
from assessment.services.authorships import get_or_create_report
from assessment.services.notifications import notify_appeal_answered
from assessment.services.validation import clean_moderation_text, normalize_text
from courses.exceptions import ActionError
from courses.models import Member, User
from courses.services.audit import record_audit_entry
from courses.utils.versions import check_version

MAX_APPEAL_COUNT = 3
MAX_APPEAL_LENGTH = 5_000


@transaction.atomic
def create_appeal(*, task: Task, author: Member, text: str) -> Appeal:
    text = normalize_text(text, max_length=MAX_APPEAL_LENGTH)
    if not text:
        raise ActionError(_("Say what you would like staff to look at."))
    task.acquire_lock()
    if not Member.objects.learners().filter(pk=author.pk).exists():
        raise ActionError(_("You are not a learner in this course."))
    if (mark := get_released_mark(task, author)) is None:
        raise ActionError(_("You can appeal once your result has been released."))
    if not mark.marksheet.is_graded:
        raise ActionError(_("This task is for feedback only, so it has no mark to appeal."))
    appeals = list(get_learner_appeals(task, author))
    if appeals and appeals[-1].text == text and appeals[-1].answered_at is None:
        return appeals[-1]
    if error_message := get_appeal_error(appeals):
        raise ActionError(error_message)
    return get_or_create_report(task, author).appeals.create(author=author, text=text)


def get_appeal_error(appeals: list[Appeal]) -> str:
    """Return why the author of these appeals in one task cannot create another, or "" if they can."""
    if any(appeal.answered_at is None for appeal in appeals):
        return _("Your appeal is waiting for an answer. You can write again once it has one.")
    if len(appeals) >= MAX_APPEAL_COUNT:
        return _("You have appealed %(count)d times. Please talk to your instructor.") % {
            "count": len(appeals)
        }
    return ""


def get_appeal_version_values(appeal: Appeal) -> dict[str, Any]:
    return {"answer": appeal.answer}


@transaction.atomic
def answer_appeal(appeal: Appeal, *, answer: str, actor: User, expected_version: str | None = None) -> None:
    task = appeal.report.task
    task.acquire_lock()
    try:
        appeal.refresh_from_db()
    except Appeal.DoesNotExist:
        raise ActionError(_("This appeal has been erased meanwhile.")) from None
    answer = clean_moderation_text(answer, empty_message=_("Write an answer for the learner."))
    if appeal.answered_at:
        if appeal.answer == answer:
            return
        message = _("This appeal has been answered meanwhile.")
        check_version(expected_version, get_appeal_version_values(appeal), message=message)
        raise ActionError(message)
    appeal.answer, appeal.answered_by, appeal.answered_at = answer, actor, timezone.now()
    appeal.save()
    record_audit_entry(
        task.course, APPEAL_ANSWERED(task=task), actor=actor, member=appeal.author, reason=answer
    )
    notify_appeal_answered(appeal)
