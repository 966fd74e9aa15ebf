"""The state, settings, workloads and version of a task's allocation."""

import math
from collections import Counter
from typing import Any

from django.db.models import Count, QuerySet
from django.utils.translation import gettext as _

from assessment.models import Allocation, AnalysisRun, Review, Task
from assessment.selectors.exemplars import count_first_attempts
from courses.utils.stored_messages import render_message
from courses.utils.versions import check_version, compute_version

# The `Task` fields that determine an allocation.
ALLOCATION_SETTING_FIELDS = (
    "allocation_method",
    "group_size",
    "outside",
    "max_outside",
    "teams",
    "within_section",
    "equal_workload",
    "mark_method",
)
# In a revising task, these determine it too.
REVISION_SETTING_FIELDS = ("revises", "revision_raters")


def get_allocation_settings(task: Task) -> dict[str, Any]:
    field_names = ALLOCATION_SETTING_FIELDS + (REVISION_SETTING_FIELDS if task.revises_id else ())
    return {name: task.serializable_value(name) for name in field_names}


def get_allocation(task: Task) -> Allocation | None:
    """Query the database, because `task.allocation` may have been cached before the lock was acquired."""
    return Allocation.objects.filter(task=task).first()


def is_allocation_published(task: Task) -> bool:
    return Allocation.objects.filter(task=task).exclude(published_at=None).exists()


def is_awaiting_proposal(task: Task) -> bool:
    """If True, the group memberships and reviews of `task` are incomplete writes and must not be listed."""
    is_before_reviewing = task.state in (Task.State.DRAFT, Task.State.OPEN)
    return is_before_reviewing and not Allocation.objects.filter(task=task).exists()


def is_allocation_outdated(allocation: Allocation, task: Task) -> bool:
    requested_settings = get_allocation_settings(task)
    return (
        allocation.published_at is None
        and allocation.summary.get("asked", requested_settings) != requested_settings
    )


def is_manually_edited(allocation: Allocation | None) -> bool:
    return bool(allocation and allocation.summary.get("swaps"))


def get_fitted_task_ids(analysis_run: AnalysisRun | None) -> list[str]:
    return sorted(analysis_run.task_parameters) if analysis_run else []


def has_outdated_estimates(allocation: Allocation, analysis_run: AnalysisRun | None) -> bool:
    """Whether the set of fitted tasks has changed or, with none, the number of first attempts at exemplars.

    A new run caused by a staff mark does not count.
    """
    summary, task_ids = allocation.summary, get_fitted_task_ids(analysis_run)
    return summary.get("fitted_tasks", []) != task_ids or (
        not task_ids and summary.get("first_attempts", 0) != count_first_attempts(allocation.task)
    )


def get_applied_settings(allocation: Allocation, task: Task) -> dict[str, Any]:
    """Return the settings used, which differ from the task's if those were infeasible."""
    return {**get_allocation_settings(task), **allocation.settings}


def get_max_outside_review_count(allocation: Allocation, task: Task) -> int:
    """Return the limit on outside reviews per rater, which staff can raise after publishing.

    Under equal workloads, `get_default_rating_count` limits each rater's total instead.
    """
    return max(get_applied_settings(allocation, task)["max_outside"], task.max_outside)


def get_default_rating_count(allocation: Allocation, task: Task) -> int:
    """Return the target rating count for an author who has no `GroupMembership`."""
    applied = get_applied_settings(allocation, task)
    return applied.get("workload", applied["group_size"] - 1 + applied["outside"])


def get_allocation_version_values(task: Task, allocation: Allocation) -> dict[str, Any]:
    """Return what a manual change or a publication is checked against.

    The pairs are left out during reviewing, when every late report and declined review changes them.
    """
    pairs = (
        task.reviews.none()
        if task.state == Task.State.REVIEWING
        else task.reviews.peer().filter(status__in=Review.ACTIVE_STATUSES)
    )
    return {
        "proposed_at": allocation.proposed_at,
        "swaps": allocation.summary.get("swaps", 0),
        "groups": sorted(task.group_memberships.exclude(group=None).values_list("member", "group")),
        "pairs": sorted(pairs.annotate_author_id().values_list("author_id", "rater")),
    }


def get_allocation_version(task: Task) -> str:
    allocation = get_allocation(task)
    return compute_version(get_allocation_version_values(task, allocation)) if allocation else ""


def check_allocation_version(task: Task, allocation: Allocation, expected_version: str | None) -> None:
    if expected_version is not None:
        message = _("Nothing was done: the groups or raters changed after you opened this page.")
        check_version(expected_version, get_allocation_version_values(task, allocation), message=message)


def describe_allocation_quality(allocation: Allocation) -> list[str]:
    summary = allocation.summary
    sentences = [render_message(note) for note in summary.get("notes", [])]
    if summary.get("copied_from_draft"):
        sentences.append(
            _("Each report keeps the group and the raters of its draft, where the class allows.")
        )
    elif not allocation.is_optimised and not summary.get("nothing_known"):
        sentences.append(_("The allocation is random, with even workloads."))
    for name, subject in ("groups", _("The groups")), ("outside", _("For these groups, the outside raters")):
        step = summary.get(name, {})
        if name == "outside" and allocation.settings.get("group_size") == 1:
            subject = _("The raters")
        if step.get("status") == "optimal":
            sentences.append(_("%(what)s are proven to be the best possible.") % {"what": subject})
        elif step.get("status") == "feasible":
            sentence = _(
                "%(what)s are the best that the search found, and within %(gap)g%% of the best possible."
            )
            sentences.append(sentence % {"what": subject, "gap": math.ceil(1000 * step["gap"]) / 10})
    if allocation.is_optimised and allocation.settings["mark_method"] != Task.MarkMethod.RECOMMENDED:
        sentences.append(
            _("Your marking method does not correct for severity, so raters were not matched by it.")
        )
    if summary.get("swaps"):
        sentences.append(_("These figures and the forecast are from before your changes by hand."))
    return sentences


def get_allocated_reviews(task: Task, *, status: str = "") -> QuerySet[Review]:
    """Return the reviews that have `status`, or by default all that are not cancelled."""
    if is_awaiting_proposal(task):
        return task.reviews.none()
    return (
        task.reviews.peer().filter(status=status)
        if status
        else task.reviews.peer().exclude(status=Review.Status.CANCELLED)
    )


def count_groups(task: Task) -> int:
    return task.group_memberships.aggregate(count=Count("group", distinct=True))["count"]


def count_raters_by_workload(task: Task) -> Counter[int]:
    """Map each review count to the number of raters who have it."""
    workloads = (
        task.reviews.peer()
        .filter(status__in=Review.ACTIVE_STATUSES)
        .values("rater")
        .annotate(load=Count("rater"))
    )
    return Counter(workloads.values_list("load", flat=True))
