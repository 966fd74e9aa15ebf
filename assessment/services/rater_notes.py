"""Staff's note to a rater about their reviews in one task."""

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from assessment.messages.rater_notes import RATER_NOTE_REMOVED, RATER_NOTE_SAVED
from assessment.models import Task
from assessment.selectors.rater_feedback import get_rater_note, get_rater_note_version_values
from assessment.services.validation import MAX_MODERATION_TEXT_LENGTH, normalize_text
from courses.exceptions import ActionError
from courses.models import Member, User
from courses.services.audit import record_audit_entry
from courses.utils.versions import check_version


def get_rater_note_error(task: Task, rater: Member) -> str:
    """Return why staff cannot write a note to `rater`, or an empty string."""
    if task.state not in (Task.State.REVIEWING, Task.State.CLOSED):
        return _("Notes can be written once reviewing has opened.")
    if not task.course.members.learners().filter(pk=rater.pk).exists():
        return _("Only an enrolled learner can read a note.")
    if not task.reviews.peer().filter(rater=rater).exists():
        return _("This learner has no reviews in this task.")
    return ""


@transaction.atomic
def set_rater_note(
    task: Task, *, rater: Member, text: str, actor: User, expected_version: str | None = None
) -> None:
    """Create or replace the note. An empty `text` deletes it."""
    text = normalize_text(text, max_length=MAX_MODERATION_TEXT_LENGTH)
    task.acquire_lock()
    stored_values = get_rater_note_version_values(get_rater_note(task, rater))
    if stored_values["text"] == text:
        return
    check_version(expected_version, stored_values)
    if not text:
        task.rater_notes.filter(rater=rater).delete()
    elif error := get_rater_note_error(task, rater):
        raise ActionError(error)
    else:
        task.rater_notes.update_or_create(rater=rater, defaults={"text": text, "updated_at": timezone.now()})
    message_type = RATER_NOTE_SAVED if text else RATER_NOTE_REMOVED
    record_audit_entry(task.course, message_type(task=task), actor=actor, member=rater)
