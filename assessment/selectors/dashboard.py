"""A learner's status in each task, and their next actions."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from assessment.models import Appeal, Report, Review, Task, TaskAccommodation
from assessment.selectors.anonymized import (
    ReviewAssignment,
    build_assignments,
    get_reviews_visible_to_raters,
    rater_task_reviews_query,
)
from assessment.selectors.deadlines import (
    Deadlines,
    compute_deadlines,
)
from assessment.selectors.exemplar_attempts import PRACTICE_STATES, ExemplarStatus, get_exemplar_statuses
from assessment.selectors.participants import get_idle_raters, get_no_show_cutoff
from assessment.selectors.reports import ReportStatus
from assessment.selectors.self_assessments import (
    SelfAssessmentStatus,
    build_self_assessment_status,
    get_annotated_self_reviews,
)
from courses.models import Member

APPEAL_ANSWER_NOTICE_PERIOD = timedelta(days=14)


@dataclass(frozen=True)
class LearnerAction:
    task: Task
    title: str
    button_label: str
    url: str
    deadline: datetime | None
    is_late: bool = False
    no_show_cutoff: datetime | None = None


@dataclass(frozen=True)
class LearnerTaskStatus(ReportStatus):
    task: Task
    learner_id: int
    reviews: tuple[ReviewAssignment, ...]
    exemplars: tuple[ExemplarStatus, ...]
    # None unless the task asks for one.
    self_assessment: SelfAssessmentStatus | None = None

    @property
    def pending_reviews(self) -> list[ReviewAssignment]:
        return filter_pending_assignments(self.reviews, self.deadlines)

    @property
    def is_blocked_by_exemplars(self) -> bool:
        return any(exemplar.is_blocking for exemplar in self.exemplars)

    @property
    def completed_review_count(self) -> int:
        return sum(
            review.status == Review.Status.SUBMITTED and not review.is_pending for review in self.reviews
        )

    @property
    def required_review_count(self) -> int:
        return sum(review.status in Review.REQUIRED_STATUSES and review.is_ready for review in self.reviews)

    @cached_property
    def no_show_cutoff(self) -> datetime | None:
        """When the reviews of a learner with no report and no started review are reassigned, or None."""
        if self.submitted_at or not self.pending_reviews:
            return None
        return (
            get_no_show_cutoff(self.task)
            if get_idle_raters(self.task).filter(pk=self.learner_id).exists()
            else None
        )

    @property
    def actions(self) -> list[LearnerAction]:
        return [
            *filter(
                None, [self._get_report_action(), self._get_exemplar_action(), self._get_review_action()]
            ),
            *self._get_revision_actions(),
            *filter(None, [self._get_self_assessment_action()]),
        ]

    @property
    def is_review_deadline_pending(self) -> bool:
        """Whether `review_by` passed before the allocation was published. Publishing postpones it."""
        deadline = self.deadlines.review_by
        return self.task.state == Task.State.OPEN and deadline is not None and deadline < timezone.now()

    def _get_revision_actions(self) -> list[LearnerAction]:
        """Return one action per review whose report was replaced, or that needs to be submitted again."""
        return [
            LearnerAction(
                task=self.task,
                title=title % {"label": review.label},
                button_label=_("Open the review"),
                url=reverse(
                    "review",
                    args=[review.token],
                    fragment=None if review.is_report_replaced else "your-review",
                ),
                deadline=review.deadline,
            )
            for review in self.reviews
            if review.can_write and not self.deadlines.excused and (title := _get_revision_title(review))
        ]

    def _get_report_action(self) -> LearnerAction | None:
        if self.submitted_at or self.submission_error:
            return None
        return LearnerAction(
            task=self.task,
            title=_("Hand in your report"),
            button_label=_("Hand in"),
            url=reverse("my-report", args=[self.task.pk]),
            deadline=self.deadlines.submit_by,
            is_late=not self.deadlines.can_replace_report,
        )

    def _get_self_assessment_action(self) -> LearnerAction | None:
        if not (self.self_assessment and self.self_assessment.is_pending):
            return None
        return LearnerAction(
            task=self.task,
            title=_("Assess your own report"),
            button_label=_("Open your self-assessment"),
            url=reverse("my-self-assessment", args=[self.task.pk]),
            deadline=self.self_assessment.deadline,
        )

    def _get_exemplar_action(self) -> LearnerAction | None:
        pending = [exemplar for exemplar in self.exemplars if not exemplar.is_done]
        if not pending or self.deadlines.excused or self.task.state not in PRACTICE_STATES:
            return None
        if blocking := [exemplar for exemplar in pending if exemplar.is_blocking]:
            title = ngettext(
                "Rate %(count)d exemplar before you review",
                "Rate %(count)d exemplars before you review",
                len(blocking),
            )
        else:
            title = ngettext(
                "Practise on %(count)d exemplar (optional)",
                "Practise on %(count)d exemplars (optional)",
                len(pending),
            )
        return LearnerAction(
            task=self.task,
            title=title % {"count": len(blocking or pending)},
            button_label=_("Rate"),
            url=reverse("my-exemplar", args=[(blocking or pending)[0].id]),
            deadline=self.deadlines.review_by or self.deadlines.submit_by,
        )

    def _get_review_action(self) -> LearnerAction | None:
        if not (
            pending_reviews := [review for review in self.pending_reviews if not review.is_report_replaced]
        ):
            return None
        next_review = min(pending_reviews, key=lambda review: (review.deadline, not review.has_draft))
        title = ngettext("Review %(count)d report", "Review %(count)d reports", len(pending_reviews))
        return LearnerAction(
            task=self.task,
            title=title % {"count": len(pending_reviews)},
            button_label=_("Continue reviewing")
            if next_review.has_draft or self.completed_review_count
            else _("Start reviewing"),
            url=reverse("review", args=[next_review.token]),
            deadline=next_review.deadline,
            no_show_cutoff=self.no_show_cutoff,
        )


def _get_revision_title(review: ReviewAssignment) -> str:
    if review.is_report_replaced:
        return _("Report %(label)s was replaced: review the new version")
    if review.status == Review.Status.SUBMITTED and review.has_draft:
        return _("Submit your changes to the review of %(label)s")
    if review.status == Review.Status.SUBMITTED and review.is_reopened:
        return _("Staff reopened your review of %(label)s")
    return ""


def get_learner_task_statuses(memberships: Sequence[Member]) -> list[LearnerTaskStatus]:
    """Return the status of every non-draft task in the courses of one user's `memberships`."""
    course_ids = [membership.course_id for membership in memberships]
    tasks = Task.objects.filter(course__in=course_ids).exclude(state=Task.State.DRAFT)
    return _build_learner_task_statuses(
        list(tasks.select_related("course").defer("instructions", "reviewer_instructions")), memberships
    )


