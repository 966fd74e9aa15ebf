from django.utils.translation import gettext_lazy as _

from courses.utils.stored_messages import MessageType

PAIR_BLOCKED = MessageType("pair.blocked", _("Blocked a pair with this learner."))
PAIR_UNBLOCKED = MessageType("pair.unblocked", _("Unblocked a pair with this learner."))
ALLOCATION_LEARNER_MOVED = MessageType(
    "allocation.learner_moved", _("Moved a learner to another group of “%(task)s”.")
)
ALLOCATION_RATER_REPLACED = MessageType(
    "allocation.rater_replaced", _("Changed a rater of this learner's report in “%(task)s”.")
)
ALLOCATION_PUBLISHED = MessageType("allocation.published", _("Published the groups of “%(task)s”."))
ALLOCATION_UNPUBLISHED = MessageType("allocation.unpublished", _("Took back the groups of “%(task)s”."))
ALLOCATION_REQUESTED = MessageType("allocation.requested", _("Asked for groups for “%(task)s”."))
ALLOCATION_REASSIGNMENT_REQUESTED = MessageType(
    "allocation.reassignment_requested",
    _("Asked to reassign the reviews of raters who had not started “%(task)s”: %(count)d."),
)
ALLOCATION_REVIEWS_EXPIRED = MessageType(
    "allocation.reviews_expired",
    _("Reviews of “%(task)s” that went to others because their raters had not started: %(count)d."),
)
ALLOCATION_SEARCH_FAILED = MessageType(
    "allocation.search_failed",
    _("The search failed, so this allocation is random. It obeys all of your rules."),
)
STEP_COMPARING_SETTINGS = MessageType("step.comparing_settings", _("Comparing with other settings"))
ALLOCATION_FORECAST_FAILED = MessageType(
    "allocation.forecast_failed",
    _("The expected error could not be worked out. The allocation is not affected."),
)
ALLOCATION_DEFAULTS_INFEASIBLE = MessageType(
    "allocation.defaults_infeasible", _("The usual settings do not suit this class.")
)
ALLOCATION_SETTINGS_INFEASIBLE = MessageType(
    "allocation.settings_infeasible", _("Your settings cannot be met.")
)
ALLOCATION_RELAXED = MessageType(
    "allocation.relaxed",
    _(
        "%(opening)s %(reason)s %(suggestion)s "
        "That is what is proposed here: publish it, or change the settings."
    ),
)
ALLOCATION_TOO_FEW_LEARNERS = MessageType(
    "allocation.too_few_learners",
    _("Peer assessment needs at least two learners. Add them on the People page."),
)
ALLOCATION_DRAFT_WITHOUT_RATERS = MessageType(
    "allocation.draft_without_raters",
    _("The draft has no published raters, so these were chosen without regard to it."),
)
