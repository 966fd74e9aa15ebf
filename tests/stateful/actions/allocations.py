"""Forming, publishing and editing allocations."""

from assessment.models import BlockedPair, Review
from assessment.selectors.allocations import status
from assessment.services.allocations import blocked_pairs, manual_edits, proposals, repair
from tests.stateful.registry import choose_item, register_action


def form_or_publish_allocation(term, task):
    allocation = status.get_allocation(task)
    if allocation is None or status.is_allocation_outdated(allocation, task):
        proposals.request_allocation(task=task, actor=term.instructor)
    else:
        proposals.publish_allocation(task=task, actor=term.instructor)


def _choose_pair(term, random):
    first = choose_item(random, term.get_learners())
    return {"first": first, "second": choose_item(random, term.get_learners().exclude(pk=first.pk))}


@register_action()
def unpublish_allocation(term, random):
    proposals.unpublish_allocation(task=choose_item(random, term.get_tasks("open")), actor=term.instructor)


@register_action(weight=3)
def swap_learners(term, random):
    task = choose_item(random, term.get_tasks("open", "reviewing", group_size__gt=1))
    manual_edits.swap_learners(task=task, actor=term.instructor, **_choose_pair(term, random))


@register_action(weight=2)
def replace_rater(term, random):
    review = choose_item(
        random, Review.objects.peer().filter(status="assigned").exclude(task__state="closed")
    )
    rater = choose_item(
        random, term.get_learners().exclude(pk__in=[review.report.author.pk, review.rater_id])
    )
    manual_edits.replace_rater(task=review.task, review=review, rater=rater, actor=term.instructor)


@register_action()
def reassign_idle_raters(term, random):
    task = choose_item(random, term.get_tasks("reviewing"))
    member = random.choice([None, choose_item(random, term.get_learners())])
    repair.reassign_idle_raters(task=task, member=member, actor=term.instructor)


@register_action(weight=2)
def block_pair(term, random):
    members = _choose_pair(term, random)
    pair = blocked_pairs.block_pair(course=term.course, actor=term.instructor, **members)
    first_id, second_id = sorted(member.pk for member in members.values())
    term.ledger.record_row(BlockedPair, {"id": pair.pk}, first_id=first_id, second_id=second_id)


@register_action()
def unblock_pair(term, random):
    pair = choose_item(random, BlockedPair.objects.all())
    blocked_pairs.unblock_pair(pair=pair, actor=term.instructor)
    term.ledger.record_deletion(BlockedPair, {"id": pair.pk})
