"""Drafting and submitting a self-assessment. `review` comes from `get_or_build_self_review`."""

from typing import Unpack

from django.db import transaction

from assessment.models import Review, ReviewRevision
from assessment.selectors.self_assessments import get_self_assessment_error
from assessment.services.review_content import ReviewInput, lock_review, write_draft, write_revision


@transaction.atomic
def save_self_assessment_draft(*, review: Review, **values: Unpack[ReviewInput]) -> None:
    write_draft(review, write_error=_lock_and_get_write_error(review), **values)


@transaction.atomic
def submit_self_assessment(*, review: Review, **values: Unpack[ReviewInput]) -> ReviewRevision:
    revision, _is_new = write_revision(review, write_error=_lock_and_get_write_error(review), **values)
    return revision


def _lock_and_get_write_error(review: Review) -> str:
    """Create the row at the first write. A refusal rolls that back."""
    review.task.acquire_shared_lock()
    stored_review, _is_new = Review.objects.get_or_create(
        report=review.report,
        rater=review.rater,
        purpose=Review.Purpose.SELF,
        defaults={"task": review.task, "kind": review.kind, "token": review.token},
    )
    review.pk = stored_review.pk
    return get_self_assessment_error(lock_review(review), has_report=True)
