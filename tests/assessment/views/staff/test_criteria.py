import csv
import io

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from assessment.api.criteria import TaskCriterionStatisticsSerializer
from assessment.models import ReportMark, ReviewRevision, StaffMark, Task
from assessment.selectors.criterion_statistics import compute_criterion_statistics
from assessment.selectors.rubrics import RubricCriterion, RubricLevel
from assessment.services.moderation import set_comment_hidden, void_review
from tests.support.criteria import (
    CRITERIA,
    add_submitted_review,
    get_review,
    make_criterion_task,
    revise_review,
)
from tests.support.factories import make_learners, make_rated_task, make_task
from tests.support.pages import build_url, create_signed_in_client, get_response_text
from tests.support.results import mark_and_release

VALUES_BY_PAIR = {
    (0, 1): [(1, "=SUM(A1)"), 1, "", "Line one\nline two"],
    (0, 2): [3, 1, "Shorten it."],
    (0, 3): [3, 1],
    (1, 0): [2, 1],
    (1, 2): [3, 2],
    (2, 0): [3, 2],
}


@pytest.fixture
def task(course, learners):
    return make_criterion_task(course, learners, VALUES_BY_PAIR)


def download_rows(instructor, route, release):
    response = create_signed_in_client(instructor).get(build_url(route, instructor.course_id, release.number))
    return list(csv.DictReader(io.StringIO(response.getvalue().decode("utf-8-sig"), newline="")))


def select_cells(rows, *names, **filters):
    return [tuple(row[name] for name in names) for row in rows if filters.items() <= row.items()]


def test_the_statistics_match_a_worked_example(task, learners, assistant):
    """Levels 1, 2 and 3 are worth 0, 50 and 100.

    Argument: the reports have (0, 100, 100), (50, 100) and (100). The mean is 450 / 6 = 75. The four pairs
    differ by 100, 100, 0 and 50: 62.5 on average, and one in four agrees.
    Sources: (0, 0, 0), (0, 50) and (50). The mean is 100 / 6. The pairs differ by 0, 0, 0 and 50.
    """
    data = TaskCriterionStatisticsSerializer(compute_criterion_statistics(task)).data
    names = "rating_count", "mean_percent", "pair_count", "disagreement_percent", "same_level_percent"
    argument, sources = data["criteria"]
    assert [argument[name] for name in names] == [6, 75, 4, 62.5, 25]
    assert [sources[name] for name in names] == pytest.approx([6, 100 / 6, 4, 12.5, 75])
    assert [level["count"] for level in argument["levels"]] == [1, 1, 4]
    assert (data["weakest"], data["most_disputed"]) == ([sources["id"]], [argument["id"]])
    disputes = [(row["author"]["id"], round(row["disagreement_percent"])) for row in data["disputed_reports"]]
    assert disputes == [(learners[0].pk, 67), (learners[1].pk, 50), (learners[1].pk, 50)]
    text = get_response_text(create_signed_in_client(assistant).get(build_url("task-criteria", task.pk)))
    assert "The class was weakest in Sources Raters disagreed most on Argument" in text
    assert "Strong 67% (4) Sound 17% (1) Weak 17% (1)" in text


def test_only_the_latest_revisions_of_submitted_peer_reviews_count(task, learners, instructor):
    revise_review(get_review(task, learners[0], learners[1]), instructor, 2, 1)
    void_review(get_review(task, learners[2], learners[0]), reason="Copied", actor=instructor.user)
    for rater, purpose in (instructor, "staff"), (learners[0], "self"):
        add_submitted_review(
            task, author=learners[0], rater=rater, purpose=purpose, score=1, answers=[1, 1, None]
        )
    assert [share.count for share in compute_criterion_statistics(task).criteria[0].levels] == [0, 2, 3]
    task.is_staff_only = True
    staff_review = task.reviews.get(purpose="staff")
    StaffMark.objects.create(report=staff_review.report, score=1, revision=staff_review.revisions.get())
    assert [share.count for share in compute_criterion_statistics(task).criteria[0].levels] == [1, 0, 0]


