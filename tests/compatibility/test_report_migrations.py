"""Data migrations, on rows stored through historical models. test_upgrade.py upgrades a whole term."""

from itertools import permutations

import pytest
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from assessment.models import (
    Appeal,
    Authorship,
    Job,
    MarkOverride,
    Report,
    ReportFile,
    Review,
    StaffMark,
    Task,
)
from assessment.selectors.anonymized import get_feedback
from assessment.services.moderation import restore_review
from courses.models import Member
from tests.support.factories import make_member
from tests.support.imports import get_stored_state, undo_import

pytestmark = pytest.mark.django_db(transaction=True)

BEFORE_AUTHORSHIPS = "0010_standard_names"


class HistoricalDatabase:
    def migrate_to(self, name):
        self.apps = MigrationExecutor(connection).migrate([("assessment", name)]).apps

    def migrate_to_latest(self):
        executor = MigrationExecutor(connection)
        executor.migrate(executor.loader.graph.leaf_nodes())

    def get_rows(self, model_name):
        return self.apps.get_model("assessment", model_name).objects.order_by("pk")

    def create(self, model_name, **fields):
        """A member is passed as an instance of today's model."""
        for name in [name for name, value in fields.items() if isinstance(value, Member)]:
            fields[f"{name}_id"] = fields.pop(name).pk
        return self.get_rows(model_name).create(**fields)

    def create_rating(self, task, author, rater, **fields):
        defaults = {"kind": "imported" if task.is_imported else "outside", "status": "submitted", "score": 3}
        return self.create("Review", task=task, author=author, rater=rater, **defaults | fields)

    def dump_rows(self):
        models = self.apps.get_app_config("assessment").get_models()
        return {model.__name__: list(model.objects.order_by("pk").values()) for model in models}


@pytest.fixture
def database(course):
    database = HistoricalDatabase()
    yield database
    database.migrate_to_latest()


def store_tasks_keyed_on_authors(database, course, learners):
    """Store two tasks in which each learner has another combination of rows."""
    submitter, non_submitter, marked, appellant, overridden, withdrawn, erased, rater = learners
    Member.objects.filter(pk__in=[withdrawn.pk, erased.pk]).update(withdrawn_at=timezone.now(), user=None)
    Member.objects.filter(pk=erased.pk).update(erased_at=timezone.now())
    for title in "First", "Second":
        task = database.create("Task", course_id=course.pk, title=title, state="closed")
        for author in erased, withdrawn, submitter:
            report = database.create("Report", task=task, author=author)
            version = database.create("ReportVersion", report=report, number=1, text=f"By {author.pk}.")
            review = database.create_rating(task, author, rater, version=version, comment=title)
        database.create("KeptRating", review=review, latest_version_number=1)
        for other_rater in submitter, rater:
            database.create_rating(task, non_submitter, other_rater, status="cancelled", score=None)
        for score, author in enumerate([submitter, non_submitter, marked], start=1):
            database.create("StaffMark", task=task, author=author, score=score)
        for author, answered_at in (submitter, None), (appellant, timezone.now()), (appellant, None):
            database.create("Appeal", task=task, author=author, text=title, answered_at=answered_at)
        database.create("MarkOverride", task=task, author=overridden, points=50, reason=title)


