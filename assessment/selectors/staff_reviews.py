"""A report's marking state, what a marker sees after saving, and the effect of staff marks on the class."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from assessment.anonymization.tokens import compute_report_label, compute_report_version_key
from assessment.models import MarkingClaim, Report, Review, ReviewRevision, StaffMark, Task
from assessment.selectors.anonymized import DisplayedReport, build_displayed_report
from assessment.selectors.answers import DisplayedAnswer, build_displayed_answers, get_revision_content
from assessment.selectors.comparisons import get_comparison_url
from assessment.selectors.marking_queue import build_outdated_review_condition
from assessment.selectors.marks import get_points_rule
from assessment.selectors.rubrics import get_criteria, get_current_rubric
from courses.models import Member


class MarkingStatus(models.TextChoices):
    UNMARKED = "unmarked", gettext_lazy("Not marked")
    IN_PROGRESS = "in-progress", gettext_lazy("In progress")
    REPLACED = "replaced", gettext_lazy("Replaced since it was marked")
    MARKED = "marked", gettext_lazy("Marked")


@dataclass(frozen=True)
class MarkingState:
    """One report, as `viewer` sees it. `viewer` is None for an admin who is not a member of the course."""

    report_id: int
    viewer: Member | None
    claim: MarkingClaim | None
    staff_mark: StaffMark | None
    is_outdated: bool
    # The viewer's own staff review.
    review: Review | None

    @property
    def label(self) -> str:
        return compute_marking_label(self.report_id)

    @property
    def claimed_by(self) -> Member | None:
        return self.claim.marker if self.claim and self.claim.expires_at > timezone.now() else None

    @property
    def claimed_until(self) -> datetime | None:
        return self.claim.expires_at if self.claim and self.claimed_by else None

    @property
    def marked_by(self) -> Member | None:
        """None if the report has no staff mark, or a plain number."""
        mark = self.staff_mark
        return (
            mark.revision.review.rater
            if mark and mark.revision and mark.revision.score == mark.score
            else None
        )

    @property
    def status(self) -> MarkingStatus:
        if self.claimed_by:
            return MarkingStatus.IN_PROGRESS
        if self.staff_mark is None:
            return MarkingStatus.UNMARKED
        return MarkingStatus.REPLACED if self.is_outdated else MarkingStatus.MARKED

    @property
    def needs_marking(self) -> bool:
        return self.staff_mark is None or self.is_outdated

    @property
    def has_draft(self) -> bool:
        return self.review is not None and self.review.draft is not None

    @property
    def is_revealed(self) -> bool:
        """Whether the viewer may see the authors and the peers' scores."""
        return self.review is not None and self.review.revision > 0

    @property
    def conflict(self) -> str:
        """Why the viewer must take the report over before writing, or an empty string."""
        if self.claimed_by not in (None, self.viewer):
            return _("%(name)s is marking this report.") % {"name": self.claimed_by}
        if self.staff_mark is None or self.is_outdated or (self.viewer and self.marked_by == self.viewer):
            return ""
        if self.claim and (self.claim.marker, self.claim.staff_score) == (self.viewer, self.staff_mark.score):
            return ""
        if self.marked_by:
            return _("%(name)s has marked this report.") % {"name": self.marked_by}
        return _("This report has a staff mark that was entered as a number.")

    @property
    def claim_version_values(self) -> dict[str, Any]:
        """The values that version a take-over. See `courses.utils.versions`."""
        mark = self.staff_mark
        return {
            "claimed_by": self.claimed_by and self.claimed_by.pk,
            "staff_mark": mark and [mark.score, mark.revision_id],
        }


@dataclass(frozen=True)
class RaterAnswers:
    """One submitted revision, with an answer per criterion of the current rubric."""

    review: Review
    revision: ReviewRevision
    answers: list[DisplayedAnswer]

    @property
    def is_staff(self) -> bool:
        return self.review.purpose == Review.Purpose.STAFF