def test_points_space_the_levels_and_are_exported(course, learners, instructor):
    levels = tuple(RubricLevel(f"Level {points}", points=points) for points in (0, 8, 10))
    criteria = [RubricCriterion("Argument", levels), RubricCriterion("Sources", levels), CRITERIA[2]]
    task = make_criterion_task(course, learners, {(0, 1): [2, 2], (0, 2): [3, 3]}, criteria=criteria)
    statistics = compute_criterion_statistics(task)
    assert (statistics.criteria[0].mean_percent, statistics.criteria[0].disagreement_percent) == (90, 20)
    assert statistics.weakest == statistics.most_disputed == ()
    rows = download_rows(instructor, "export-criteria", mark_and_release(instructor, task))
    assert select_cells(rows, "mean_level", "mean_points") == [("2.5", "9.0")] * 2


def test_a_task_without_ratings_or_a_rubric_says_so(course, instructor):
    client, task = create_signed_in_client(instructor), make_task(course)
    assert "once reviews are submitted" in client.get(build_url("task-criteria", task.pk)).text
    task.rubrics.all().delete()
    Task.objects.update(is_imported=True)
    assert "has no rubric" in client.get(build_url("task-criteria", task.pk)).text


def test_the_exports_hold_what_was_released(task, learners, instructor):
    first_release = mark_and_release(instructor, task)
    revise_review(get_review(task, learners[0], learners[1]), instructor, (2, "Better."), 1)
    second_release = mark_and_release(instructor)
    set_comment_hidden(get_review(task, learners[0], learners[2]), hidden=True, actor=instructor.user)

    rows = download_rows(instructor, "export-reviews", first_release)
    columns = "criterion", "level", "level_label", "score", "comment"
    assert select_cells(rows, *columns, author=learners[0].name, rater_email=learners[1].email) == [
        ("Argument", "1", "Weak", "", "'=SUM(A1)"),
        ("Sources", "1", "Absent", "", ""),
        ("", "", "", "1.0", "Line one\nline two"),
    ]
    assert select_cells(rows, "comment", "comment_hidden", criterion="What should change?") == [
        ("Shorten it.", "1")
    ]
    assert len(select_cells(rows, criterion="", role="peer")) == len(VALUES_BY_PAIR)
    assert select_cells(
        download_rows(instructor, "export-reviews", second_release), "level", comment="Better."
    ) == [("2",)]
    for release, expected in (first_release, "2.333"), (second_release, "2.667"):
        rows = download_rows(instructor, "export-criteria", release)
        assert select_cells(rows, "criterion", "ratings", "mean_level", email=learners[0].email) == [
            ("Argument", "3", expected),
            ("Sources", "3", "1.0"),
        ]


def test_the_exports_hold_the_released_staff_review(task, learners, instructor):
    release = mark_and_release(instructor, task)
    answers = [(2, "Fair."), 2, None]
    revision = add_submitted_review(
        task, author=learners[1], rater=instructor, purpose="staff", score=3, answers=answers
    )
    assert select_cells(download_rows(instructor, "export-reviews", release), role="staff") == []
    ReportMark.objects.filter(report__authors=learners[1]).update(staff_revision=revision, staff_score=3)
    rows = download_rows(instructor, "export-reviews", release)
    assert select_cells(rows, "level", "comment", role="staff", criterion="Argument") == [("2", "Fair.")]
    rows = download_rows(instructor, "export-criteria", release)
    assert select_cells(rows, "mean_level", "staff_level", email=learners[1].email)[0] == ("2.5", "2.0")


def test_an_imported_task_exports_one_row_per_rating(course, learners, instructor):
    task = make_rated_task(course, learners)
    ReviewRevision.objects.all().delete()
    task.reviews.update(revision=0, comment="")
    Task.objects.update(is_imported=True)
    release = mark_and_release(instructor, task)
    rows = download_rows(instructor, "export-reviews", release)
    assert sorted(float(row["score"]) for row in rows) == sorted(task.reviews.values_list("score", flat=True))
    assert download_rows(instructor, "export-criteria", release) == []


def test_query_counts_do_not_grow_with_the_class(course, learners, instructor):
    def count_queries(task):
        release = mark_and_release(instructor, task)
        client = create_signed_in_client(instructor)
        urls = [
            build_url(route, course.pk, release.number) for route in ("export-criteria", "export-reviews")
        ]
        with CaptureQueriesContext(connection) as queries:
            assert all(client.get(url).getvalue() for url in [*urls, build_url("task-criteria", task.pk)])
        return len(queries)

    small_task = make_rated_task(course, learners)
    expected = count_queries(small_task)
    course.releases.all().delete()
    small_task.delete()
    assert count_queries(make_rated_task(course, [*learners, *make_learners(course, 40)])) == expected