def test_rows_keep_their_task_and_author_and_a_failed_attempt_changes_nothing(database, course, learners):
    def fail_at_last_trigger(execute, sql, params, many, context):
        is_last = sql.startswith("CREATE TRIGGER authorship_in_report_task")
        return execute("SELECT * FROM missing_table" if is_last else sql, params, many, context)

    database.migrate_to(BEFORE_AUTHORSHIPS)
    store_tasks_keyed_on_authors(database, course, learners)
    old_rows = database.dump_rows()

    with (
        connection.execute_wrapper(fail_at_last_trigger),
        pytest.raises(DatabaseError, match="missing_table"),
    ):
        database.migrate_to_latest()
    assert database.dump_rows() == old_rows
    assert Authorship._meta.db_table not in connection.introspection.table_names()
    database.create_rating(database.get_rows("Task").first(), learners[0], learners[1])
    old_rows = database.dump_rows()

    database.migrate_to_latest()
    for model in Review, StaffMark, Appeal:
        for row, old_row in zip(model.objects.order_by("pk"), old_rows[model.__name__], strict=True):
            values = vars(row) | {"task_id": row.report.task_id, "author_id": row.report.author.pk}
            if model is Review:
                values["decline_reason"] = row.decline_reason
            assert old_row.items() <= values.items()
    assert list(MarkOverride.objects.order_by("pk").values()) == old_rows["MarkOverride"]
    assert Review.objects.peer().count() == len(old_rows["Review"])
    assert [appeal.author for appeal in Appeal.objects.all()] == [
        appeal.report.author for appeal in Appeal.objects.all()
    ]
    assert [
        {
            "id": report.pk,
            "task_id": report.task_id,
            "author_id": report.author.pk,
            "submitted_at": report.submitted_at,
        }
        for report in Report.objects.submitted().order_by("pk")
    ] == old_rows["Report"]
    for task in Task.objects.all():
        unsubmitted_reports = task.reports.filter(submitted_at=None).order_by("pk")
        assert [report.author for report in unsubmitted_reports] == learners[1:4]
        assert task.reviews.get(kept_rating__isnull=False).version.text == f"By {learners[0].pk}."
    last_report = Report.objects.latest("pk")
    assert Report.objects.create(task=last_report.task).pk > last_report.pk


def test_import_into_an_existing_task_can_still_be_undone(database, course, instructor, learners):
    """The reports that the migration adds have higher ids than those of the import."""
    rated, added, added_and_marked, marked, rater = learners[:5]
    database.migrate_to(BEFORE_AUTHORSHIPS)
    task = database.create("Task", course_id=course.pk, title="t1", state="closed", is_imported=True)
    last_review, last_report = (
        database.create_rating(task, rated, rater),
        database.create("Report", task=task, author=rated),
    )
    ratings_import = database.create("RatingsImport", course_id=course.pk, completed_at=timezone.now())
    database.create(
        "ImportedTask",
        ratings_import=ratings_import,
        task=task,
        is_new=False,
        previous_max_review_id=last_review.pk,
        previous_max_report_id=last_report.pk,
    )
    for author in added, added_and_marked:
        database.create_rating(task, author, rater)
        database.create("Report", task=task, author=author)
    for author in added_and_marked, marked:
        database.create("StaffMark", task=task, author=author, score=4)

    database.migrate_to_latest()
    undo_import(instructor, course.ratings_imports.get())
    assert Review.objects.get().pk == last_review.pk
    assert Report.objects.submitted().get().pk == last_report.pk
    assert {report.author for report in Report.objects.all()} == {rated, added_and_marked, marked}
    assert {staff_mark.report.author for staff_mark in StaffMark.objects.all()} == {added_and_marked, marked}


def test_import_made_before_imports_were_recorded_can_be_undone(database, course, instructor, learners):
    expected_state = get_stored_state(course)
    database.migrate_to("0007_keep_replaced_ratings")
    authors = [course.members.create(name=name, student_id=name) for name in ("p0", "p1", "p2")]
    for title in "t1", "t2":
        task = database.create("Task", course_id=course.pk, title=title, state="closed", is_imported=True)
        for author, rater in [*permutations(authors, 2), (authors[0], learners[0])]:
            database.create_rating(task, author, rater, submitted_at=timezone.now())
        for author in authors:
            database.create("Report", task=task, author=author)

    database.migrate_to_latest()
    for ratings_import in course.ratings_imports.order_by("pk"):
        undo_import(instructor, ratings_import)
    assert get_stored_state(course) == expected_state


def test_the_migration_keeps_what_a_release_of_0_1_0_showed(database, course, instructor):
    """Version 0.1.0 showed the latest revision, and stored neither pinned nor voided revisions."""

    def get_comments():
        return {comment.text for comment in get_feedback(Task.objects.get(), author).comments}

    author = make_member(course)
    database.migrate_to("0001_initial")
    task = database.create("Task", course_id=course.pk, title="Essay", state="closed", recompute_all=True)
    database.create("Report", task=task, author=author)
    _rewritten, voided, _unchanged = reviews = [
        database.create_rating(task, author, make_member(course), **fields)
        for fields in (
            {"comment": "Rewritten.", "revision": 2},
            {"comment": "Remark 2.", "revision": 1, "status": "started"},
            {"comment": "Remark 3.", "revision": 1},
        )
    ]
    marksheet = database.create(
        "Marksheet",
        task=task,
        task_revision=task.revision,
        released_at=timezone.now(),
        method="mean",
        lowest_points=20,
        weight=1,
    )
    ratings = [[review.pk, 3, None, None] for review in reviews]
    database.create(
        "Mark", marksheet=marksheet, member=author, status="peers", points=60, mark=3, ratings=ratings
    )

    database.migrate_to_latest()
    assert get_comments() == {"Rewritten.", "Remark 3."}
    assert not Task.objects.get().recompute_all
    restore_review(Review.objects.get(pk=voided.pk), actor=instructor.user)
    assert "Remark 2." in get_comments()


