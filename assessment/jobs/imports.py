"""The job handler that imports ratings. It stages invisible rows and an undo log, then commits once."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from uuid import UUID

import numpy as np
from django.utils import timezone
from django.utils.translation import gettext as _

from assessment.formats.ratings import RatingsFile
from assessment.jobs.cleanup import SCORE_LOG_DTYPE, clean_up_course, update_scores
from assessment.jobs.runner import JobContext
from assessment.messages.imports import (
    IMPORT_COMPLETED,
    IMPORT_COURSE_CHANGED,
    STEP_READING_FILE,
    STEP_STORING_RATINGS,
)
from assessment.models import Job, RatingsImport, Report, Review, Task
from assessment.selectors.imports import get_course_change_marker
from assessment.selectors.tasks import has_unfinished_task
from assessment.services.authorships import get_or_create_report_ids
from assessment.services.imports import ImportMatches, RatingsReadOptions, validate_ratings_import
from assessment.services.marks import invalidate_marks
from assessment.services.tasks import create_task
from courses.db.batches import split_into_batches, throttle_writes
from courses.db.bulk import insert_in_batches
from courses.exceptions import ActionError
from courses.models import Course, Member, Role, User
from courses.selectors.uploads import get_upload
from courses.services.audit import record_audit_entry
from courses.services.groupings import update_groupings
from courses.signals import roster_changed
from courses.tabular import TableError
from courses.utils.stored_messages import MessageError
from optimizer.arrays import Floats, Indices, Mask


@dataclass(frozen=True)
class _TaskRatings:
    """One task's ratings, by member id."""

    author_ids: Indices
    rater_ids: Indices
    scores: Floats

    def __getitem__(self, selection: Mask | Indices) -> "_TaskRatings":
        return _TaskRatings(self.author_ids[selection], self.rater_ids[selection], self.scores[selection])


def run_import_job(context: JobContext) -> None:
    course, arguments = context.job.course, context.job.arguments
    if course.jobs.filter(key=context.job.key, status=Job.Status.DONE).exists():
        return
    context.report_progress(0.05, STEP_READING_FILE())
    clean_up_course(context)
    upload = get_upload(course, arguments["upload"])
    try:
        file = RatingsReadOptions(**arguments["reading"]).read(upload)
    except TableError as error:
        raise ActionError(str(error)) from error
    import_ratings(
        context,
        file,
        file_name=upload.name,
        absent_is_missing=arguments["absent_is_missing"],
        add_next_task=arguments["add_next_task"],
        actor=User.objects.get(pk=arguments["actor"]),
    )
    with throttle_writes():
        upload.delete()


def import_ratings(
    context: JobContext,
    file: RatingsFile,
    *,
    file_name: str,
    absent_is_missing: bool | None,
    add_next_task: bool,
    actor: User,
) -> None:
    """Add new ratings and correct changed ones, removing none, and complete the job.

    `absent_is_missing=None` keeps each existing task's setting, and means False for a new task.
    """
    course = context.job.course
    marker = get_course_change_marker(course)
    matches = validate_ratings_import(course, file, add_next_task=add_next_task)
    with context.atomic():
        ratings_import = course.ratings_imports.create(file_name=file_name, created_by=actor)
    member_ids = _stage_members(context, ratings_import, file, matches)
    for index, title in enumerate(file.tasks):
        context.report_progress(0.1 + 0.85 * index / len(file.tasks), STEP_STORING_RATINGS())
        ratings = _TaskRatings(file.ratings.author, file.ratings.rater, file.ratings.score)
        ratings = ratings[file.ratings.task == index]
        ratings = _TaskRatings(member_ids[ratings.author_ids], member_ids[ratings.rater_ids], ratings.scores)
        if title in matches.tasks:
            _update_task(context, ratings_import, matches.tasks[title], ratings, absent_is_missing)
        else:
            _stage_task(context, ratings_import, title, file.ratings.scales[index].tolist(), ratings)
    author_ids = set(np.unique(member_ids[file.ratings.author]).tolist())
    rater_ids = course.members.filter(role=Role.RATER).values_list("pk", flat=True)
    ratings_import.promoted_member_ids = sorted(author_ids.intersection(rater_ids))

    def revalidate_import() -> None:
        nonlocal marker
        if (current_marker := get_course_change_marker(course)) != marker:
            marker = current_marker
            if validate_ratings_import(course, file, add_next_task=add_next_task) != matches:
                raise MessageError(IMPORT_COURSE_CHANGED())

    revalidate_import()
    with context.commit():
        course.acquire_lock()
        revalidate_import()
        _activate_import(ratings_import, absent_is_missing=absent_is_missing, add_next_task=add_next_task)
        record_audit_entry(
            course, IMPORT_COMPLETED(count=file.ratings.score.size, tasks=", ".join(file.tasks)), actor=actor
        )


