"""The job handler that undoes an import whose marks are not released."""

from typing import Any

from django.db.models import Q, QuerySet
from django.db.models.deletion import get_candidate_relations_to_delete
from django.utils import timezone
from django.utils.translation import gettext as _

from assessment.jobs.cleanup import clean_up_course
from assessment.jobs.runner import JobContext
from assessment.messages.imports import IMPORT_UNDONE, STEP_FINDING_IMPORTED_ROWS, STEP_REMOVING_RATINGS
from assessment.models import (
    Authorship,
    Estimate,
    Exemplar,
    GroupMembership,
    Mark,
    Marksheet,
    RatingsImport,
    Report,
    Review,
    Task,
)
from assessment.selectors.imports import (
    get_course_change_marker,
    get_imported_tasks,
    get_reports_unrated_before_import,
)
from assessment.services.imports import check_import_undoable
from assessment.services.jobs import enqueue_job
from assessment.services.marks import hide_unused_analysis_runs, invalidate_marks
from courses.db.batches import split_into_batches
from courses.models import AuditEntry, Course, Invitation, Mail, Member, Role, User
from courses.services.audit import record_audit_entry
from courses.services.groupings import update_groupings
from courses.signals import roster_changed


def run_import_undo_job(context: JobContext) -> None:
    """Hide the import's rows in one transaction. `clean_up_course` then deletes them in batches."""
    course, arguments = context.job.course, context.job.arguments
    clean_up_course(context)
    ratings_import = course.ratings_imports.filter(pk=arguments["ratings_import"]).first()
    if ratings_import is None:
        return
    context.report_progress(0.1, STEP_FINDING_IMPORTED_ROWS())
    marker = get_course_change_marker(course)
    task_ids, member_ids = _find_removable_rows(ratings_import)
    with context.atomic():
        Task.acquire_course_locks(course)
        check_import_undoable(ratings_import)
        if get_course_change_marker(course) != marker:
            task_ids, member_ids = _find_removable_rows(ratings_import)
        titles = ", ".join(get_imported_tasks(ratings_import).values_list("title", flat=True))
        _deactivate_import(ratings_import, task_ids=task_ids, member_ids=member_ids)
        actor = User.objects.filter(pk=arguments["actor"]).first()
        record_audit_entry(course, IMPORT_UNDONE(tasks=titles, count=len(member_ids)), actor=actor)
    context.report_progress(0.3, STEP_REMOVING_RATINGS())
    clean_up_course(context)


def _find_removable_rows(ratings_import: RatingsImport) -> tuple[list[int], list[int]]:
    """Return the ids of the tasks and of the members that exist only because of `ratings_import`."""
    course = ratings_import.course
    task_ids = list(ratings_import.imported_tasks.filter(is_new=True).values_list("task", flat=True))
    unedited_next_task = course.tasks.filter(
        pk=ratings_import.next_task_id or 0,
        state=Task.State.DRAFT,
        title=_("Next task"),
        instructions="",
        reviewer_instructions="",
        submit_by=None,
        review_by=None,
        allocation__published_at=None,
    ).exclude(Q(rubrics__version__gt=1) | Q(pk__in=Exemplar.objects.values("report__task")))
    if not course.ratings_imports.filter(pk__gt=ratings_import.pk).exists():
        task_ids += unedited_next_task.values_list("pk", flat=True)
    # A member who has since got an account or roster fields is kept.
    unedited_members = course.members.filter(user=None, email="", username="", lms_id="", roster_labels=None)
    candidate_ids = set(ratings_import.added_member_ids).intersection(
        member_id
        for member_id, name, student_id in unedited_members.values_list("pk", "name", "student_id")
        if name == student_id
    )
    if candidate_ids:
        candidate_ids -= _find_referenced_member_ids(ratings_import, removed_task_ids=task_ids)
    return task_ids, sorted(candidate_ids)


