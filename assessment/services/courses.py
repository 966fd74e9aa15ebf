"""Copying, archiving, restoring and deleting a course."""

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from assessment.models import Exemplar, Job, Task
from assessment.selectors.tasks import has_stored_work
from assessment.services.exemplars import purge_exemplars
from assessment.services.tasks import copy_task
from courses.db.batches import delete_in_batches
from courses.exceptions import ActionError
from courses.messages.courses import COURSE_ARCHIVED, COURSE_UNARCHIVED
from courses.models import Course, Mail, User
from courses.services.audit import record_audit_entry
from courses.services.courses import create_course


@transaction.atomic
def archive_course(course: Course, *, actor: User) -> None:
    """Make the course read-only, stop its deadlines and discard its unsent mail."""
    Task.acquire_course_locks(course)
    if course.archived_at:
        return
    _deactivate_course(course)
    record_audit_entry(course, COURSE_ARCHIVED(), actor=actor)


@transaction.atomic
def unarchive_course(course: Course, *, actor: User) -> None:
    """Deadlines that passed meanwhile take effect at the next tick."""
    course.acquire_lock()
    if course.archived_at:
        course.archived_at = None
        course.save(update_fields=["archived_at"])
        record_audit_entry(course, COURSE_UNARCHIVED(), actor=actor)


def get_course_deletion_error(course: Course) -> str:
    """Return why `course` cannot be deleted, or "" if it can."""
    if task := next(filter(has_stored_work, course.tasks.defer("instructions")), None):
        message = _("The course cannot be deleted, because “%(task)s” holds reports, ratings or marks.")
        return message % {"task": task}
    return ""


def delete_course(course: Course) -> None:
    """One transaction hides the course from everyone. Its rows are then deleted in batches."""
    with transaction.atomic():
        Task.acquire_course_locks(course)
        if error := get_course_deletion_error(course):
            raise ActionError(error)
        if not course.archived_at:
            _deactivate_course(course)
        course.members.exclude(user=None).update(user=None)
        Course.objects.filter(pk=course.pk).update(is_visible=False, join_code="")
    _purge_course(course.pk)


def purge_deleted_courses() -> None:
    """Complete any deletion that was interrupted."""
    for course_id in Course.all_objects.filter(is_visible=False).values_list("pk", flat=True):
        _purge_course(course_id)


def _purge_course(course_id: int) -> None:
    purge_exemplars(Exemplar.objects.filter(report__task__course=course_id))
    # Tasks first, because their marksheets restrict the deletion of the course's analysis runs.
    delete_in_batches(Task.all_objects.filter(course=course_id))
    delete_in_batches(Course.all_objects.filter(pk=course_id))


def _deactivate_course(course: Course) -> None:
    if job := course.jobs.filter(status__in=Job.ACTIVE_STATUSES).first():
        message = _("The course has background work under way (%(job)s). Try again when it has finished.")
        raise ActionError(message % {"job": job.title.lower()})
    course.archived_at = timezone.now()
    course.save(update_fields=["archived_at"])
    Mail.objects.filter(member__course=course, sent_at=None).delete()


@transaction.atomic
def copy_course(*, course: Course, title: str, actor: User) -> Course:
    copy = create_course(
        actor=actor, title=title, time_zone=course.time_zone, credit_weight=course.credit_weight
    )
    tasks = list(course.tasks.all())
    copies = {task.pk: copy_task(task=task, course=copy, actor=actor) for task in tasks}
    for task in tasks:
        if task.revises_id:
            Task.objects.filter(pk=copies[task.pk].pk).update(revises=copies[task.revises_id])
    return copy
