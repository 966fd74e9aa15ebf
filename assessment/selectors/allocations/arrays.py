"""Members, sections, estimates and pairing rules as arrays for `optimizer.allocation`."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from django.db.models import Q, QuerySet

from assessment.models import AnalysisRun, BlockedPair, Review, Task
from assessment.selectors.allocations.violations import AllocationRule
from assessment.selectors.memberships import get_task_groupings
from assessment.selectors.participants import get_participants
from courses.models import Member
from courses.selectors.groupings import Grouping, TeamName
from optimizer.allocation import AllocationRules, LearnerEstimates, compute_group_count
from optimizer.allocation.pairs import PairConstraints
from optimizer.arrays import Indices, Mask

ESTIMATE_FIELDS = ("ability", "se", "severity", "consistency", "severity_se", "consistency_se")


@dataclass(frozen=True, kw_only=True)
class MemberIndex:
    """Members ordered by id. Each array has one entry per member, and pairs hold indexes into them."""

    ids: Indices
    # -1 for none.
    team: Indices
    # The home section, within which the solver matches the member. -1 for none, or if the task ignores them.
    section: Indices
    # One row per member with all their sections, padded by repeating the last entry.
    all_sections: Indices

    @classmethod
    def from_task(cls, task: Task, members: QuerySet[Member] | None = None) -> Self:
        """`members` defaults to every member of the task's course."""
        ids = None if members is None else sorted(members.values_list("pk", flat=True))
        groupings = get_task_groupings(task)
        ids = sorted(groupings) if ids is None else ids
        sections: list[tuple[str, ...]] = [("",)] * len(ids)
        home_sections = {}
        if task.within_section:
            sections = [groupings[pk].sections or ("",) for pk in ids]
            participant_ids = set(get_participants(task).values_list("pk", flat=True))
            home_sections = choose_home_sections(
                {pk: groupings[pk] for pk in sorted(participant_ids & groupings.keys())},
                min_size=task.group_size + max(task.group_size, task.outside),
                keeps_teams=task.teams == Task.TeamPolicy.GROUPS,
            )
        width = max(map(len, sections), default=1)
        labels = [
            label
            for pk, member_sections in zip(ids, sections, strict=True)
            for label in (
                home_sections.get(pk, member_sections[0]),
                *member_sections,
                *member_sections[-1:] * (width - len(member_sections)),
            )
        ]
        codes = _encode_labels(labels).reshape(-1, width + 1)
        return cls(
            ids=np.array(ids, dtype=np.int64),
            team=_encode_labels([groupings[pk].team for pk in ids]),
            section=codes[:, 0].copy(),
            all_sections=codes[:, 1:].copy(),
        )

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def has_overlapping_sections(self) -> bool:
        return self.all_sections.shape[1] > 1

    def get_indexes(self, ids: Any) -> Indices:
        return np.searchsorted(self.ids, ids)

    def get_mask(self, members: QuerySet[Member]) -> Mask:
        return np.isin(self.ids, list(members.values_list("pk", flat=True)))

    def get_index_pairs(self, rows: Any) -> Indices:
        """Convert id pairs to index pairs, omitting those with an id that is not in `ids`."""
        ids = np.array(list(rows), dtype=np.int64).reshape(-1, 2)
        return self.get_indexes(ids[np.isin(ids, self.ids).all(axis=1)])


def _encode_labels(labels: Sequence[Hashable]) -> Indices:
    codes: dict[Hashable, int] = {"": -1}
    return np.array([codes.setdefault(label or "", len(codes) - 1) for label in labels], dtype=np.int64)


def load_learner_estimates(member_index: MemberIndex, analysis_run: AnalysisRun | None) -> LearnerEstimates:
    table = np.full((len(member_index), len(ESTIMATE_FIELDS)), np.nan)
    if analysis_run and (rows := list(analysis_run.estimates.values_list("member", *ESTIMATE_FIELDS))):
        estimates = np.array(rows, dtype=float)
        estimates = estimates[np.isin(estimates[:, 0], member_index.ids)]
        table[member_index.get_indexes(estimates[:, 0])] = estimates[:, 1:]
    return LearnerEstimates(**{name: table[:, column].copy() for column, name in enumerate(ESTIMATE_FIELDS)})


def build_pairing_rules(member_index: MemberIndex, task: Task) -> AllocationRules:
    """Return the solver's pair exclusions. `PairingChecker` also allows a shared non-home section."""
    blocked = BlockedPair.objects.filter(course=task.course_id).order_by("pk")
    return AllocationRules(
        blocked_pairs=member_index.get_index_pairs(blocked.values_list("first", "second")),
        team=member_index.team if task.teams == Task.TeamPolicy.APART else None,
        section=member_index.section if task.within_section else None,
    )


