"""Fetching and authorising a course's objects in one call. An unauthorised user gets 404."""

from collections.abc import Collection
from uuid import UUID

from django.db.models import QuerySet
from django.http import Http404
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _

from assessment.models import (
    Appeal,
    ExcellentReport,
    Exemplar,
    Job,
    RatingsImport,
    Release,
    Report,
    ReportVersion,
    Review,
    Task,
)
from assessment.selectors.deadlines import annotate_rater_accommodation
from assessment.selectors.excellent_reports import (
    build_displayed_excellent_report,
    get_excellent_reports,
    is_visible_to_learner,
)
from assessment.selectors.self_assessments import get_or_build_self_review
from courses.db.prepared_queries import PreparedQuery
from courses.exceptions import ActionError
from courses.models import Course, Member, Role, User
from courses.permissions import (
    INSTRUCTOR_ROLES,
    LEARNER_ROLES,
    PARTICIPANT_ROLES,
    STAFF_ROLES,
    CourseAccess,
    RequestUser,
    check_archived_course_request,
    get_authenticated_user,
    get_course_for_user,
    get_courses_for_user,
)


@PreparedQuery
def _task_query(task_id: int) -> QuerySet[Task]:
    return Task.objects.filter(pk=task_id)


def check_ratings_readable(task: Task) -> None:
    """Raise `ActionError` while an import rewrites the ratings. Learners read a release instead."""
    if task.has_pending_import:
        message = _("An import is changing the ratings of “%(task)s”. Try again when it has finished.")
        raise ActionError(message % {"task": task})


def get_task_for_user(
    user: RequestUser, task_id: int, *, roles: Collection[str]
) -> tuple[CourseAccess, Task]:
    task = _task_query.first(task_id)
    if task is None:
        raise Http404
    access = get_course_for_user(user, task.course_id, roles=roles)
    if task.state == Task.State.DRAFT and not access.is_staff:
        raise Http404
    if access.is_staff:
        check_ratings_readable(task)
    task.course = access.course
    return access, task


@PreparedQuery
def _rater_review_query(token: UUID, user_id: int) -> QuerySet[Review]:
    return annotate_rater_accommodation(Review.objects.select_related("task__course", "rater")).filter(
        token=token,
        purpose=Review.Purpose.PEER,
        rater__in=Member.objects.learners().filter(user=user_id),
        task__state__in=[Task.State.REVIEWING, Task.State.CLOSED],
        task__is_imported=False,
    )


def get_review_for_rater(user: RequestUser, token: UUID) -> tuple[CourseAccess, Review]:
    """Return a review to its rater, once reviewing has started."""
    rater_user = get_authenticated_user(user)
    review = _rater_review_query.first(token, rater_user.pk)
    if review is None:
        raise Http404
    check_archived_course_request(review.task.course)
    access = CourseAccess(course=review.task.course, user=rater_user, role=Role.LEARNER, member=review.rater)
    return access, review


def get_self_review_for_user(user: RequestUser, task_id: int) -> tuple[CourseAccess, Review]:
    """Return a learner's review of their submitted report, which is unsaved until they first write it."""
    access, task = get_task_for_user(user, task_id, roles=LEARNER_ROLES)
    review = get_or_build_self_review(task, access.learner)
    if review is None or not (task.has_self_assessment or review.pk):
        raise Http404
    return access, review


def get_review_for_staff(
    user: RequestUser, review_id: int, *, roles: Collection[str] = STAFF_ROLES
) -> tuple[CourseAccess, Review]:
    review = get_object_or_404(Review.objects.peer().select_related("task", "report", "rater"), pk=review_id)
    access = get_course_for_user(user, review.task.course_id, roles=roles)
    if not review.task.is_visible:
        raise Http404
    check_ratings_readable(review.task)
    return access, review


def get_report_to_mark(task: Task, report_id: int) -> Report:
    """Return a learner's submitted report. An imported task has neither texts nor a rubric."""
    reports = task.reports.submitted().filter(
        pk__in=task.authorships.values("report"), task__is_imported=False
    )
    return get_object_or_404(reports, pk=report_id)


def get_own_staff_review(report: Report, access: CourseAccess) -> Review:
    review = get_object_or_404(report.reviews, purpose=Review.Purpose.STAFF, rater=access.member)
    review.task = report.task
    return review


def get_report_author(task: Task, member_id: int) -> Member:
    """Return a learner, or a former learner with a submitted report, a review or a mark in `task`."""
    member = get_object_or_404(task.course.members, pk=member_id)
    querysets = (
        task.authorships.submitted().filter(member=member),
        Review.objects.filter_by_authors(task, [member]),
        member.marks.filter(marksheet__task=task),
    )
    if member.role != Role.LEARNER and not any(queryset.exists() for queryset in querysets):
        raise Http404
    return member


