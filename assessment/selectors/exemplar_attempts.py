"""Exemplars as a learner sees them. Staff's rating is exposed only by `get_comparison`."""

from collections.abc import Iterable
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q
from django.utils.translation import gettext as _

from assessment.anonymization.tokens import compute_hmac_token, compute_report_version_key
from assessment.models import Exemplar, Review, Task
from assessment.selectors.anonymized import DisplayedReport, build_displayed_report
from assessment.selectors.answers import (
    DisplayedAnswer,
    ReviewContent,
    build_displayed_answers,
    get_latest_submission,
)
from assessment.selectors.exemplars import get_exemplar_work, get_staff_content
from assessment.selectors.rubrics import get_criteria, get_current_rubric
from courses.models import Member

PRACTICE_STATES = (Task.State.OPEN, Task.State.REVIEWING)


@dataclass(frozen=True)
class ExemplarStatus:
    id: int
    task_id: int
    title: str
    is_done: bool
    # The learner cannot start their reviews until they have rated it.
    is_blocking: bool


@dataclass(frozen=True)
class CriterionComparison:
    own: DisplayedAnswer
    staff: DisplayedAnswer

    @property
    def level_difference(self) -> int | None:
        """The learner's level minus staff's, or None for a question."""
        own, staff = self.own.level, self.staff.level
        return own.number - staff.number if own and staff else None


@dataclass(frozen=True)
class AttemptComparison:
    """The learner's latest attempt beside staff's rating."""

    attempt_number: int
    criteria: list[CriterionComparison]
    own: ReviewContent
    staff: ReviewContent


def get_exemplar_statuses(tasks: Iterable[Task], learners: Iterable[Member | int]) -> list[ExemplarStatus]:
    """Return the exemplars of `tasks`. `learners` are the memberships of one user.

    An exemplar never blocks a learner who has started a review, nor anyone if it was added during reviewing.
    """
    reviews = Review.objects.filter(rater__in=learners)
    is_done = Exists(reviews.filter(report=OuterRef("pk"), revision__gt=0))
    has_started = Exists(reviews.peer().filter(task=OuterRef("report__task"), version__isnull=False))
    is_required = Q(
        Q(report__task__reviewing_started_at=None)
        | Q(created_at__lt=F("report__task__reviewing_started_at")),
        report__task__requires_exemplars=True,
        report__task__is_staff_only=False,
        report__task__state__in=PRACTICE_STATES,
    )
    exemplars = Exemplar.objects.rated().filter(report__task__in=tasks)
    rows = exemplars.annotate(is_done=is_done, is_blocking=is_required & ~is_done & ~has_started)
    return [
        ExemplarStatus(*row)
        for row in rows.values_list("pk", "report__task", "title", "is_done", "is_blocking")
    ]


def get_blocking_exemplar(review: Review) -> ExemplarStatus | None:
    """Return the next exemplar that the rater must rate before they can start `review`, or None."""
    if not review.task.requires_exemplars or review.version_id or review.purpose != Review.Purpose.PEER:
        return None
    statuses = get_exemplar_statuses([review.task], [review.rater_id])
    return next((status for status in statuses if status.is_blocking), None)


def get_attempt(exemplar: Exemplar, learner: Member) -> Review:
    """Return the learner's review of `exemplar`. It is unsaved until their first write."""
    review = Review.objects.filter(report=exemplar.pk, rater=learner).first() or Review(
        report_id=exemplar.pk,
        purpose=Review.Purpose.EXEMPLAR,
        # Derived, because a form's report key depends on the token before the row exists.
        token=UUID(compute_hmac_token("exemplar", exemplar.pk, learner.pk)[:32]),
    )
    review.task, review.rater = exemplar.report.task, learner
    return review


def get_displayed_work(exemplar: Exemplar, attempt: Review, *, file_url: str) -> DisplayedReport:
    version = get_exemplar_work(exemplar)
    key = compute_report_version_key(attempt.token, version.pk)
    return build_displayed_report(version, file_url=file_url, key=key)


def get_attempt_write_error(task: Task) -> str:
    return (
        "" if task.state in PRACTICE_STATES else _("This task is closed, so its exemplars cannot be rated.")
    )


def get_comparison(exemplar: Exemplar, attempt: Review) -> AttemptComparison | None:
    """Return None until `attempt` has been submitted."""
    if not (submission := get_latest_submission(attempt)):
        return None
    criteria = get_criteria(get_current_rubric(attempt.task))
    own, staff = submission.content, get_staff_content(exemplar)
    own_answers, staff_answers = (
        build_displayed_answers(criteria, content.answers) for content in (own, staff)
    )
    return AttemptComparison(
        attempt_number=attempt.revision,
        criteria=list(map(CriterionComparison, own_answers, staff_answers)),
        own=own,
        staff=staff,
    )
