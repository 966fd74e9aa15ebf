"""A learner's review of their own report. Marks, credit, progress and allocation never read it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from assessment.anonymization.tokens import compute_hmac_token, compute_report_version_key
from assessment.models import Review, Task
from assessment.selectors.anonymized import DisplayedReport, build_displayed_report
from assessment.selectors.answers import DisplayedAnswer, build_displayed_answers, get_latest_submission
from assessment.selectors.deadlines import Deadlines, is_task_running
from assessment.selectors.reviews import build_replaced_version_condition, get_submitted_self_review
from assessment.selectors.rubrics import get_criteria
from courses.models import Member


@dataclass(frozen=True)
class SelfAssessmentStatus:
    deadlines: Deadlines
    has_report: bool
    is_submitted: bool = False
    has_draft: bool = False
    is_report_replaced: bool = False

    @property
    def write_error(self) -> str:
        return get_self_assessment_error(self.deadlines, has_report=self.has_report)

    @property
    def deadline(self) -> datetime | None:
        """None in a task marked by staff alone, which takes self-assessments until it closes."""
        return None if self.deadlines.task.is_staff_only else self.deadlines.review_by

    @property
    def is_pending(self) -> bool:
        return not self.write_error and (not self.is_submitted or self.has_draft or self.is_report_replaced)


@dataclass(frozen=True)
class DisplayedSelfAssessment:
    answers: list[DisplayedAnswer]
    comment: str
    score: float
    submitted_at: datetime


def get_self_assessment_error(deadlines: Deadlines, *, has_report: bool) -> str:
    """Return why the learner cannot write their self-assessment, or "" if they can."""
    task = deadlines.task
    if not task.has_self_assessment:
        return _("This task does not ask for a self-assessment.")
    if deadlines.excused:
        return _("You are excused from this task.")
    if task.state == Task.State.OPEN and not task.is_staff_only:
        return _("Self-assessment opens when reviewing does.")
    if not (is_task_running(task) if task.is_staff_only else deadlines.can_write_review(Review())):
        return _("Self-assessment has ended.")
    return "" if has_report else _("Submit your report first.")


def get_self_reviews(raters: Sequence[Member]) -> QuerySet[Review]:
    return Review.objects.filter(purpose=Review.Purpose.SELF, rater__in=raters)


def get_annotated_self_reviews(raters: Sequence[Member]) -> QuerySet[Review]:
    """Return the rows that `build_self_assessment_status` takes."""
    return get_self_reviews(raters).annotate(is_report_replaced=build_replaced_version_condition())


def get_or_build_self_review(task: Task, author: Member) -> Review | None:
    """Return the stored review, or an unsaved one. Return None if `author` has submitted no report."""
    report = task.reports.submitted().filter(authors=author).first()
    if report is None:
        return None
    review = get_annotated_self_reviews([author]).filter(report=report).first() or Review(
        report=report,
        purpose=Review.Purpose.SELF,
        kind=Review.Kind.GROUP,
        # Not random, because a page's report key and browser storage derive from it before the row exists.
        token=UUID(compute_hmac_token("self-assessment", report.pk, author.pk)[:32]),
    )
    review.task, review.rater = task, author
    return review


def get_self_assessed_report(review: Review, *, build_file_url: Callable[[int], str]) -> DisplayedReport:
    """Return the latest version of the report. `build_file_url` takes the id of that version."""
    version = review.report.versions.latest("number")
    key = compute_report_version_key(review.token, version.pk)
    return build_displayed_report(version, file_url=build_file_url(version.pk), key=key)


def build_self_assessment_status(
    review: Review | None, deadlines: Deadlines, *, has_report: bool
) -> SelfAssessmentStatus:
    if review is None:
        return SelfAssessmentStatus(deadlines, has_report)
    return SelfAssessmentStatus(
        deadlines,
        has_report,
        is_submitted=review.status == Review.Status.SUBMITTED,
        has_draft=review.draft is not None,
        is_report_replaced=bool(vars(review).get("is_report_replaced")),
    )


def get_displayed_self_assessment(task: Task, author: Member) -> DisplayedSelfAssessment | None:
    """Return the latest submitted self-assessment. Only `author` and staff may see it."""
    review = get_submitted_self_review(task.pk, author.pk)
    submission = get_latest_submission(review) if review else None
    if submission is None:
        return None
    revision = submission.revision
    answers = build_displayed_answers(get_criteria(revision.rubric), submission.content.answers)
    return DisplayedSelfAssessment(answers, revision.comment, revision.score, revision.created_at)
