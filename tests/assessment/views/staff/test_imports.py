import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from assessment.models import Review, StaffMark
from courses.models import Member, Role
from tests.support.factories import make_task, run_jobs
from tests.support.imports import build_csv
from tests.support.pages import create_signed_in_client
from tests.support.results import get_marks_by_member, release_all_marks

PERSON_IDS = ["001", "002", "003", "004", "005", "006"]
ROWS = [
    (task, author, PERSON_IDS[(index + offset) % 6], 4 + index + offset % 2)
    for task in ("t1", "t2")
    for index, author in enumerate(PERSON_IDS)
    for offset in (1, 2, 3)
]
CONFIRMATION_DATA = {"low_0": 0, "high_0": 10, "absent_is_missing": "no", "add_next_task": "on"}


@pytest.fixture
def upload(instructor):
    client = create_signed_in_client(instructor)

    def upload_file(text, import_kind="ratings", query="", confirmation=CONFIRMATION_DATA):
        file = SimpleUploadedFile("file.csv", text.encode())
        preview_url = (
            client.post(reverse(f"{import_kind}-upload", args=[instructor.course_id]), {"file": file}).url
            + query
        )
        page = client.get(preview_url) if confirmation is None else client.post(preview_url, confirmation)
        run_jobs()
        return page

    return upload_file


def test_the_preview_offers_the_observed_range_and_stores_nothing(upload, course):
    page = upload(build_csv(ROWS), confirmation=None).text
    assert 'name="low_0" value="4"' in page and 'name="high_0" value="10"' in page
    assert not course.tasks.exists() and course.members.count() == 1


def test_ratings_give_marks_estimates_a_proposal_and_a_ranking(upload, course, instructor):
    upload(build_csv([*ROWS, ("t1", "001", "guest", 5)]))
    first, second, next_task = course.tasks.all()
    assert (first.title, first.scale_low, first.scale_high, second.title) == ("t1", 0, 10, "t2")
    assert all(
        mark.points == pytest.approx(10 * mark.report_mark.mark, abs=0.005)
        for mark in get_marks_by_member(first).values()
    )
    assert next_task.allocation.is_optimised
    assert course.members.get(name="guest").role == Role.RATER
    ranked_ids = (
        release_all_marks(instructor)
        .course_grades.order_by("rank")
        .values_list("member__student_id", flat=True)
    )
    assert list(ranked_ids) == PERSON_IDS[::-1]


def test_importing_again_adds_and_corrects_but_never_duplicates_or_removes(upload, course):
    upload(build_csv(ROWS))
    analysis_run = course.analysis_runs.get()
    upload(build_csv(ROWS))
    assert course.analysis_runs.get() == analysis_run
    upload(build_csv([("T1", "001", "002", 9), ("t1", "001", "006", 2)]))
    imported = Review.objects.filter(kind="imported")
    assert (imported.count(), course.members.learners().count(), course.tasks.count()) == (
        len(ROWS) + 1,
        6,
        3,
    )
    mark = get_marks_by_member(course.tasks.first())[course.members.get(name="001").pk]
    assert sorted(rating[1] for rating in mark.report_mark.ratings) == [2, 4, 5, 9]


@pytest.mark.parametrize(("answer", "expected_result"), [("no", ("waiting", None)), ("yes", ("missing", 0))])
def test_a_learner_without_ratings_counts_zero_only_when_asked(
    upload, course, learners, answer, expected_result
):
    rows = [
        ("t1", learners[0].email.upper(), learners[1].email, 7),
        ("t1", learners[2].email, learners[1].email, 3),
    ]
    upload(build_csv(rows), confirmation={**CONFIRMATION_DATA, "absent_is_missing": answer})
    marks = get_marks_by_member(course.tasks.first())
    assert marks[learners[0].pk].status == "peers" and course.members.learners().count() == len(learners)
    assert (marks[learners[1].pk].status, marks[learners[1].pk].points) == expected_result


def test_a_score_outside_the_confirmed_scale_names_its_row_and_stores_nothing(upload, course):
    page = upload(build_csv(ROWS), confirmation={**CONFIRMATION_DATA, "high_0": 9}).text
    assert "row 17" in page and 'value="9"' in page
    assert not course.tasks.exists()


def test_unknown_columns_can_be_mapped(upload, course):
    text = build_csv(ROWS, header="Aufgabe,Wer,Von,Note")
    assert "Which column is which" in upload(text, confirmation=None).text
    upload(text, query="?column_task=Aufgabe&column_author=Wer&column_rater=Von&column_score=Note")
    assert (
        Review.objects.filter(
            kind="imported", report__authors__name="001", rater__name="002", score=5
        ).count()
        == 2
    )


def test_a_wide_sheet_is_read(upload, course):
    upload("author,x,y\na,3,4\nb,,9\n", query="?wide=on&task=Poster")
    assert sorted(course.tasks.get(title="Poster").reviews.values_list("score", flat=True)) == [3, 4, 9]


def test_a_file_cannot_write_into_a_task_that_was_not_imported(upload, course):
    task = make_task(course, title="T1")
    assert "a task of its own" in upload(build_csv(ROWS)).text
    assert list(course.tasks.all()) == [task]


def test_an_ambiguous_id_is_rejected(upload, course, learners):
    Member.objects.filter(pk__in=[learners[0].pk, learners[1].pk]).update(student_id="001")
    assert "more than one person" in upload(build_csv(ROWS)).text
    assert not course.tasks.exists()


def test_staff_marks_are_imported_atomically(upload, task, learners):
    valid_rows = [(task.title.upper(), learners[0].email, 4.5), (task.title, learners[1].email, "")]
    page = upload(
        build_csv([*valid_rows, (task.title, learners[2].email, 6)], "task,author,score"), "staff-marks"
    )
    assert "row 4" in page.text and not StaffMark.objects.filter(report__task=task).exists()
    upload(build_csv(valid_rows, "task,author,score"), "staff-marks")
    assert list(StaffMark.objects.filter(report__task=task).values_list("report__authors", "score")) == [
        (learners[0].pk, 4.5)
    ]
    assert get_marks_by_member(task)[learners[0].pk].points == 90