def build_allocation_rules(member_index: MemberIndex, task: Task) -> AllocationRules:
    rules = replace(
        build_pairing_rules(member_index, task),
        outside_rater_count=task.outside,
        max_outside_review_count=task.max_outside,
        equal_workload=task.equal_workload,
        equal_total=True,
        previous_pairs=get_previous_pairs(member_index, task),
        severity_blind=task.mark_method != Task.MarkMethod.RECOMMENDED,
    )
    if task.teams == Task.TeamPolicy.GROUPS and np.any(member_index.team >= 0):
        # Members without a team form extra groups if there are enough of them, or else join a team's group.
        extra_group_count = (
            int(np.sum(member_index.team < 0)) // task.group_size if task.group_size > 1 else 0
        )
        return replace(
            rules,
            fixed_groups=member_index.team,
            group_count=int(member_index.team.max()) + 1 + extra_group_count,
        )
    if task.group_size > 1:
        # The largest group sets an equal workload, so none should exceed the requested size.
        group_count = compute_group_count(
            len(member_index), size=task.group_size, section=rules.section, round_up=task.equal_workload
        )
        return replace(rules, group_count=group_count)
    return rules


def get_previous_pairs(member_index: MemberIndex, task: Task) -> Indices:
    is_final = Q(is_imported=True) | Q(allocation__published_at__isnull=False)
    other_tasks = Task.objects.filter(is_final, course=task.course_id).exclude(pk=task.pk)
    reviews = Review.objects.peer().filter(task__in=other_tasks, status__in=Review.ACTIVE_STATUSES)
    return member_index.get_index_pairs(reviews.annotate_author_id().values_list("author_id", "rater"))


def choose_home_sections(
    groupings: Mapping[int, Grouping], *, min_size: int, keeps_teams: bool
) -> dict[int, str]:
    """Map each member id in `groupings` to one of their sections, or to "" if they have none.

    Learners of several sections first fill up the sections that have fewer than `min_size` learners, and
    otherwise join their smallest section that is large enough: a lab rather than the lecture.
    """
    home_sections = {
        pk: "".join(grouping.sections) for pk, grouping in groupings.items() if len(grouping.sections) < 2
    }
    if keeps_teams:
        team_sections: dict[TeamName | None, set[str]] = defaultdict(set)
        for pk, section in home_sections.items():
            team_sections[groupings[pk].team].add(section)
        for pk, grouping in groupings.items():
            if grouping.team and (shared := team_sections[grouping.team].intersection(grouping.sections)):
                home_sections.setdefault(pk, min(shared))
    sizes = Counter(home_sections.values())
    candidates = defaultdict(list)
    for pk, grouping in groupings.items():
        for section in () if pk in home_sections else grouping.sections:
            candidates[section].append(pk)
    sections_by_size = sorted(candidates, key=lambda name: (sizes[name] + len(candidates[name]), name))

    def get_unassigned(section: str) -> list[int]:
        return [pk for pk in candidates[section] if pk not in home_sections]

    def assign_members(section: str, member_ids: list[int]) -> None:
        home_sections.update(dict.fromkeys(member_ids, section))
        sizes[section] += len(member_ids)

    for section in sections_by_size:
        if 0 < sizes[section] < min_size:
            assign_members(section, get_unassigned(section)[: min_size - sizes[section]])
    for section in sections_by_size:
        if sizes[section] + len(unassigned := get_unassigned(section)) >= min_size:
            assign_members(section, unassigned)
    for section in sorted(sections_by_size, key=lambda name: (-sizes[name], -len(candidates[name]))):
        assign_members(section, get_unassigned(section))
    return home_sections


class PairingChecker:
    """Checks pairs against the result of `build_pairing_rules`. Methods take broadcastable index arrays."""

    def __init__(self, member_index: MemberIndex, rules: AllocationRules) -> None:
        self._sections = member_index.all_sections
        self._constraints = PairConstraints(rules, len(member_index))

    def evaluate_rules(self, first: Indices, second: Indices) -> dict[AllocationRule, Mask]:
        """Map each rule to the mask of the pairs that break it."""
        team = self._constraints.team
        shared = self._sections[first][..., :, None] == self._sections[second][..., None, :]
        return {
            AllocationRule.BLOCKED_PAIR: self._constraints.blocked.contains(first, second),
            AllocationRule.TEAMMATES: team[first] == team[second],
            AllocationRule.DIFFERENT_SECTIONS: ~np.asarray(shared.any(axis=(-2, -1))),
        }

    def is_barred(self, first: Indices, second: Indices) -> Mask:
        return np.logical_or.reduce(list(self.evaluate_rules(first, second).values()))
