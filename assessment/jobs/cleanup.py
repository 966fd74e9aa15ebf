"""Rolling back incomplete imports, and deleting staged or replaced rows."""

from collections.abc import Iterable

import numpy as np
from django.db import connection

from assessment.jobs.runner import JobContext
from assessment.models import AnalysisRun, ImportedTask, Marksheet, Report, Review, Task
from assessment.selectors.imports import get_reports_unrated_before_import
from courses.db.batches import delete_in_batches, split_into_batches
from courses.models import Member

SCORE_LOG_DTYPE = np.dtype("<f8")


def clean_up_course(context: JobContext) -> None:
    """Roll back the course's incomplete imports and delete its invisible rows. Safe to repeat.

    Only an exclusive job may call this, since it treats all staged rows as abandoned.
    """
    course = context.job.course
    for ratings_import in course.ratings_imports.filter(completed_at=None).only("pk").order_by("-pk"):
        records = ratings_import.imported_tasks.filter(is_new=False)
        for record in records:
            _restore_ratings(context, record)
        with context.atomic():
            Task.objects.filter(pk__in=records.values("task")).update(has_pending_import=False)
            ratings_import.delete()
    # Marks refer to analysis runs, so marksheets go first.
    for rows in (
        Marksheet.all_objects.filter(task__course=course),
        Task.all_objects.filter(course=course),
        AnalysisRun.all_objects.filter(course=course),
    ):
        delete_in_batches(rows.filter(is_visible=False), before_batch=context.check_lease)
    _delete_invisible_members(context)


def update_scores(context: JobContext, scores: Iterable[tuple[int, float]]) -> None:
    """Store (review id, score) pairs, in one transaction per batch."""
    table = Review._meta.db_table
    for batch in split_into_batches(scores):
        # `bulk_update` builds a CASE with a branch per row, which takes quadratic time.
        sql = (
            f"WITH new (id, score) AS (VALUES {', '.join(['(%s, %s)'] * len(batch))}) "
            f"UPDATE {table} SET score = new.score FROM new WHERE {table}.id = new.id"
        )
        with context.atomic(), connection.cursor() as cursor:
            cursor.execute(sql, [value for pair in batch for value in pair])


def _restore_ratings(context: JobContext, record: ImportedTask) -> None:
    scores = np.frombuffer(record.previous_scores, SCORE_LOG_DTYPE).reshape(-1, 2)
    update_scores(context, zip(scores[:, 0].astype(int).tolist(), scores[:, 1].tolist(), strict=True))
    added_reviews = Review.objects.peer().filter(task=record.task_id, pk__gt=record.previous_max_review_id)
    delete_in_batches(added_reviews, before_batch=context.check_lease)
    for ids in split_into_batches(
        list(get_reports_unrated_before_import(record).values_list("pk", flat=True))
    ):
        with context.atomic():
            # Excludes a concurrent appeal, which the deletion would cascade to.
            record.task.acquire_lock()
            reports = Report.objects.filter(pk__in=ids)
            unused_reports = reports.filter(reviews=None, staff_mark=None, appeals=None)
            unused_reports.exclude(marks__marksheet__released_at__isnull=False).delete()
            reports.update(submitted_at=None)


def _delete_invisible_members(context: JobContext) -> None:
    """Delete them with the reports that have no other author, which no foreign key cascades to."""
    members = Member.all_objects.filter(course=context.job.course, is_visible=False)
    reports = Report.objects.filter(authors__in=members).exclude(authors__is_visible=True)
    delete_in_batches(Review.objects.filter(report__in=reports), before_batch=context.check_lease)
    # Not `delete_in_batches`: it would first delete the authorships that `reports` is filtered by.
    for ids in split_into_batches(list(reports.values_list("pk", flat=True))):
        with context.atomic():
            Report.objects.filter(pk__in=ids).delete()
    delete_in_batches(members, before_batch=context.check_lease)