def _stage_members(
    context: JobContext, ratings_import: RatingsImport, file: RatingsFile, matches: ImportMatches
) -> Indices:
    """Insert unmatched people as invisible members. Return the member id of each person in `file`."""
    course = context.job.course
    authors = {file.people[author] for author in np.unique(file.ratings.author)}
    new_person_ids = [person_id for person_id in file.people if person_id not in matches.member_ids]
    roles = [(Role.LEARNER if person_id in authors else Role.RATER).value for person_id in new_person_ids]
    columns = {"name": new_person_ids, "student_id": new_person_ids, "role": roles}
    insert_in_batches(Member, columns, atomic=context.atomic, course=course, is_visible=False)
    added_ids = dict(
        Member.all_objects.filter(course=course, is_visible=False).values_list("student_id", "pk")
    )
    ratings_import.added_member_ids = sorted(added_ids.values())
    member_ids = matches.member_ids | added_ids
    return np.array([member_ids[person_id] for person_id in file.people])


def _stage_task(
    context: JobContext, ratings_import: RatingsImport, title: str, scale: list[float], ratings: _TaskRatings
) -> None:
    low, high = scale
    with context.atomic():
        # It stays a draft until it is visible, so that queries which start from its reviews skip it.
        task = Task.objects.create(
            course=context.job.course,
            title=title,
            is_visible=False,
            is_imported=True,
            absent_is_missing=False,
            scale_low=low,
            scale_high=high,
            lowest_points=_compute_default_lowest_points(low, high),
        )
        ratings_import.imported_tasks.create(task=task, is_new=True)
    _insert_ratings(context, ratings_import, task, ratings)


def _compute_default_lowest_points(low: float, high: float) -> float:
    """Return the `lowest_points` that makes points proportional to the mark, or 0 if `low` <= 0."""
    if (low, high) == (-2, 2):
        # The five-star scale, coded from -2 (Bad) to 2 (Excellent).
        return 20
    return min(100 * low / high, 99) if low > 0 else 0


def _update_task(
    context: JobContext,
    ratings_import: RatingsImport,
    task: Task,
    ratings: _TaskRatings,
    absent_is_missing: bool | None,
) -> None:
    rows = (
        task.reviews.peer().annotate_author_id().values_list("pk", "author_id", "rater", "score").iterator()
    )
    stored = np.fromiter(rows, dtype=[("id", int), ("author", int), ("rater", int), ("score", float)])
    key_base = max(stored["rater"].max(initial=0), ratings.rater_ids.max(initial=0)) + 1
    _keys, stored_indices, file_indices = np.intersect1d(
        stored["author"] * key_base + stored["rater"],
        ratings.author_ids * key_base + ratings.rater_ids,
        assume_unique=True,
        return_indices=True,
    )
    is_changed = stored["score"][stored_indices] != ratings.scores[file_indices]
    corrected, new_scores = stored[stored_indices[is_changed]], ratings.scores[file_indices[is_changed]]
    added = ratings[np.delete(np.arange(ratings.scores.size), file_indices)]
    if not (corrected.size or added.scores.size) and absent_is_missing in (None, task.absent_is_missing):
        return
    previous_scores = np.column_stack([corrected["id"], corrected["score"]]).astype(SCORE_LOG_DTYPE)
    with context.atomic():
        task.acquire_lock()
        Task.objects.filter(pk=task.pk).update(has_pending_import=True)
        ratings_import.imported_tasks.create(
            task=task,
            is_new=False,
            previous_absent_is_missing=task.absent_is_missing,
            previous_max_review_id=int(stored["id"].max(initial=0)),
            previous_scores=previous_scores.tobytes(),
        )
    update_scores(context, zip(corrected["id"].tolist(), new_scores.tolist(), strict=True))
    ratings_import.corrected_rating_count += corrected.size
    _insert_ratings(context, ratings_import, task, added)


