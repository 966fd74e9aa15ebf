"""The texts in results: English strings that also have a code, so that a caller can translate them."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

NOTICE_TYPES: list["NoticeType"] = []


class Notice(str):
    """An English text, with the code and the parameters that it was built from."""

    code: str
    parameters: dict[str, Any]


class NoticeType:
    """A %-style `template`. `plural`, if given, replaces it unless the parameter `count` is 1."""

    def __init__(self, code: str, template: str, plural: str = "") -> None:
        self.code, self.template, self.plural = code, template, plural
        NOTICE_TYPES.append(self)

    def __call__(self, **parameters: Any) -> Notice:
        notice = Notice(
            (self.plural if self.plural and parameters["count"] != 1 else self.template) % parameters
        )
        notice.code = self.code
        notice.parameters = {
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in parameters.items()
        }
        return notice


def join_notices(texts: Sequence[str], separator: NoticeType) -> str:
    """Fold `texts` with `separator`, whose parameters are `first` and `second`."""
    return reduce(lambda first, second: separator(first=first, second=second), texts) if texts else ""


# Compound texts.
TWO_SENTENCES = NoticeType("optimizer.two_sentences", "%(first)s %(second)s")
CONJUNCTION = NoticeType("optimizer.conjunction", "%(first)s and %(second)s")

# Progress labels.
ESTIMATING = NoticeType("step.estimating", "Estimating abilities and raters")
CHECKING_ASSUMPTIONS = NoticeType("step.checking_assumptions", "Checking the model's assumptions")
COMPUTING_MARKS = NoticeType("step.computing_marks", "Computing marks")
FORMING_GROUPS = NoticeType("step.forming_groups", "Forming groups")
CHOOSING_OUTSIDE_RATERS = NoticeType("step.choosing_outside_raters", "Choosing outside raters")
ALLOCATED = NoticeType("step.allocated", "Allocated")

# Allocation.
NO_ESTIMATES = NoticeType(
    "allocation.no_estimates",
    "Nothing is known about the learners yet, so the allocation is random, with even workloads.",
)
SHORT_REPORTS = NoticeType(
    "allocation.short_reports", "Reports with fewer outside raters than asked for: %(count)d."
)
UNLINKED_GROUPS = NoticeType(
    "allocation.unlinked_groups",
    "No outside raters link the groups, so a harsh group will look like a weak one.",
)

# Infeasible rules. `number` is `count`, or ZERO.
FIXED_GROUP_CONFLICT = NoticeType(
    "infeasible.fixed_group_conflict",
    "A fixed group holds a blocked pair, teammates or learners of different sections.",
)
TOO_FEW_GROUPS = NoticeType(
    "infeasible.too_few_groups",
    "The sections and fixed groups need at least %(minimum)d groups, not %(count)d.",
)
TOO_MANY_GROUPS = NoticeType(
    "infeasible.too_many_groups", "There are too few learners for %(count)d groups of at least two."
)
NO_GROUPING = NoticeType(
    "infeasible.no_grouping", "No grouping was found that keeps all blocked pairs and teammates apart."
)
TOO_FEW_LEARNERS = NoticeType("infeasible.too_few_learners", "Peer assessment needs at least two learners.")
TOO_MANY_REVIEWS = NoticeType(
    "infeasible.too_many_reviews",
    "These settings ask for %(number)s reviews, and the limit is %(limit)s. Use smaller groups or fewer "
    "outside raters.",
)
CAPACITY_BELOW_DEMAND = NoticeType(
    "infeasible.capacity_below_demand",
    "Each report cannot have %(raters)s if each rater does at most %(reviews)s.",
)
TOO_FEW_RATERS = NoticeType(
    "infeasible.too_few_raters",
    "There are too few raters for %(raters)s per report with at most %(reviews)s each: %(count)d of "
    "%(total)d reports would be short.",
)
UNRATED_REPORTS = NoticeType(
    "infeasible.unrated_reports",
    "%(count)d report would have no rater at all.",
    "%(count)d reports would have no rater at all.",
)
NO_GROUPS = NoticeType("infeasible.no_groups", "no groups")
MOVED_LEARNERS = NoticeType(
    "infeasible.moved_learners",
    "%(number)s learner moved out of a fixed group",
    "%(number)s learners moved out of a fixed group",
)
PER_REPORT = NoticeType("infeasible.per_report", "%(raters)s per report")
PER_RATER = NoticeType("infeasible.per_rater", "at most %(reviews)s per rater")
SHORT_ALLOWED = NoticeType(
    "infeasible.short_allowed", "fewer outside raters for the reports that cannot have them all"
)
NEAREST_RULES = NoticeType("infeasible.nearest_rules", "The nearest that would work: %(changes)s.")
OUTSIDE_RATER_COUNT = NoticeType(
    "infeasible.outside_rater_count", "%(number)s outside rater", "%(number)s outside raters"
)
OUTSIDE_REVIEW_COUNT = NoticeType(
    "infeasible.outside_review_count", "%(number)s outside review", "%(number)s outside reviews"
)
GROUP_COUNT = NoticeType("infeasible.group_count", "%(number)s group", "%(number)s groups")
ZERO = NoticeType("infeasible.zero", "no")

# Marks.
DISCONNECTED_GROUPS = NoticeType(
    "marks.disconnected_groups",
    "The reports of a task fall into as many as %(count)d groups that share no rater, so a harsh group "
    "looks like a weak one. Staff marks in each group help to level them.",
)
SINGLE_REVIEWS = NoticeType("marks.single_reviews", "Reports whose mark rests on a single review: %(count)d.")
MARKS_NOT_CONVERGED = NoticeType(
    "marks.marks_not_converged", "The marks did not converge. Check them before release."
)
ADAPTIVE_NOT_CONVERGED = NoticeType(
    "marks.adaptive_not_converged", "The printed adaptive average did not converge; its last step is shown."
)

# Diagnostics.
DEPENDENCE_TITLE = NoticeType("diagnostic.dependence_title", "Local dependence (Q3)")
INTERACTION_TITLE = NoticeType("diagnostic.interaction_title", "Rater × task interaction")
DEPENDENCE_UNKNOWN = NoticeType(
    "diagnostic.dependence_unknown",
    "The ratings overlap too little to tell whether raters err independently: that takes more reports "
    "with differing ratings.",
)
INTERACTION_UNKNOWN = NoticeType(
    "diagnostic.interaction_unknown",
    "The ratings overlap too little to tell whether raters change from task to task: that takes more "
    "raters with several ratings in several tasks.",
)
DEPENDENCE_CONCERN = NoticeType(
    "diagnostic.dependence_concern",
    "Raters of the same report agree more than the model explains (Q3 = %(q3).2f), so the intervals of "
    "abilities are too narrow.",
)
DEPENDENCE_FINE = NoticeType(
    "diagnostic.dependence_fine",
    "Raters of the same report agree no more than the model explains (Q3 = %(q3).2f).",
)
PAIRWISE_DEPENDENCE = NoticeType(
    "diagnostic.pairwise_dependence",
    "Of %(pairs)s pairs of raters and tasks with at least %(learners)d learners in common, "
    "%(percent).0f%% have related errors; chance alone gives about 5%%.",
)
INTERACTION_CONCERN = NoticeType(
    "diagnostic.interaction_concern",
    "Raters' changes in severity from task to task make up %(percent).0f%% of the variance (give or take "
    "%(margin).0f%%), so one severity per rater is only an average.",
)
INTERACTION_FINE = NoticeType(
    "diagnostic.interaction_fine",
    "Raters' changes in severity from task to task make up %(percent).0f%% of the variance (give or take "
    "%(margin).0f%%), so one severity per rater will do.",
)
