"""The starting points of a revising task's proposal: the draft's own pairs, or rules that exclude them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from assessment.models import Task
from assessment.selectors.allocations.arrays import MemberIndex
from assessment.selectors.allocations.draft_pairs import load_draft_pairs
from assessment.selectors.allocations.status import get_allocation, get_applied_settings
from assessment.selectors.participants import get_participants
from optimizer.allocation import AllocationResult, AllocationRules
from optimizer.allocation.pairs import Pairs, PairSet, list_group_pairs


class CopiedAllocation(NamedTuple):
    member_index: MemberIndex
    rules: AllocationRules
    allocation: AllocationResult


def copy_draft_allocation(task: Task) -> CopiedAllocation | None:
    """Return the draft's groups and pairs among the participants of `task`, or None if it has none.

    The caller repairs the copy, which adds new participants and separates the pairs that are now barred.
    """
    draft_task = task.revises
    if draft_task is None or (draft_allocation := get_allocation(draft_task)) is None:
        return None
    memberships = draft_task.group_memberships.filter(member__in=get_participants(task))
    member_index = MemberIndex.from_task(
        task, task.course.members.filter(pk__in=memberships.values("member"))
    )
    draft_pairs = load_draft_pairs(member_index, task)
    if not draft_pairs.preferred.author.size:
        return None
    group_numbers = dict(memberships.exclude(group=None).values_list("member", "group"))
    group = np.array([(group_numbers.get(pk) or 0) - 1 for pk in member_index.ids.tolist()], dtype=np.int64)
    # Every pair of group mates, including those cancelled because the author submitted no draft.
    inside = list_group_pairs(group)
    inside = inside.select(~PairSet(draft_pairs.avoided, len(group)).contains(*inside))
    outside = draft_pairs.preferred.select(~PairSet(inside, len(group)).contains(*draft_pairs.preferred))
    pairs = inside.concatenate(outside)
    applied_settings = get_applied_settings(draft_allocation, draft_task)
    return CopiedAllocation(
        member_index,
        AllocationRules(
            outside_rater_count=applied_settings["outside"],
            max_outside_review_count=max(applied_settings["max_outside"], draft_task.max_outside),
            equal_workload=task.equal_workload,
            equal_total=True,
        ),
        AllocationResult(
            group=group,
            author=pairs.author,
            rater=pairs.rater,
            is_outside=np.arange(pairs.author.size) >= inside.author.size,
            steps={},
            has_no_estimates=False,
            notes=(),
        ),
    )


def block_draft_pairs(rules: AllocationRules, pairs: Pairs) -> AllocationRules:
    """Return `rules` with `pairs` blocked, except between members of one fixed group."""
    if (group := rules.fixed_groups) is not None:
        pairs = pairs.select((group[pairs.author] != group[pairs.rater]) | (group[pairs.author] < 0))
    return replace(rules, blocked_pairs=np.concatenate([rules.blocked_pairs, np.column_stack(pairs)]))
