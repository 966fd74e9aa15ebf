"""Counts of a task's reports and reviews, in total and per learner."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils.translation import gettext_lazy as _

from assessment.models import Review, Task
from assessment.selectors.deadlines import Deadlines, iter_member_deadlines
from assessment.selectors.participants import get_participants, get_raters_with_open_reviews
from courses.models import Member

COMPLETED_STATUSES = (Review.Status.SUBMITTED,)
PROGRESS_FILTERS = {
    "": _("Everyone"),
    "no-report": _("No report"),
    "late": _("Handed in late"),
    "owing": _("Reviews to do"),
    "short": _("Short of reviews"),
    "arranged": _("Extended or excused"),
}
PROGRESS_SORT_FIELDS = {
    "name": "name",
    "report": "submitted_at",
    "done": "completed_review_count",
    "received": "rating_count",
}


@dataclass(frozen=True, kw_only=True)
class TaskProgress:
    learner_count: int
    report_count: int
    # The counts of reviews are those of the current learners, so they equal the sums of the rows.
    completed_review_count: int
    open_review_count: int
    expired_review_count: int
    voided_review_count: int
    # Submitted by raters who have since left. They still count towards marks.
    withdrawn_rating_count: int
    pending_rater_count: int
    # Counted only in a staff-only task.
    marked_report_count: int

    @property
    def missing_report_count(self) -> int:
        return self.learner_count - self.report_count

    @property
    def required_review_count(self) -> int:
        return (
            self.completed_review_count
            + self.open_review_count
            + self.expired_review_count
            + self.voided_review_count
        )

    @property
    def rating_count(self) -> int:
        return self.completed_review_count + self.withdrawn_rating_count


def get_task_progress(task: Task) -> TaskProgress:
    learners = get_participants(task)
    status_counts, withdrawn_rating_count = Counter[str](), 0
    if has_reviewing_started(task):
        status_counts.update(
            dict(_get_required_reviews(task).values_list("status").annotate(Count("status")))
        )
        withdrawn_rating_count = (
            task.reviews.peer().filter(status__in=COMPLETED_STATUSES).count()
            - status_counts[Review.Status.SUBMITTED]
        )
    authorships = task.authorships.submitted()
    marked_authors = authorships.filter(report__staff_mark__isnull=False).values("member")
    return TaskProgress(
        marked_report_count=learners.filter(pk__in=marked_authors).count() if task.is_staff_only else 0,
        learner_count=learners.count(),
        report_count=learners.filter(pk__in=authorships.values("member")).count(),
        completed_review_count=status_counts[Review.Status.SUBMITTED],
        open_review_count=sum(status_counts[status] for status in Review.OPEN_STATUSES),
        expired_review_count=status_counts[Review.Status.EXPIRED],
        voided_review_count=status_counts[Review.Status.VOIDED],
        withdrawn_rating_count=withdrawn_rating_count,
        pending_rater_count=get_raters_with_open_reviews(task).count()
        if task.state == Task.State.REVIEWING
        else 0,
    )


def _get_required_reviews(task: Task) -> QuerySet[Review]:
    """Return current learners' required reviews. For an excused learner, only submitted ones count."""
    is_completed = Q(status__in=COMPLETED_STATUSES, rater__in=task.course.members.learners().values("pk"))
    is_required = Q(status__in=Review.REQUIRED_STATUSES, rater__in=get_participants(task).values("pk"))
    return task.reviews.peer().filter(is_completed | is_required)


def has_reviewing_started(task: Task) -> bool:
    return task.state in (Task.State.REVIEWING, Task.State.CLOSED) and not task.is_staff_only


def get_progress_filters(task: Task) -> dict[str, Any]:
    excluded_names = ("owing", "short") if task.is_staff_only else ()
    return {name: label for name, label in PROGRESS_FILTERS.items() if name not in excluded_names}


def filter_learners_by_progress(task: Task, filter_name: str) -> QuerySet[Member]:
    """Apply a key of `PROGRESS_FILTERS`, and add the aliases in `PROGRESS_SORT_FIELDS`."""
    learners = (
        Member.objects.learners()
        .filter(course=task.course_id)
        .alias(
            submitted_at=Subquery(
                task.authorships.filter(member=OuterRef("pk")).values("report__submitted_at")
            ),
            completed_review_count=_build_submitted_count_subquery(task),
            rating_count=_build_received_count_subquery(task, COMPLETED_STATUSES),
        )
    )
    match filter_name:
        case "no-report":
            matching = get_participants(task).exclude(pk__in=task.authorships.submitted().values("member"))
        case "late" if task.submit_by:
            extension = task.accommodations.filter(
                member=OuterRef("member"), submit_by__gte=OuterRef("report__submitted_at")
            )
            late_authorships = task.authorships.filter(
                ~Exists(extension), report__submitted_at__gt=task.submit_by
            )
            return learners.filter(pk__in=late_authorships.values("member"))
        case "owing" if has_reviewing_started(task):
            matching = get_raters_with_open_reviews(task)
        case "short":
            matching = get_authors_with_missing_ratings(task)
        case "arranged":
            accommodations = task.accommodations.filter(~Q(submit_by=None, review_by=None, excused=False))
            return learners.filter(pk__in=accommodations.values("member"))
        case "":
            return learners
        case _:
            return learners.none()
    return learners.filter(pk__in=matching.values("pk"))


