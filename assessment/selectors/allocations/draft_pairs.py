"""The (author, rater) pairs of the draft task that a revising task keeps or avoids."""

from typing import NamedTuple

from assessment.models import Review, Task
from assessment.selectors.allocations.arrays import MemberIndex
from optimizer.allocation.pairs import NO_PAIRS, Pairs


class DraftPairs(NamedTuple):
    """Soft constraints: a proposal or a repair departs from them only to give a report its raters."""

    preferred: Pairs = NO_PAIRS
    avoided: Pairs = NO_PAIRS

    @property
    def is_empty(self) -> bool:
        return not (self.preferred.author.size or self.avoided.author.size)


def load_draft_pairs(member_index: MemberIndex, task: Task) -> DraftPairs:
    """Return the pairs among `member_index`. They are empty until the draft's allocation is published."""
    if task.revises_id is None:
        return DraftPairs()
    reviews = Review.objects.peer().filter(task=task.revises_id, task__allocation__published_at__isnull=False)

    def load_pairs(*statuses: str) -> Pairs:
        rows = reviews.filter(status__in=statuses).annotate_author_id().order_by("pk")
        return Pairs.from_rows(member_index.get_index_pairs(rows.values_list("author_id", "rater")))

    rejected_statuses = Review.Status.DECLINED, Review.Status.VOIDED
    if task.revision_raters == Task.RevisionRaters.NEW:
        return DraftPairs(avoided=load_pairs(*Review.ACTIVE_STATUSES, *rejected_statuses))
    return DraftPairs(preferred=load_pairs(*Review.ACTIVE_STATUSES), avoided=load_pairs(*rejected_statuses))
