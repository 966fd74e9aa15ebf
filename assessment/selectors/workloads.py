"""How many reviews each learner will do under a task's settings, before any allocation exists."""

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from assessment.models import Task
from optimizer.allocation import compute_group_count


def estimate_review_counts(task: Task, learner_count: int) -> tuple[int, int]:
    """Return a typical learner's number of reviews inside and outside their group, ignoring sections."""
    outside_count = task.outside if task.equal_workload else min(task.outside, task.max_outside)
    if learner_count < 2:
        # The roster is still to come.
        return task.group_size - 1, outside_count
    group_size = 1
    if task.group_size > 1:
        group_count = compute_group_count(learner_count, size=task.group_size, round_up=task.equal_workload)
        quotient, larger_group_count = divmod(learner_count, group_count)
        is_larger_typical = task.equal_workload or 2 * larger_group_count * (quotient + 1) >= learner_count
        group_size = quotient + bool(larger_group_count and is_larger_typical)
    return group_size - 1, min(outside_count, learner_count - group_size)


def describe_workload(task: Task) -> str:
    """`task` may be unsaved, or have unsaved settings."""
    revised = task.revises if task.revision_raters == Task.RevisionRaters.SAME else None
    if revised and not revised.is_staff_only:
        return _("Each learner will review the same authors as in “%(task)s”.") % {"task": revised}
    inside_count, outside_count = estimate_review_counts(task, task.course.members.learners().count())
    if task.teams == Task.TeamPolicy.GROUPS:
        return ngettext(
            "Each learner will review their teammates and about %(count)d other report.",
            "Each learner will review their teammates and about %(count)d other reports.",
            task.outside,
        ) % {"count": task.outside}
    values = {"count": inside_count + outside_count, "group": inside_count, "outside": outside_count}
    if inside_count and outside_count:
        message = _(
            "Each learner will do about %(count)d reviews: "
            "%(group)d in their group and %(outside)d outside it."
        )
        return message % values
    return (
        ngettext(
            "Each learner will do about %(count)d review.",
            "Each learner will do about %(count)d reviews.",
            values["count"],
        )
        % values
    )
