"""A review's pinned revisions, and reviews of replaced report versions."""

from collections.abc import Iterable, Mapping
from typing import Any

from django.db.models import Exists, OuterRef, Subquery

from assessment.models import Answer, ReportVersion, Review, Task
from assessment.models.reviews import ReviewQuerySet
from assessment.selectors.reports import resolve_report_version_id

UNSTARTED_STATUSES = (Review.Status.ASSIGNED, Review.Status.CANCELLED)


def build_replaced_version_condition() -> Exists:
    """A condition on `Review`: its report has a later version than `Review.version`.

    The report of an erased author cannot be reviewed again, so it never counts as replaced.
    """
    return Exists(
        ReportVersion.objects.filter(
            report=OuterRef("report"),
            report__authors__erased_at=None,
            number__gt=OuterRef("version__number"),
        )
    )


def get_ratings_of_replaced_versions(task: Task) -> ReviewQuerySet:
    """Return the submitted reviews whose `version` is not the latest of their report."""
    return task.reviews.peer().filter(build_replaced_version_condition(), status=Review.Status.SUBMITTED)


def is_report_replaced(review: Review) -> bool:
    """`build_replaced_version_condition` for one review.

    The second query runs only if a later version exists.
    """
    return (
        review.version_id is not None
        and resolve_report_version_id(review, None) != review.version_id
        and Review.objects.filter(build_replaced_version_condition(), pk=review.pk).exists()
    )


def get_review_revisions(task: Task) -> dict[int, dict[str, int]]:
    """Return the current value of `ReportMark.review_revisions` by report id."""
    revised = task.reviews.peer().filter(status=Review.Status.SUBMITTED, revision__gt=1)
    revisions: dict[int, dict[str, int]] = {}
    for report_id, review_id, number in revised.values_list("report", "pk", "revision"):
        revisions.setdefault(report_id, {})[str(review_id)] = number
    return revisions


def get_pinned_revisions(ratings: Iterable[list[Any]], review_revisions: Mapping[str, int]) -> dict[int, int]:
    """Return the revision number by review id, from the `ReportMark` fields of the same names."""
    return {rating[0]: review_revisions.get(str(rating[0]), 1) for rating in ratings}


def get_submitted_self_review(task_id: int, author_id: int) -> Review | None:
    return Review.objects.filter(
        task=task_id, status=Review.Status.SUBMITTED, rater=author_id, purpose=Review.Purpose.SELF
    ).first()


def build_criterion_comment_subquery() -> Subquery:
    """An expression on `Review`: its latest revision's first criterion comment, for staff's lists."""
    answers = Answer.objects.filter(revision__review=OuterRef("pk"), revision__number=OuterRef("revision"))
    return Subquery(answers.exclude(comment="").values("comment")[:1])


def get_draft_version_values(review: Review) -> dict[str, Any]:
    return {"revision": review.revision, "draft": review.draft}
