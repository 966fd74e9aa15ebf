import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from django.utils import timezone

from assessment.jobs.runner import run_job
from assessment.jobs.scheduler import delete_expired_data
from assessment.models import Job, StaffMark
from assessment.services import tasks
from assessment.services.moderation import override_points, set_staff_mark
from courses.services.uploads import RETENTION_PERIOD
from tests.support.api import ApiTestClient
from tests.support.factories import make_task, run_jobs
from tests.support.imports import build_csv, build_rating_rows, import_rows, queue_import
from tests.support.pages import create_signed_in_client, parse_form
from tests.support.results import get_marks_by_member, release_all_marks

ROWS = build_rating_rows()
RATINGS_WITH_IGNORED_ROWS = """Peer ratings of spring
task,author,rater,score,comment,points
t1,a,b,3,Fine,30
t1,b,a,5,,50
t1,a,a,5,,50

t1,c,a,,,
t1,c,b,,,
t1,b,a,5,,50
"""


def build_file(text):
    return SimpleUploadedFile("file.csv", text.encode())


@pytest.fixture
def client(instructor):
    return create_signed_in_client(instructor)


@pytest.fixture
def open_preview(client, course):
    def open_page(text, import_kind="ratings"):
        return client.post(
            reverse(f"{import_kind}-upload", args=[course.pk]), {"file": build_file(text)}, follow=True
        )

    return open_page


def get_ignored_rows(preview):
    return [group["rows"] for group in preview["ignored_rows"]]


def test_ratings_preview_lists_ignored_columns_and_rows(open_preview, instructor, course):
    page = open_preview(RATINGS_WITH_IGNORED_ROWS).text
    assert "These columns were not used: “comment”, “points”." in page
    for text in "header were left out: row 1.", "Self-ratings were left out: row 5.", "rows 7–8 (2 in all)":
        assert text in page
    preview = ApiTestClient(instructor)(
        "POST", f"courses/{course.pk}/ratings/preview/", file=build_file(RATINGS_WITH_IGNORED_ROWS)
    )
    assert preview["ignored_columns"] == ["comment", "points"]
    assert get_ignored_rows(preview) == [[1], [6], [7, 8], [5], [9]]
    assert "Every column and row of the file is used" in open_preview(build_csv(ROWS)).text


def test_wide_sheet_preview_lists_summary_columns_and_unrated_rows(instructor, course):
    file = build_file("author,x,y,Mean,z\na,3,4,3.5,\nb,,,0,\nc,1,5,3,\n")
    preview = ApiTestClient(instructor)("POST", f"courses/{course.pk}/ratings/preview/", file=file, wide=True)
    assert (preview["ignored_columns"], get_ignored_rows(preview)) == (["Mean", "z"], [[3]])


def test_staff_marks_preview_lists_ignored_columns_and_rows(open_preview, instructor, task, learners):
    rows = [(task.title, learners[index].email, score, "Note") for index, score in [(0, 4), (1, ""), (0, 4)]]
    text = build_csv(rows, "task,author,score,remark")
    page = open_preview(text, "staff-marks").text
    assert "“remark”" in page and "were left out: row 3." in page and "count once: row 4." in page
    set_staff_mark(task, author=learners[0], score=2, actor=instructor.user)
    preview = ApiTestClient(instructor)(
        "POST", f"courses/{task.course_id}/staff-marks/preview/", file=build_file(text)
    )
    assert (preview["ignored_columns"], get_ignored_rows(preview)) == (["remark"], [[3], [4]])
    assert (
        preview["count"],
        preview["replaced_count"],
        StaffMark.objects.filter(report__task=task).get().score,
    ) == (1, 1, 2)


def test_staff_mark_that_would_not_count_is_rejected_with_its_row(open_preview, instructor, task, learners):
    override_points(task, author=learners[1], points=50, reason="Late", actor=instructor.user)
    text = build_csv([(task.title, learner.email, 4) for learner in learners], "task,author,score")
    page = open_preview(text, "staff-marks").text
    assert "row 3" in page and "would not count" in page


def test_uploading_again_keeps_counting_absent_learners_as_zero(open_preview, client, instructor, learners):
    import_rows(instructor, ROWS, absent_is_missing=True)
    release_all_marks(instructor)
    task = instructor.course.tasks.get()
    parse_form(open_preview(build_csv(ROWS)), containing="Import the ratings").submit(client)
    assert get_marks_by_member(task)[learners[0].pk].points == 0
    path = f"courses/{task.course_id}/ratings/import/"
    ApiTestClient(instructor)("POST", path, file=build_file(build_csv(ROWS)), low=1, high=5)
    assert get_marks_by_member(task)[learners[0].pk].points == 0
    assert task.marksheets.count() == 1 and task.course.jobs.filter(kind="import").count() == 3
    ApiTestClient(instructor)(
        "POST", path, file=build_file(build_csv(ROWS)), low=1, high=5, absent_is_missing=False
    )
    assert get_marks_by_member(task)[learners[0].pk].status == "waiting"


