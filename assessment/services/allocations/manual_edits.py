"""Swapping learners and replacing raters under the solver's rules."""

from collections.abc import Callable

import numpy as np
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from assessment.messages.allocations import ALLOCATION_LEARNER_MOVED, ALLOCATION_RATER_REPLACED
from assessment.models import Allocation, GroupMembership, Review, Task
from assessment.selectors.allocations.arrays import MemberIndex, PairingChecker, build_pairing_rules
from assessment.selectors.allocations.status import (
    check_allocation_version,
    get_allocation,
    get_default_rating_count,
    get_max_outside_review_count,
)
from assessment.selectors.allocations.validation import find_barred_pairs
from assessment.selectors.allocations.violations import describe_violations
from assessment.selectors.deadlines import get_learner_deadlines
from assessment.selectors.participants import get_participants
from assessment.selectors.reviews import UNSTARTED_STATUSES
from assessment.services.allocations.assignments import assign_reviews
from assessment.services.allocations.groups import swap_group_memberships
from assessment.services.allocations.repair import repair_allocation
from assessment.services.jobs import enqueue_job
from assessment.services.notifications import notify_additional_reviews
from courses.exceptions import ActionError
from courses.models import Member, User
from courses.services.audit import record_audit_entry
from optimizer.allocation.pairs import Pairs

MemberPair = tuple[Member, Member]
PairValidator = Callable[[list[MemberPair]], str]


@transaction.atomic
def swap_learners(
    *, task: Task, first: Member, second: Member, actor: User | None, expected_version: str | None = None
) -> None:
    """Swap the groups of `first` and `second`, and reassign their group reviews."""
    allocation = _lock_editable_allocation(task, first, second, expected_version=expected_version)
    memberships = [
        task.group_memberships.filter(member=member).exclude(group=None).first() for member in (first, second)
    ]
    if memberships[0] is None or memberships[1] is None or memberships[0].group == memberships[1].group:
        raise ActionError(_("Choose two learners from different groups."))
    report_ids = task.authorships.filter(member__in=[first, second]).values("report")
    removed_reviews = task.reviews.peer().filter(
        Q(report__in=report_ids) | Q(rater__in=[first, second]), kind=Review.Kind.GROUP
    )
    if removed_reviews.filter(status__in=[Review.Status.STARTED, Review.Status.SUBMITTED]).exists():
        raise ActionError(_("They cannot change groups: a review by or of one of them has been started."))
    new_pairs = [
        *_get_new_group_pairs(task, first, memberships[1]),
        *_get_new_group_pairs(task, second, memberships[0]),
    ]
    if message := _create_pair_validator(task)(new_pairs):
        raise ActionError(message)
    if task.state == Task.State.REVIEWING:
        author_ids = set(
            task.authorships.submitted()
            .filter(member__in={pair[0] for pair in new_pairs})
            .values_list("member", flat=True)
        )
        new_pairs = [(author, rater) for author, rater in new_pairs if author.pk in author_ids]
    # An unstarted outside review between new group mates becomes a group review. A started one is kept.
    new_pairs = [
        (author, rater) for author, rater in new_pairs if not _has_review_activity(task, author, rater)
    ]
    removed_reviews.filter(status=Review.Status.ASSIGNED).update(status=Review.Status.CANCELLED)
    swap_group_memberships(task, first.pk, second.pk)
    allocation.summary["moved"] = sorted({*allocation.summary.get("moved", []), first.pk, second.pk})
    for member in first, second:
        record_audit_entry(task.course, ALLOCATION_LEARNER_MOVED(task=task), actor=actor, member=member)
    _save_manual_assignments(task, allocation, new_pairs, outside=False)


@transaction.atomic
def replace_rater(
    *, task: Task, review: Review, rater: Member, actor: User | None, expected_version: str | None = None
) -> None:
    """Reassign an unstarted review to `rater`. If `rater` is at the cap, the two raters exchange reviews."""
    allocation = _lock_editable_allocation(task, rater, expected_version=expected_version)
    if not task.reviews.peer().filter(pk=review.pk, status=Review.Status.ASSIGNED).exists():
        raise ActionError(_("Only a review that is assigned and not yet started can go to another rater."))
    validate_pairs = _create_pair_validator(task)
    if message := _get_assignment_error(task, review.report.author, rater, validate_pairs):
        raise ActionError(message)
    removed_reviews, new_pairs = [review], [(review.report.author, rater)]
    cap = (
        get_default_rating_count(allocation, task)
        if task.equal_workload
        else get_max_outside_review_count(allocation, task)
    )
    if task.equal_workload or _count_outside_reviews(task, rater) >= cap:
        exchanged_review = _find_exchangeable_review(task, review, rater, validate_pairs, cap=cap)
        removed_reviews.append(exchanged_review)
        new_pairs.append((exchanged_review.report.author, review.rater))
    task.reviews.peer().filter(pk__in=[removed_review.pk for removed_review in removed_reviews]).update(
        status=Review.Status.CANCELLED
    )
    separated_pairs = {
        (removed_review.report.author.pk, removed_review.rater_id) for removed_review in removed_reviews
    }
    allocation.summary["parted"] = [*allocation.summary.get("parted", []), *sorted(separated_pairs)]
    for author, _rater in new_pairs:
        record_audit_entry(task.course, ALLOCATION_RATER_REPLACED(task=task), actor=actor, member=author)
    _save_manual_assignments(task, allocation, new_pairs, outside=True)