def get_learner_task_status(task: Task, learner: Member) -> LearnerTaskStatus:
    return _build_learner_task_statuses([task], [learner])[0]


def get_rater_assignments(learner: Member, deadlines: Deadlines) -> tuple[ReviewAssignment, ...]:
    """Return `LearnerTaskStatus.reviews` with one query, for the page and the receipt of a review."""
    return build_assignments(rater_task_reviews_query(deadlines.task.pk, learner.pk), deadlines)


def filter_pending_assignments(
    reviews: Sequence[ReviewAssignment], deadlines: Deadlines
) -> list[ReviewAssignment]:
    return [] if deadlines.excused else [review for review in reviews if review.is_pending]


def get_recently_answered_appeals(memberships: Sequence[Member]) -> QuerySet[Appeal]:
    """A GET request never writes, so an answer is listed for a fixed period and not until it is read."""
    appeals = Appeal.objects.filter(
        author__in=memberships, answered_at__gt=timezone.now() - APPEAL_ANSWER_NOTICE_PERIOD
    )
    return appeals.select_related("report__task__course").order_by("-answered_at")


def get_learner_actions(statuses: Sequence[LearnerTaskStatus]) -> list[LearnerAction]:
    """Return the actions ordered by deadline, with those that have none last."""
    actions = (action for status in statuses for action in status.actions)
    return sorted(actions, key=lambda action: (not action.deadline, action.deadline))


def _build_learner_task_statuses(
    tasks: Sequence[Task], memberships: Sequence[Member]
) -> list[LearnerTaskStatus]:
    accommodations = {
        accommodation.task_id: accommodation
        for accommodation in TaskAccommodation.objects.filter(member__in=memberships)
    }
    submission_times = dict(
        Report.objects.filter(authors__in=memberships).values_list("task", "submitted_at")
    )
    member_ids_by_course = {membership.course_id: membership.pk for membership in memberships}
    reviews = defaultdict(list)
    for review in get_reviews_visible_to_raters(memberships):
        reviews[review.task_id].append(review)
    exemplars = get_exemplar_statuses(tasks, memberships)
    self_reviews = {}
    if any(task.has_self_assessment for task in tasks):
        self_reviews = {review.task_id: review for review in get_annotated_self_reviews(memberships)}
    return [
        LearnerTaskStatus(
            task=task,
            learner_id=member_ids_by_course[task.course_id],
            deadlines=(deadlines := compute_deadlines(task, accommodations.get(task.pk))),
            submitted_at=submission_times.get(task.pk),
            reviews=build_assignments(reviews[task.pk], deadlines),
            exemplars=tuple(exemplar for exemplar in exemplars if exemplar.task_id == task.pk),
            self_assessment=build_self_assessment_status(
                self_reviews.get(task.pk), deadlines, has_report=submission_times.get(task.pk) is not None
            )
            if task.has_self_assessment
            else None,
        )
        for task in tasks
    ]
