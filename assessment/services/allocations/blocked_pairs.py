"""Pairs of learners who never rate each other."""

from django.db import transaction
from django.utils.translation import gettext as _

from assessment.messages.allocations import PAIR_BLOCKED, PAIR_UNBLOCKED
from assessment.models import BlockedPair
from assessment.services.allocations.invalidation import schedule_course_allocation_updates
from courses.exceptions import ActionError
from courses.models import Course, Member, Role, User
from courses.services.audit import record_audit_entry


@transaction.atomic
def block_pair(*, course: Course, first: Member, second: Member, actor: User | None) -> BlockedPair:
    """Block a pair and reassign their unstarted reviews of each other. Started reviews are kept."""
    course.acquire_lock()
    if first.pk == second.pk:
        raise ActionError(_("Choose two different learners."))
    if any(member.course_id != course.pk or member.role != Role.LEARNER for member in (first, second)):
        raise ActionError(_("Both must be learners of this course."))
    first, second = sorted((first, second), key=lambda member: member.pk)
    pair, is_new = BlockedPair.objects.get_or_create(course=course, first=first, second=second)
    if is_new:
        for member in first, second:
            record_audit_entry(course, PAIR_BLOCKED(), actor=actor, member=member)
        schedule_course_allocation_updates(course=course)
    return pair


@transaction.atomic
def unblock_pair(*, pair: BlockedPair, actor: User | None) -> None:
    if BlockedPair.objects.filter(pk=pair.pk).delete()[0]:
        for member in pair.first, pair.second:
            record_audit_entry(pair.course, PAIR_UNBLOCKED(), actor=actor, member=member)