def test_files_become_rows_and_sentences_stay_readable(database, course, learners):
    database.migrate_to(BEFORE_AUTHORSHIPS)
    task = database.create("Task", course_id=course.pk, title="Essay", state="reviewing")
    report = database.create("Report", task=task, author=learners[0])
    database.create("ReportVersion", report=report, number=1, text="Text only.")
    file_fields = {
        "original": "reports/a.pdf",
        "original_name": "Mine.pdf",
        "cleaned": "reports/b.pdf",
        "kind": "pdf",
        "content_type": "application/pdf",
        "cleaning_notes": ["A note."],
        "identifying_strings": ["Ann"],
    }
    database.create("ReportVersion", report=report, number=2, **file_fields)
    reasons = ["I cannot open the report.", "I have a conflict of interest. 100% my twin.", "Other.", ""]
    for rater, reason in zip(learners[1:], reasons, strict=False):
        database.create_rating(task, learners[0], rater, status="declined", score=None, decline_reason=reason)
    database.create(
        "Job", course_id=course.pk, kind="mark", status="failed", step="reading", error="No disk."
    )
    database.create("Job", course_id=course.pk, kind="mark", status="done")
    database.migrate_to_latest()

    (file,) = ReportFile.objects.values("version__number", "position", *file_fields)
    assert file == {"version__number": 2, "position": 1, **file_fields}
    assert ReportFile.objects.get().cleaning_note_texts == ["A note."]
    reviews = Review.objects.order_by("pk")
    assert [review.decline_reason for review in reviews] == reasons
    assert [review.decline_message["code"] for review in reviews[:3]] == [
        "decline.cannot_open",
        "decline.conflict",
        "text",
    ]
    jobs = Job.objects.exclude(status="queued").order_by("pk")
    assert [(job.step, job.error) for job in jobs] == [("reading", "No disk."), ("", "")]


def test_positional_levels_become_answers_with_stable_ids(database, course, learners):
    database.migrate_to(BEFORE_AUTHORSHIPS)
    levels = [{"label": label, "description": ""} for label in ("Low", "Middle", "High")]
    drafts = [{"levels": values, "comment": "naïve"} for values in ([None, 2], [], [1, 1, 3])]
    for _ in range(2):
        task = database.create("Task", course_id=course.pk, title="Essay", state="reviewing")
        review = database.create_rating(task, learners[0], learners[1], revision=2)
        for version, titles in enumerate(["XYZ", "AB", "CD"], start=1):
            criteria = [{"title": title, "weight": 1, "levels": levels} for title in titles]
            rubric = database.create("Rubric", task=task, version=version, criteria=criteria)
            if number := version - 1:
                fields = {"review": review, "number": number, "rubric": rubric, "score": 3}
                database.create("ReviewRevision", levels=[number, 3], **fields)
        for rater, draft in zip(learners[2:], drafts, strict=False):
            database.create_rating(task, learners[0], rater, status="started", score=None, draft=draft)
    database.migrate_to_latest()

    for task in Task.objects.all():
        first_id, second_id, _ = task.criteria.order_by("pk").values_list("pk", flat=True)
        for rubric in task.rubrics.all():
            assert [criterion["id"] for criterion in rubric.criteria[:2]] == [first_id, second_id]
        review, *drafted_reviews = task.reviews.order_by("pk")
        assert [
            list(row.answers.values_list("criterion", "level")) for row in review.revisions.order_by("number")
        ] == [[(first_id, number), (second_id, 3)] for number in (1, 2)]
        assert review.draft is None
        assert [row.draft for row in drafted_reviews] == [
            {"answers": {str(pk): {"level": level, "comment": ""} for pk, level in pairs}, "comment": "naïve"}
            for pairs in ([(second_id, 2)], [], [(first_id, 1), (second_id, 1)])
        ]