def _lock_editable_allocation(task: Task, *members: Member, expected_version: str | None) -> Allocation:
    task.acquire_lock()
    allocation = get_allocation(task)
    if allocation is None or task.state == Task.State.CLOSED:
        raise ActionError(_("This task has no groups that can be changed."))
    check_allocation_version(task, allocation, expected_version)
    for member in members:
        if not get_participants(task).filter(pk=member.pk).exists():
            raise ActionError(_("%(name)s does not take part in this task.") % {"name": member})
        review_by = get_learner_deadlines(task, member).review_by
        if task.state == Task.State.REVIEWING and review_by and review_by < timezone.now():
            raise ActionError(_("The time for reviews is up for %(name)s.") % {"name": member})
    return allocation


def _get_new_group_pairs(task: Task, newcomer: Member, vacated: GroupMembership) -> list[MemberPair]:
    other_memberships = task.group_memberships.filter(group=vacated.group).exclude(pk=vacated.pk)
    mates = get_participants(task).filter(pk__in=other_memberships.values("member"))
    return [pair for mate in mates for pair in ((newcomer, mate), (mate, newcomer))]


def _create_pair_validator(task: Task) -> PairValidator:
    """Return a function that describes the rules that new pairs would violate, or returns ""."""
    member_index = MemberIndex.from_task(task)
    pairing_checker = PairingChecker(member_index, build_pairing_rules(member_index, task))

    def validate_pairs(pairs: list[MemberPair]) -> str:
        indexes = Pairs.from_rows(
            member_index.get_index_pairs((author.pk, rater.pk) for author, rater in pairs)
        )
        return " ".join(
            violation.message
            for violation in describe_violations(find_barred_pairs(member_index, pairing_checker, indexes))
        )

    return validate_pairs


def _get_assignment_error(task: Task, author: Member, rater: Member, validate_pairs: PairValidator) -> str:
    if author.pk == rater.pk:
        return _("%(name)s cannot rate their own report.") % {"name": rater}
    if _get_pair_reviews(task, author, rater).exclude(status=Review.Status.CANCELLED).exists():
        return _("%(rater)s has already been given the report of %(author)s.") % {
            "rater": rater,
            "author": author,
        }
    return validate_pairs([(author, rater)])


def _get_pair_reviews(task: Task, author: Member, rater: Member) -> QuerySet[Review]:
    return Review.objects.peer().filter_by_authors(task, [author]).filter(rater=rater)


def _has_review_activity(task: Task, author: Member, rater: Member) -> bool:
    return _get_pair_reviews(task, author, rater).exclude(status__in=UNSTARTED_STATUSES).exists()


def _count_outside_reviews(task: Task, rater: Member) -> int:
    return (
        task.reviews.peer()
        .filter(rater=rater, kind=Review.Kind.OUTSIDE, status__in=Review.REQUIRED_STATUSES)
        .count()
    )


def _find_exchangeable_review(
    task: Task, review: Review, rater: Member, validate_pairs: PairValidator, *, cap: int
) -> Review:
    """Return an outside review of `rater` that `review.rater` can take in exchange."""
    if (
        task.equal_workload
        or review.kind == Review.Kind.OUTSIDE
        or _count_outside_reviews(task, review.rater) < cap
    ):
        candidates = task.reviews.peer().filter(
            rater=rater, kind=Review.Kind.OUTSIDE, status=Review.Status.ASSIGNED
        )
        for candidate in candidates.prefetch_author().order_by("pk"):
            if not _get_assignment_error(task, candidate.report.author, review.rater, validate_pairs):
                return candidate
    message = _("%(name)s already has the most outside reviews allowed (%(cap)d), and none can be traded.")
    if task.equal_workload:
        message = _("Workloads must stay equal, and %(name)s has no outside review that can be traded.")
    raise ActionError(message % {"name": rater, "cap": cap})


def _save_manual_assignments(
    task: Task, allocation: Allocation, pairs: list[MemberPair], *, outside: bool
) -> None:
    ids = [(author.pk, rater.pk) for author, rater in pairs]
    author, rater = np.array(ids, dtype=np.int64).reshape(-1, 2).T
    assign_reviews(task, author=author, rater=rater, outside=outside)
    summary = allocation.summary
    summary["swaps"] = summary.get("swaps", 0) + 1
    summary["parted"] = [pair for pair in summary.get("parted", []) if tuple(pair) not in ids]
    allocation.save(update_fields=["summary"])
    if allocation.published_at is None:
        task.reviews.peer().filter(status=Review.Status.CANCELLED).delete()
    if task.state == Task.State.REVIEWING:
        notify_additional_reviews(task, raters=set(rater.tolist()), event_key=f"swap{summary['swaps']}")
        enqueue_job("repair", course=task.course, task=task)
    else:
        # A report whose outside rater has joined its group needs a new one. A job would change the
        # allocation's version after the caller has read it.
        repair_allocation(task, allocation, is_strict=True)