def _find_referenced_member_ids(ratings_import: RatingsImport, *, removed_task_ids: list[int]) -> set[int]:
    """Return the members referenced by a row that remains after the undo and cannot be recomputed."""
    course = ratings_import.course
    tasks = course.tasks.exclude(pk__in=removed_task_ids)
    # An unpublished allocation is proposed again without them.
    final_tasks = tasks.filter(Q(is_imported=True) | Q(allocation__published_at__isnull=False))
    reviews = Review.objects.filter(
        Q(task__in=final_tasks) | Q(task__in=tasks, purpose=Review.Purpose.EXEMPLAR)
    )
    for record in ratings_import.imported_tasks.filter(is_new=False).defer("previous_scores"):
        reviews = reviews.exclude(task=record.task_id, pk__gt=record.previous_max_review_id)
    authorships = Authorship.objects.filter(
        Q(report__in=_get_reports_submitted_without_import(ratings_import))
        | Q(report__in=reviews.values("report"))
        | Q(report__staff_mark__isnull=False),
        task__in=tasks,
    )
    marks = Mark.objects.filter(marksheet__task__course=course, marksheet__released_at__isnull=False)
    analysis_run_ids = {
        *marks.values_list("report_mark__analysis_run", flat=True).distinct(),
        *course.releases.values_list("analysis_run", flat=True),
    }
    rows_by_model: dict[Any, QuerySet[Any]] = {
        Review: reviews,
        Authorship: authorships,
        GroupMembership: GroupMembership.objects.filter(task__in=final_tasks),
        Mark: marks,
        Estimate: Estimate.objects.filter(analysis_run__in=analysis_run_ids - {None}),
    }
    member_ids: set[int] = set()
    relation: Any
    for relation in get_candidate_relations_to_delete(Member._meta):
        model, field_name = relation.related_model, relation.field.name
        if model in (AuditEntry, Invitation, Mail):
            continue
        rows = rows_by_model.get(model)
        if rows is None:
            rows = model._base_manager.filter(**{f"{field_name}__course": course})
            if hasattr(model, "task"):
                rows = rows.exclude(task__in=removed_task_ids)
        member_ids.update(rows.order_by().values_list(field_name, flat=True).distinct())
    return member_ids


def _get_reports_submitted_without_import(ratings_import: RatingsImport) -> QuerySet[Report]:
    """Return the submitted reports of the visible tasks, except those that the import added to a task."""
    reports = Report.objects.submitted().filter(task__in=ratings_import.course.tasks.all())
    for record in ratings_import.imported_tasks.filter(is_new=False).defer("previous_scores"):
        reports = reports.exclude(pk__in=get_reports_unrated_before_import(record))
    return reports


def _deactivate_import(ratings_import: RatingsImport, *, task_ids: list[int], member_ids: list[int]) -> None:
    """Hide the imported rows and invalidate their marks. Call with the course and its tasks locked."""
    course = ratings_import.course
    RatingsImport.objects.filter(pk=ratings_import.pk).update(completed_at=None)
    course.tasks.filter(pk__in=task_ids).update(is_visible=False, state=Task.State.DRAFT)
    for ids in split_into_batches(member_ids):
        # Withdrawn as well, which disables their invitations and mail until they are deleted.
        course.members.filter(pk__in=ids).update(is_visible=False, withdrawn_at=timezone.now())
    for record in ratings_import.imported_tasks.filter(is_new=False).defer("previous_scores"):
        course.tasks.filter(pk=record.task_id).update(
            has_pending_import=True, absent_is_missing=record.previous_absent_is_missing
        )
    authorships = Authorship.objects.filter(report__in=_get_reports_submitted_without_import(ratings_import))
    for ids in split_into_batches(ratings_import.promoted_member_ids):
        promoted = course.members.filter(pk__in=ids, role=Role.LEARNER, user=None, course_grades=None)
        promoted.exclude(pk__in=authorships.values("member")).update(role=Role.RATER)

    # Every unreleased mark of the course was computed with these ratings.
    unreleased = Marksheet.objects.filter(task__course=course, released_at=None)
    outdated_tasks = list(
        course.tasks.filter(Q(pk__in=unreleased.values("task")) | Q(has_pending_import=True))
    )
    unreleased.update(is_visible=False)
    hide_unused_analysis_runs(course, keep=None)
    for task in outdated_tasks:
        invalidate_marks(task)
    if course.tasks.filter(state=Task.State.CLOSED).exists():
        enqueue_job("mark", course=course)
    if ratings_import.promoted_member_ids:
        update_groupings(course)
    roster_changed.send(sender=Course, course=course)