def get_authors_with_missing_ratings(task: Task) -> QuerySet[Member]:
    """Return authors with fewer raters than their target or, after closing, fewer ratings."""
    if not has_reviewing_started(task):
        return Member.objects.none()
    target_count = Subquery(
        task.group_memberships.filter(member=OuterRef("pk")).values("target_rating_count")
    )
    return (
        get_participants(task)
        .filter(pk__in=task.authorships.submitted().values("member"))
        .alias(received_count=_build_received_count_subquery(task, _get_counted_statuses(task)))
        .filter(received_count__lt=Coalesce(target_count, 1))
    )


def _get_counted_statuses(task: Task) -> Sequence[str]:
    return COMPLETED_STATUSES if task.state == Task.State.CLOSED else Review.ACTIVE_STATUSES


def _build_submitted_count_subquery(task: Task) -> Coalesce:
    reviews = task.reviews.peer().filter(status=Review.Status.SUBMITTED, rater=OuterRef("pk")).values("rater")
    return Coalesce(Subquery(reviews.annotate(count=Count("pk")).values("count")), 0)


def _build_received_count_subquery(task: Task, statuses: Sequence[str]) -> Coalesce:
    # With a condition on `Review.task`, SQLite would scan the task's reviews once per author.
    reviews = (
        Review.objects.peer()
        .filter(report__authorships__task=task, report__authorships__member=OuterRef("pk"))
        .values("report")
    )
    return Coalesce(
        Subquery(reviews.annotate(count=Count("pk", filter=Q(status__in=statuses))).values("count")), 0
    )


@dataclass(frozen=True, kw_only=True)
class LearnerProgress:
    member: Member
    deadlines: Deadlines
    submitted_at: datetime | None
    completed_review_count: int
    required_review_count: int
    rating_count: int
    rater_count: int
    missing_rating_count: int

    @property
    def is_late(self) -> bool:
        return bool(
            self.submitted_at and self.deadlines.submit_by and self.submitted_at > self.deadlines.submit_by
        )

    @property
    def is_extended(self) -> bool:
        return (self.deadlines.submit_by, self.deadlines.review_by) != (
            self.deadlines.task.submit_by,
            self.deadlines.task.review_by,
        )


def get_learner_progress_rows(task: Task, members: Sequence[Member]) -> list[LearnerProgress]:
    """Return the progress of `members`, which should be one page of learners."""
    authorships = task.authorships.submitted().filter(member__in=members)
    submission_times = dict(authorships.values_list("member", "report__submitted_at"))
    target_counts = dict(
        task.group_memberships.filter(member__in=members).values_list("member", "target_rating_count")
    )
    reviews = Review.objects.peer() if has_reviewing_started(task) else Review.objects.none()
    counts_by_rater = Counter(reviews.filter(task=task, rater__in=members).values_list("rater", "status"))
    received_reviews = reviews.filter_by_authors(task, members).annotate_author_id()
    counts_by_author = Counter(received_reviews.values_list("author_id", "status"))

    def count_reviews(counter: Counter[tuple[int, str]], member: Member, statuses: Sequence[str]) -> int:
        return sum(counter[member.pk, status] for status in statuses)

    def count_missing_ratings(member: Member, deadlines: Deadlines) -> int:
        needs_ratings = (
            has_reviewing_started(task) and member.pk in submission_times and not deadlines.excused
        )
        return (
            max(
                target_counts.get(member.pk, 1)
                - count_reviews(counts_by_author, member, _get_counted_statuses(task)),
                0,
            )
            if needs_ratings
            else 0
        )

    return [
        LearnerProgress(
            member=member,
            deadlines=deadlines,
            submitted_at=submission_times.get(member.pk),
            completed_review_count=count_reviews(counts_by_rater, member, COMPLETED_STATUSES),
            required_review_count=count_reviews(
                counts_by_rater, member, COMPLETED_STATUSES if deadlines.excused else Review.REQUIRED_STATUSES
            ),
            rating_count=count_reviews(counts_by_author, member, COMPLETED_STATUSES),
            rater_count=count_reviews(counts_by_author, member, Review.ACTIVE_STATUSES),
            missing_rating_count=count_missing_ratings(member, deadlines),
        )
        for member, deadlines in iter_member_deadlines(task, members)
    ]