@dataclass(frozen=True)
class ClassShift:
    """What one staff mark changed: the task's mean, in points out of 100."""

    report_id: int
    points: float
    # Including the earlier staff marks.
    total_points: float

    @property
    def label(self) -> str:
        return compute_marking_label(self.report_id)


def compute_marking_label(report_id: int) -> str:
    return compute_report_label(f"marking:{report_id}")


def get_marking_states(report_ids: Sequence[int], viewer: Member | None) -> list[MarkingState]:
    """Return the states in the order of `report_ids`, which should be one page of a queue."""
    claims = MarkingClaim.objects.filter(report__in=report_ids).select_related("marker")
    marks = StaffMark.objects.filter(report__in=report_ids).select_related("revision__review__rater")
    reviews = Review.objects.filter(report__in=report_ids, purpose=Review.Purpose.STAFF, rater=viewer)
    claims_by_report = {claim.report_id: claim for claim in claims}
    marks_by_report = {mark.report_id: mark for mark in marks}
    outdated_report_ids = set(
        marks.filter(build_outdated_review_condition()).values_list("report", flat=True)
    )
    reviews_by_report = {review.report_id: review for review in reviews.select_related("task", "rater")}
    return [
        MarkingState(
            report_id=pk,
            viewer=viewer,
            claim=claims_by_report.get(pk),
            staff_mark=marks_by_report.get(pk),
            is_outdated=pk in outdated_report_ids,
            review=reviews_by_report.get(pk),
        )
        for pk in report_ids
    ]


def get_marking_state(report: Report, viewer: Member | None) -> MarkingState:
    return get_marking_states([report.pk], viewer)[0]


def get_report_for_marker(
    report: Report, review: Review | None, *, build_file_url: Callable[[int], str]
) -> DisplayedReport:
    """Return the anonymized copy of the latest version. `build_file_url` takes the version's id."""
    version = report.versions.latest()
    key = compute_report_version_key(review.token, version.pk) if review else ""
    return build_displayed_report(
        version, file_url=build_file_url(version.pk), key=key, comparison_url=get_comparison_url(version)
    )


def get_rater_answers(report: Report) -> list[RaterAnswers]:
    """Return the latest revision of each submitted staff review, then of each submitted peer review."""
    revisions = ReviewRevision.objects.filter(
        review__purpose__in=[Review.Purpose.STAFF, Review.Purpose.PEER],
        review__report=report,
        review__status=Review.Status.SUBMITTED,
        number=models.F("review__revision"),
    )
    return _build_rater_answers(report.task, revisions.order_by("-review__purpose", "review__rater__name"))


def get_staff_mark_review(report: Report) -> RaterAnswers | None:
    """Return the staff review whose feedback the next release shows."""
    revision_ids = StaffMark.objects.filter(report=report).values("revision")
    revisions = ReviewRevision.objects.filter(pk__in=revision_ids)
    return _build_rater_answers(report.task, revisions)[0] if revisions.exists() else None


def get_review_history(review: Review) -> list[RaterAnswers]:
    """Return every revision of `review`, newest first."""
    return _build_rater_answers(review.task, review.revisions.order_by("-number"))


def get_class_shifts(task: Task) -> list[ClassShift]:
    """Return the effect of each staff mark that calibrated the task, in the order of marking."""
    if task.state != Task.State.CLOSED:
        return []
    marks = StaffMark.objects.filter(report__task=task, class_shift__isnull=False).order_by("pk")
    rule, total_points, shifts = get_points_rule(task), 0.0, []
    for report_id, shift in marks.values_list("report", "class_shift"):
        points = rule.compute_points(shift or 0) - rule.compute_points(0)
        total_points += points
        shifts.append(ClassShift(report_id, points, total_points))
    return shifts


def _build_rater_answers(task: Task, revisions: models.QuerySet[ReviewRevision]) -> list[RaterAnswers]:
    criteria = get_criteria(get_current_rubric(task))
    return [
        RaterAnswers(
            revision.review,
            revision,
            build_displayed_answers(criteria, get_revision_content(revision).answers),
        )
        for revision in revisions.select_related("review__rater", "rubric").prefetch_related("answers")
    ]