def test_uploading_tasks_with_different_rules_keeps_each(open_preview, client, instructor, course):
    import_rows(instructor, ROWS, absent_is_missing=True)
    page = open_preview(build_csv(build_rating_rows(tasks=["t1", "t2"])))
    parse_form(page, containing="Import the ratings").submit(client)
    run_jobs()
    rules = dict(course.tasks.filter(is_imported=True).values_list("title", "absent_is_missing"))
    assert rules == {"t1": True, "t2": False}


def test_another_scale_is_rejected_before_a_job_is_queued(open_preview, client, instructor, course):
    import_rows(instructor, ROWS)
    form = parse_form(open_preview(build_csv(ROWS)), containing="Import the ratings")
    assert "first undo that import" in form.submit(client, high_0=10).text
    assert "first undo that import" in open_preview(build_csv([*ROWS, ("t1", "p0", "p5", 9)])).text
    for action in "preview", "import":
        path = f"courses/{course.pk}/ratings/{action}/"
        error = ApiTestClient(instructor).expect_error(
            409, "POST", path, file=build_file(build_csv(ROWS)), low=0, high=10
        )
        assert "on the scale 1 to 5" in error["message"]
    assert course.jobs.filter(kind="import").count() == 1


def test_task_limit_is_checked_in_the_preview(open_preview, course, monkeypatch):
    monkeypatch.setattr(tasks, "MAX_TASK_COUNT", 1)
    make_task(course)
    assert "at most 1 tasks" in open_preview(build_csv(ROWS)).text


def test_failed_import_leaves_the_release_panel_and_can_be_dismissed(client, instructor, task, course):
    job = queue_import(instructor, ROWS)
    make_task(course, title="t1")
    run_job(job.pk)
    run_jobs()
    page = client.get(reverse("ranking", args=[course.pk]))
    assert "a task of its own" in page.text and "Marks waiting for release" in page.text
    page = parse_form(page, containing="Dismiss").submit(client, follow=True)
    assert "a task of its own" not in page.text and "Marks waiting for release" in page.text


def test_failed_marking_job_cannot_be_dismissed(instructor, course):
    job = course.jobs.create(kind="mark", status=Job.Status.FAILED)
    ApiTestClient(instructor).expect_error(409, "POST", f"jobs/{job.pk}/dismiss/")


def test_stale_ratings_confirmation_is_rejected_once(open_preview, client, instructor, course):
    form = parse_form(open_preview(build_csv(ROWS)), containing="Import the ratings")
    import_rows(instructor, build_rating_rows(shift=1))
    page = form.submit(client)
    assert "changed after the preview" in page.text and "Imported before" in page.text
    assert course.jobs.filter(kind="import").count() == 1
    parse_form(page, containing="Import the ratings").submit(client)
    assert course.jobs.filter(kind="import").count() == 2


def test_stale_staff_marks_confirmation_shows_the_newer_mark(
    open_preview, client, instructor, task, learners
):
    text = build_csv([(task.title, learners[0].email, 4)], "task,author,score")
    form = parse_form(open_preview(text, "staff-marks"), containing="Import the staff marks")
    set_staff_mark(task, author=learners[0], score=2.25, actor=instructor.user)
    page = form.submit(client)
    assert "changed after the preview" in page.text and "2.25" in page.text
    assert StaffMark.objects.filter(report__task=task).get().score == 2.25
    parse_form(page, containing="Import the staff marks").submit(client)
    assert StaffMark.objects.filter(report__task=task).get().score == 4
    assert (
        sum("staff mark 4" in entry.text for entry in task.course.audit_entries.filter(member=learners[0]))
        == 1
    )


def test_api_import_checks_the_version_of_its_preview(instructor, course):
    api, body = ApiTestClient(instructor), {"file": build_file(build_csv(ROWS)), "low": 1, "high": 5}
    api.client.defaults["HTTP_IF_MATCH"] = api("POST", f"courses/{course.pk}/ratings/preview/", **body)[
        "version_tag"
    ]
    api("POST", f"courses/{course.pk}/ratings/import/", **body)
    run_jobs()
    api.expect_error(412, "POST", f"courses/{course.pk}/ratings/import/", **body)
    assert not course.uploads.exists()


def test_upload_of_a_queued_import_is_kept_past_its_retention_period(open_preview, instructor, course):
    open_preview(RATINGS_WITH_IGNORED_ROWS)
    queue_import(instructor, ROWS)
    course.uploads.update(created_at=timezone.now() - 2 * RETENTION_PERIOD)
    delete_expired_data()
    run_jobs()
    assert course.tasks.get().reviews.count() == len(ROWS) and not course.uploads.exists()
