"""Creating, updating, copying and deleting a task."""

import math
from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from assessment.messages.tasks import (
    TASK_CREATED,
    TASK_DELETED,
    TASK_INSTRUCTIONS_CHANGED,
    TASK_SETTING_CHANGED,
)
from assessment.models import Task
from assessment.models.tasks import MAX_INSTRUCTIONS_LENGTH
from assessment.selectors.allocations.status import (
    ALLOCATION_SETTING_FIELDS,
    REVISION_SETTING_FIELDS,
    is_allocation_published,
)
from assessment.selectors.deadlines import (
    DEADLINE_FIELDS,
)
from assessment.selectors.exemplars import get_exemplars
from assessment.selectors.marks import get_latest_analysis_run
from assessment.selectors.rubric_points import (
    compute_lowest_points,
    get_rubric_lowest_points,
    get_task_criteria,
)
from assessment.selectors.rubrics import (
    RubricCriterion,
    get_criteria,
    get_default_criteria,
)
from assessment.selectors.tasks import (
    EDITABLE_TASK_FIELDS,
    IMPORTED_TASK_FIELDS,
    get_task_version_values,
    has_stored_work,
)
from assessment.services.allocations.invalidation import (
    discard_proposal,
    schedule_allocation_update,
)
from assessment.services.criteria import create_rubric_version
from assessment.services.exemplars import copy_exemplars, schedule_file_deletion
from assessment.services.marks import invalidate_marks
from assessment.services.revising_tasks import resolve_revised_task
from assessment.services.rubric_rules import check_criteria
from assessment.services.validation import check_deadlines, check_future_deadline
from courses.db.validation import set_validated_fields
from courses.exceptions import ActionError
from courses.models import Course, User
from courses.permissions import check_not_archived
from courses.services.audit import record_audit_entry
from courses.utils.stored_messages import Message, capitalize_parameter
from courses.utils.versions import check_version

GRADING_FIELDS = ("is_graded", "weight", "lowest_points", "mark_method")
MARKDOWN_FIELDS = ("instructions", "reviewer_instructions")
MAX_TASK_COUNT = 200


@transaction.atomic
def create_task(
    *,
    course: Course,
    title: str,
    actor: User | None,
    criteria: Sequence[RubricCriterion] | None = None,
    **fields: Any,
) -> Task:
    """Create a draft task. `fields` are any of `EDITABLE_TASK_FIELDS`. A revision inherits the rubric."""
    if fields.get("revises") is not None:
        course.acquire_lock()
    if course.tasks.count() >= MAX_TASK_COUNT:
        raise ActionError(_("A course can have at most %(limit)d tasks.") % {"limit": MAX_TASK_COUNT})
    task = Task(course=course)
    _set_task_fields(task, title=title, **fields)
    if criteria is None:
        criteria = get_task_criteria(task.revises) if task.revises else get_default_criteria()
    check_criteria(criteria)
    if (lowest_points := compute_lowest_points(criteria)) is not None:
        task.lowest_points = lowest_points
    task.save()
    create_rubric_version(task, criteria)
    record_audit_entry(course, TASK_CREATED(task=task), actor=actor)
    return task


@transaction.atomic
def update_task(
    *, task: Task, actor: User | None, expected_version: str | None = None, **fields: Any
) -> None:
    """`fields` are any of `EDITABLE_TASK_FIELDS`. If it raises, `task` is unchanged."""
    if task.is_imported and not set(fields) <= set(IMPORTED_TASK_FIELDS):
        message = _("In a task with uploaded ratings, only these can change: %(fields)s.")
        raise ActionError(message % {"fields": ", ".join(IMPORTED_TASK_FIELDS)})
    if "revises" in fields:
        # Two concurrent changes could otherwise close a cycle.
        task.course.acquire_lock()
    task.acquire_lock()
    updated_task = Task.objects.get(pk=task.pk)
    changed_fields = _set_task_fields(updated_task, **fields)
    check_version(expected_version, get_task_version_values(task), field_names=changed_fields)
    read_only_reasons = get_read_only_fields(task)
    for name in changed_fields:
        if name in read_only_reasons:
            raise ActionError(f"{_get_field_label(name)}: {read_only_reasons[name]}")
        is_cleared = name == "review_by" and updated_task.is_staff_only
        if name in DEADLINE_FIELDS and task.state != Task.State.DRAFT and not is_cleared:
            check_future_deadline(getattr(updated_task, name), label=_get_field_label(name))
    if "is_staff_only" in changed_fields and updated_task.is_staff_only:
        discard_proposal(task)
        task.accommodations.update(review_by=None)
    elif "is_staff_only" in changed_fields and task.state != Task.State.DRAFT:
        check_future_deadline(updated_task.review_by, label=_get_field_label("review_by"))
    is_tighter = (
        updated_task.max_outside < task.max_outside or updated_task.equal_workload > task.equal_workload
    )
    if is_tighter and is_allocation_published(task):
        raise ActionError(_("The groups are published, so the limits on workload can only be loosened."))
    updated_task.save(update_fields=changed_fields)
    for name in changed_fields:
        record_audit_entry(
            task.course, _describe_field_change(name, before=task, after=updated_task), actor=actor
        )
        setattr(task, name, getattr(updated_task, name))
    if set(changed_fields) & set(GRADING_FIELDS):
        invalidate_marks(task)
    # A later `review_by` may let the repair assign raters to reports that have too few.
    if set(changed_fields) & {*ALLOCATION_SETTING_FIELDS, *REVISION_SETTING_FIELDS} or (
        "review_by" in changed_fields and task.state == Task.State.REVIEWING
    ):
        schedule_allocation_update(task)


