"""A learner's attempts at an exemplar. `attempt` comes from `get_attempt`, and may be unsaved."""

from typing import Unpack

from django.db import transaction
from django.utils.translation import gettext as _

from assessment.models import Exemplar, Review, ReviewRevision
from assessment.selectors.exemplar_attempts import get_attempt_write_error
from assessment.services.review_content import ReviewInput, lock_review, write_draft, write_revision
from courses.exceptions import ActionError


@transaction.atomic
def save_attempt_draft(*, attempt: Review, **values: Unpack[ReviewInput]) -> None:
    _lock_attempt(attempt)
    write_draft(attempt, write_error=get_attempt_write_error(attempt.task), **values)


@transaction.atomic
def submit_attempt(*, attempt: Review, **values: Unpack[ReviewInput]) -> ReviewRevision:
    """A closed task takes no attempt, so none invalidates marks."""
    _lock_attempt(attempt)
    return write_revision(attempt, write_error=get_attempt_write_error(attempt.task), **values)[0]


def _lock_attempt(attempt: Review) -> None:
    attempt.task.acquire_shared_lock()
    if not Exemplar.objects.rated().filter(pk=attempt.report_id).exists():
        raise ActionError(_("Staff have withdrawn this exemplar."))
    if attempt.pk is None:
        stored_attempt, _is_new = attempt.task.reviews.get_or_create(
            report_id=attempt.report_id,
            rater=attempt.rater,
            purpose=Review.Purpose.EXEMPLAR,
            defaults={"token": attempt.token},
        )
        attempt.pk = stored_attempt.pk
    lock_review(attempt)