def _insert_ratings(
    context: JobContext, ratings_import: RatingsImport, task: Task, ratings: _TaskRatings
) -> None:
    # In index order, so that a batch dirties few pages.
    ratings = ratings[np.lexsort((ratings.rater_ids, ratings.author_ids))]
    author_ids = ratings.author_ids.tolist()
    report_ids = get_or_create_report_ids(task, author_ids, atomic=partial(_lock_visible_task, context, task))
    columns = {
        "report_id": [report_ids[author_id] for author_id in author_ids],
        "rater_id": ratings.rater_ids.tolist(),
        "score": ratings.scores.tolist(),
        "token": _generate_sorted_tokens(ratings.scores.size),
    }
    insert_in_batches(
        Review,
        columns,
        atomic=context.atomic,
        task=task,
        kind=Review.Kind.IMPORTED,
        status=Review.Status.SUBMITTED,
        submitted_at=ratings_import.created_at,
        scale_low=task.scale_low,
        scale_high=task.scale_high,
    )
    for ids in split_into_batches(report_ids.values()):
        with context.atomic():
            Report.objects.filter(pk__in=ids, submitted_at=None).update(
                submitted_at=ratings_import.created_at
            )
    ratings_import.added_rating_count += ratings.scores.size


@contextmanager
def _lock_visible_task(context: JobContext, task: Task) -> Iterator[None]:
    """One batch's transaction. An appeal can create a report concurrently, unless `task` is invisible."""
    with context.atomic():
        if task.is_visible:
            task.acquire_lock()
        yield


def _generate_sorted_tokens(count: int) -> Iterator[UUID]:
    """Generate consecutive UUIDs, for index locality. An imported review's token grants no access."""
    start = secrets.randbits(128) >> 32 << 32
    return (UUID(int=start + offset, version=4) for offset in range(count))


def _activate_import(
    ratings_import: RatingsImport, *, absent_is_missing: bool | None, add_next_task: bool
) -> None:
    """Make the staged rows visible. Call with the course locked."""
    course = ratings_import.course
    # Before the tasks are locked, since submissions in this course wait for those locks.
    Member.all_objects.filter(course=course, is_visible=False).update(is_visible=True)
    for member_ids in split_into_batches(ratings_import.promoted_member_ids):
        course.members.filter(pk__in=member_ids, role=Role.RATER).update(role=Role.LEARNER)
    if ratings_import.promoted_member_ids:
        update_groupings(course)
    Task.acquire_course_locks(course)
    tasks = Task.all_objects.filter(import_records__ratings_import=ratings_import)
    tasks.update(is_visible=True, has_pending_import=False, state=Task.State.CLOSED)
    if absent_is_missing is not None:
        tasks.update(absent_is_missing=absent_is_missing)
    for task in tasks:
        task.course = course
        invalidate_marks(task)
    if ratings_import.added_member_ids or ratings_import.promoted_member_ids:
        roster_changed.send(sender=Course, course=course)
    if add_next_task and not has_unfinished_task(course):
        actor = ratings_import.created_by
        ratings_import.next_task = create_task(course=course, title=_("Next task"), actor=actor)
    if tasks or ratings_import.added_member_ids:
        ratings_import.completed_at = timezone.now()
        ratings_import.save()
    else:
        ratings_import.delete()