def get_report_version_for_user(user: RequestUser, version_id: int) -> ReportVersion:
    """Return a report version to its authors or to staff."""
    version = get_object_or_404(ReportVersion.objects.select_related("report"), pk=version_id)
    access, _task = get_task_for_user(user, version.report.task_id, roles=PARTICIPANT_ROLES)
    if not access.is_staff and not version.report.authorships.filter(member=access.learner).exists():
        raise Http404
    return version


def get_exemplar_for_user(
    user: RequestUser, exemplar_id: int, *, roles: Collection[str]
) -> tuple[CourseAccess, Exemplar]:
    """A learner gets only an exemplar that staff have rated, in a task that has opened."""
    exemplar = get_object_or_404(Exemplar.objects.select_related("report"), pk=exemplar_id)
    access, exemplar.report.task = get_task_for_user(user, exemplar.report.task_id, roles=roles)
    if exemplar.staff_score is None and not access.is_staff:
        raise Http404
    return access, exemplar


def get_excellent_report_for_user(
    user: RequestUser, token: UUID, *, roles: Collection[str]
) -> tuple[CourseAccess, ExcellentReport]:
    """Return it to staff and its authors, and to other learners while it is shown."""
    excellent_report = get_object_or_404(get_excellent_reports(token=token))
    access, task = get_task_for_user(user, excellent_report.report.task_id, roles=roles)
    if not (
        access.is_staff
        or is_visible_to_learner(build_displayed_excellent_report(excellent_report, access.learner))
    ):
        raise Http404
    excellent_report.report.task = task
    return access, excellent_report


def get_excellent_report_for_author(user: RequestUser, token: UUID) -> tuple[CourseAccess, ExcellentReport]:
    access, excellent_report = get_excellent_report_for_user(user, token, roles=LEARNER_ROLES)
    if not excellent_report.report.authorships.filter(member=access.learner).exists():
        raise Http404
    return access, excellent_report


def get_appeal_for_staff(user: RequestUser, appeal_id: int) -> tuple[CourseAccess, Appeal]:
    appeal = get_object_or_404(Appeal.objects.select_related("report__task", "author"), pk=appeal_id)
    return get_course_for_user(user, appeal.report.task.course_id, roles=STAFF_ROLES), appeal


def get_job_for_staff(user: RequestUser, job_id: int) -> tuple[CourseAccess, Job]:
    job = get_object_or_404(Job, pk=job_id)
    return get_course_for_user(user, job.course_id, roles=STAFF_ROLES), job


def get_import_for_instructor(
    user: RequestUser, course_id: int, import_id: int
) -> tuple[CourseAccess, RatingsImport]:
    access = get_course_for_user(user, course_id, roles=INSTRUCTOR_ROLES)
    return access, get_object_or_404(access.course.ratings_imports.exclude(completed_at=None), pk=import_id)


def get_release_for_user(
    user: RequestUser, course_id: int, number: int, *, roles: Collection[str]
) -> tuple[CourseAccess, Release]:
    access = get_course_for_user(user, course_id, roles=roles)
    return access, get_object_or_404(access.course.releases, number=number)


def get_copy_target_courses(user: User) -> QuerySet[Course]:
    """Return the unarchived courses in which `user` has an instructor's rights, newest first."""
    memberships = user.memberships.active()
    restricted = (
        memberships.filter(role=Role.LEARNER) if user.is_admin else memberships.exclude(role=Role.INSTRUCTOR)
    )
    courses = get_courses_for_user(user).filter(archived_at=None)
    return courses.exclude(pk__in=restricted.values("course")).order_by("-pk")


def get_rubric_task_for_user(
    user: RequestUser, task_id: int, *, roles: Collection[str]
) -> tuple[CourseAccess, Task]:
    """As `get_task_for_user`, but 404 for a task with uploaded ratings, which has no rubric."""
    access, task = get_task_for_user(user, task_id, roles=roles)
    if task.is_imported:
        raise Http404
    return access, task


def get_rubric_source_tasks(user: User, *, target: Task) -> QuerySet[Task]:
    """Return the tasks other than `target` that have a rubric, in the courses where `user` is staff."""
    learner_course_ids = user.memberships.active().filter(role=Role.LEARNER).values("course")
    courses = get_courses_for_user(user).exclude(pk__in=learner_course_ids)
    return Task.objects.filter(course__in=courses, is_imported=False).exclude(pk=target.pk)


def get_learner_or_404(task: Task, member_id: int) -> Member:
    """Return a learner of the task's course, withdrawn or not."""
    return get_object_or_404(task.course.members, pk=member_id, role=Role.LEARNER)