def get_read_only_fields(task: Task) -> dict[str, str]:
    """Return the reason for each field that can no longer change, by field name."""
    read_only_reasons: dict[str, str] = {}
    if task.state == Task.State.CLOSED:
        field_names = {
            *DEADLINE_FIELDS,
            "accepts_late",
            "is_staff_only",
            *ALLOCATION_SETTING_FIELDS,
            *REVISION_SETTING_FIELDS,
        } - {"mark_method"}
        read_only_reasons |= dict.fromkeys(field_names, _("This cannot change while the task is closed."))
    if is_allocation_published(task):
        field_names = {"is_staff_only", *ALLOCATION_SETTING_FIELDS, *REVISION_SETTING_FIELDS} - {
            "max_outside",
            "equal_workload",
        }
        read_only_reasons |= dict.fromkeys(
            field_names, _("This cannot change once the groups are published.")
        )
    if get_rubric_lowest_points(task) is not None:
        read_only_reasons["lowest_points"] = _("This is set by the rubric's points.")
    return read_only_reasons


@transaction.atomic
def delete_task(*, task: Task, actor: User | None) -> None:
    # A roster change lists the course's tasks, and then locks each.
    task.course.acquire_lock()
    task.acquire_lock()
    if has_stored_work(task):
        raise ActionError(
            _(
                "This task holds reports or marks, so it cannot be deleted. "
                "A weight of 0 leaves it out of the grade."
            )
        )
    record_audit_entry(task.course, TASK_DELETED(task=task), actor=actor)
    schedule_file_deletion(get_exemplars(task))
    revising_tasks = list(task.revising_tasks.all())
    task.delete()
    for revising_task in revising_tasks:
        revising_task.acquire_lock()
    for revising_task in revising_tasks:
        schedule_allocation_update(revising_task)


@transaction.atomic
def copy_task(
    *, task: Task, actor: User | None, course: Course | None = None, title: str | None = None
) -> Task:
    """Copy `task` into `course`, by default its own. The caller checks that `actor` teaches `course`."""
    check_not_archived(course or task.course)
    # The rubric and the exemplars must not change between their reads.
    task.acquire_shared_lock()
    fields = {name: getattr(task, name) for name in EDITABLE_TASK_FIELDS if name not in DEADLINE_FIELDS}
    if course and course.pk != task.course_id:
        del fields["revises"]
    if task.is_imported:
        # The copy uses the default scale, not that of the imported ratings.
        del fields["lowest_points"]
    else:
        fields["criteria"] = get_criteria(task.rubrics.latest())
    copy = create_task(course=course or task.course, actor=actor, **{**fields, "title": title or task.title})
    if not task.is_imported:
        copy_exemplars(source=task, target=copy)
    copy.known_parameters = _get_reusable_task_parameters(task)
    copy.save(update_fields=["known_parameters"])
    return copy


def _set_task_fields(task: Task, **fields: Any) -> list[str]:
    if unknown_fields := sorted(set(fields) - set(EDITABLE_TASK_FIELDS)):
        raise ActionError(_("A task has no setting called %(name)s.") % {"name": unknown_fields[0]})
    texts = {name: fields.pop(name).replace("\r\n", "\n") for name in MARKDOWN_FIELDS if name in fields}
    if any("\0" in text or len(text) > MAX_INSTRUCTIONS_LENGTH for text in texts.values()):
        message = _("Instructions can have at most %(limit)d characters, and no null character.")
        raise ActionError(message % {"limit": MAX_INSTRUCTIONS_LENGTH})
    if fields.get("is_staff_only", task.is_staff_only):
        fields["review_by"] = None
    previous_revised_id = task.revises_id
    if "revises" in fields:
        task.revises = resolve_revised_task(task, fields.pop("revises"))
    changed_fields = set_validated_fields(task, **fields)
    if task.revises_id != previous_revised_id:
        changed_fields.append("revises")
    for name, text in texts.items():
        if text != getattr(task, name):
            setattr(task, name, text)
            changed_fields.append(name)
    if math.isnan(task.weight + task.lowest_points):
        raise ActionError(_("The weight and the points for the lowest rating must be numbers."))
    if set(changed_fields) & set(DEADLINE_FIELDS):
        check_deadlines(task.submit_by, task.review_by)
    if task.group_size == 1 and task.outside == 0 and task.teams != Task.TeamPolicy.GROUPS:
        raise ActionError(_("With no groups and no outside raters, nobody would rate a report."))
    return changed_fields


def _get_field_label(name: str) -> str:
    return str(capfirst(Task._meta.get_field(name).verbose_name))  # type: ignore[union-attr]


def _describe_field_change(name: str, *, before: Task, after: Task) -> Message:
    if name in MARKDOWN_FIELDS:
        return TASK_INSTRUCTIONS_CHANGED(task=after)

    def get_value(task: Task) -> Any:
        value = getattr(task, name)
        return f"{value:g}" if isinstance(value, float) else value

    label = getattr(Task, name).field.verbose_name
    return TASK_SETTING_CHANGED(
        task=after, label=capitalize_parameter(label), old=get_value(before), new=get_value(after)
    )


def _get_reusable_task_parameters(task: Task) -> dict[str, Any] | None:
    if task.is_imported or task.course.is_simulated:
        return None
    analysis_run = get_latest_analysis_run(task.course)
    return (analysis_run.task_parameters.get(str(task.pk)) if analysis_run else None) or task.known_parameters
