"""The rules that an allocation can violate, and the messages for their violations."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import groupby
from operator import attrgetter

from django.utils.translation import gettext_lazy as _

from courses.models import Member


class AllocationRule(StrEnum):
    """In the order of display. The hard rules come first."""

    BLOCKED_PAIR = "blocked_pair"
    TEAMMATES = "teammates"
    DIFFERENT_SECTIONS = "different_sections"
    NOT_PARTICIPATING = "not_participating"
    MISSING_REPORT = "missing_report"
    OVER_CAP = "over_cap"
    NO_RATERS = "no_raters"
    TOO_FEW_RATERS = "too_few_raters"
    NO_REVIEWS = "no_reviews"
    UNEQUAL_WORKLOAD = "unequal_workload"
    NO_REPLACEMENT = "no_replacement"
    BARRED_REVIEW_STARTED = "barred_review_started"
    DRAFT_RATER_MISSING = "draft_rater_missing"
    DRAFT_RATER_REPEATED = "draft_rater_repeated"
    SEPARATED_FROM_TEAM = "separated_from_team"
    NO_GROUP = "no_group"
    UNLINKED_SECTIONS = "unlinked_sections"
    UNLINKED_GROUPS = "unlinked_groups"


HARD_RULES = frozenset(list(AllocationRule)[: list(AllocationRule).index(AllocationRule.OVER_CAP) + 1])

_AUTOMATIC_REPAIR_ADVICE = _("This is repaired automatically, and always before publishing.")
# Per rule: a heading, the message for one violation, and what staff can do.
_RULE_MESSAGES = {
    AllocationRule.BLOCKED_PAIR: (
        _("Blocked pairs are matched"),
        _("%(first)s and %(second)s are a blocked pair."),
        _AUTOMATIC_REPAIR_ADVICE,
    ),
    AllocationRule.TEAMMATES: (
        _("Teammates are matched"),
        _("%(first)s and %(second)s are teammates, who never rate each other."),
        _AUTOMATIC_REPAIR_ADVICE,
    ),
    AllocationRule.DIFFERENT_SECTIONS: (
        _("Learners of different sections are matched"),
        _("%(first)s and %(second)s are in different sections."),
        _AUTOMATIC_REPAIR_ADVICE,
    ),
    AllocationRule.NOT_PARTICIPATING: (
        _("Reviews are assigned to or for someone who takes no part"),
        _("%(first)s does not take part in this task."),
        _AUTOMATIC_REPAIR_ADVICE,
    ),
    AllocationRule.MISSING_REPORT: (
        _("Reviews are assigned for a missing report"),
        _("%(first)s has not handed in a report."),
        _AUTOMATIC_REPAIR_ADVICE,
    ),
    AllocationRule.OVER_CAP: (
        _("Raters are over the limit on outside reviews"),
        _("%(first)s has %(actual)d outside reviews, and the limit is %(expected)d."),
        _AUTOMATIC_REPAIR_ADVICE,
    ),
    AllocationRule.NO_RATERS: (
        _("Reports with no rater"),
        _("Nobody rates %(first)s."),
        _("A report that nobody rates waits for a staff mark."),
    ),
    AllocationRule.TOO_FEW_RATERS: (
        _("Reports with fewer raters than planned"),
        _("%(first)s has %(actual)d of %(expected)d raters."),
        _("Their marks will be less certain."),
    ),
    AllocationRule.NO_REVIEWS: (
        _("Learners with no review to do"),
        _("%(first)s has no review to do."),
        _("They can earn no credit for reviewing in this task."),
    ),
    AllocationRule.UNEQUAL_WORKLOAD: (
        _("Workloads are not equal"),
        _("%(first)s has a workload of %(actual)d instead of %(expected)d."),
        _("No allowed report is left for them, there is too little time, or their reviews cannot move."),
    ),
    AllocationRule.NO_REPLACEMENT: (
        _("Declined reviews that could not be replaced"),
        _("%(first)s declined the report of %(second)s, and no other report was available."),
        _("They have been told, and the declined review does not count against them."),
    ),
    AllocationRule.BARRED_REVIEW_STARTED: (
        _("Reviews that were started before the pair was ruled out"),
        _("%(first)s has started or handed in a review of %(second)s."),
        _("Such a review stays. If it should not count, void it once it is handed in."),
    ),
    AllocationRule.DRAFT_RATER_MISSING: (
        _("Raters of the draft who could not be kept"),
        _("%(first)s was given the draft of %(second)s, but not the revision."),
        _("Another rater takes their place where the class allows."),
    ),
    AllocationRule.DRAFT_RATER_REPEATED: (
        _("Raters who are not new"),
        _("%(first)s was given both the draft and the revision of %(second)s."),
        _("The class or the rules left no other rater, or the pair was chosen by hand."),
    ),
    AllocationRule.SEPARATED_FROM_TEAM: (
        _("Learners who are not in their team’s group"),
        _("%(first)s is not grouped with their team."),
        _("A blocked pair, a section, a swap or a later change of team keeps them apart."),
    ),
    AllocationRule.NO_GROUP: (
        _("Learners without group mates"),
        _("%(first)s has no group mates."),
        _("They depend on outside raters alone."),
    ),
    AllocationRule.UNLINKED_SECTIONS: (
        _("Sections cannot be compared"),
        _("%(label)s shares no rater with the rest of the class (reports: %(actual)d)."),
        _(
            "A harsh section will look like a weak one. For marks that compare across sections, turn off "
            "“Keep raters within their section” before publishing, or give staff marks in every section."
        ),
    ),
    AllocationRule.UNLINKED_GROUPS: (
        _("Groups cannot be compared"),
        _("The group of %(first)s shares no rater with the rest of the class (reports: %(actual)d)."),
        _(
            "A harsh group will look like a weak one. Ask for more outside raters before publishing, "
            "or give staff marks in every group."
        ),
    ),
}
# Keyed by `RuleViolation.cause`: why a report has too few raters, or lacks a rater of its draft.
_CAUSE_MESSAGES = {
    "pairing": _("The rules allow no further rater."),
    "cap": _("A higher limit on outside reviews would find more."),
    "equal_workload": _("More would make workloads unequal."),
    "availability": _("The others who may rate it have not shown up, or have too little time left."),
    "rater_left": _("The rater is withdrawn or excused."),
    "barred": _("The rules now keep them apart."),
    "not_done": _("The review was declined, voided or not started in time."),
}


@dataclass(frozen=True)
class RuleViolation:
    rule: AllocationRule
    member_ids: tuple[int, ...]
    actual: int | None = None
    expected: int | None = None
    label: str = ""
    cause: str = ""

    @property
    def is_hard(self) -> bool:
        return self.rule in HARD_RULES


@dataclass(frozen=True)
class DescribedViolation:
    violation: RuleViolation
    members: list[Member]
    message: str


@dataclass(frozen=True)
class RuleSummary:
    is_hard: bool
    heading: str
    advice: str
    messages: list[str]


def describe_violations(violations: Sequence[RuleViolation]) -> list[DescribedViolation]:
    members = Member.objects.in_bulk({pk for violation in violations for pk in violation.member_ids})
    described_violations = []
    for violation in violations:
        affected_members = [members[pk] for pk in violation.member_ids]
        parameters = vars(violation) | dict(zip(("first", "second"), affected_members, strict=False))
        message = (
            f"{_RULE_MESSAGES[violation.rule][1] % parameters} {_CAUSE_MESSAGES.get(violation.cause, '')}"
        )
        described_violations.append(DescribedViolation(violation, affected_members, message.strip()))
    return described_violations


def summarize_violations(violations: Sequence[RuleViolation]) -> list[RuleSummary]:
    """Group `violations`, which are ordered by rule, for a page."""
    return [
        RuleSummary(
            is_hard=rule in HARD_RULES,
            heading=str(_RULE_MESSAGES[rule][0]),
            advice=str(_RULE_MESSAGES[rule][2]),
            messages=sorted(item.message for item in items),
        )
        for rule, items in groupby(describe_violations(violations), attrgetter("violation.rule"))
    ]
