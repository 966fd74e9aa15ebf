import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from assessment.models import Appeal, Job
from assessment.selectors.rubrics import RubricCriterion, RubricLevel, serialize_criteria
from assessment.services.marks import invalidate_marks
from assessment.services.moderation import override_points, set_staff_mark
from courses.models import Role
from courses.utils.stored_messages import TEXT
from tests.support.factories import (
    make_course,
    make_learners,
    make_member,
    make_rated_task,
    run_jobs,
    set_labels,
)
from tests.support.pages import create_signed_in_client
from tests.support.results import release_all_marks


def count_queries_by_page(learner_count):
    course = make_course()
    instructor, learners = make_member(course, Role.INSTRUCTOR), make_learners(course, learner_count)
    task = make_rated_task(course, learners)
    invalidate_marks(task)
    release_all_marks(instructor)
    for learner in learners[::2]:
        Appeal.objects.create(report=task.reports.get(authors=learner), author=learner, text="Why?")
        override_points(task, author=learner, points=1, reason="Because", actor=instructor.user)
    release_all_marks(instructor)
    pages = {
        **{name: [task.pk] for name in ("marks", "moderation")},
        **{name: [course.pk] for name in ("raters", "ranking", "appeals")},
        "release": [course.pk, 2],
        "rater": [learners[0].pk],
        "report": [task.pk, learners[0].pk],
    }
    client, counts = create_signed_in_client(instructor), {}
    for name, args in pages.items():
        with CaptureQueriesContext(connection) as queries:
            assert client.get(reverse(name, args=args)).status_code == 200
        counts[name] = len(queries)
    return counts


def test_queries_do_not_grow_with_the_class(db):
    small_counts, large_counts = count_queries_by_page(8), count_queries_by_page(60)
    # Loading the members of a collusion ring, if there is one, takes one more query.
    assert all(abs(large_counts[name] - small_counts[name]) <= 1 for name in small_counts), (
        small_counts,
        large_counts,
    )


def test_a_failed_computation_is_shown_as_a_failure_not_as_no_data(course, learners, instructor):
    task = make_rated_task(course, learners)
    invalidate_marks(task)
    Job.objects.update(status=Job.Status.FAILED, error_message=TEXT(text="Out of memory"))
    for name, object_id in (
        ("marks", task.pk),
        ("moderation", task.pk),
        ("raters", course.pk),
        ("ranking", course.pk),
    ):
        page = create_signed_in_client(instructor).get(reverse(name, args=[object_id])).text
        assert "Out of memory" in page and "Try again" in page and 'class="empty"' not in page


@pytest.mark.parametrize("route", ["marks", "moderation", "ranking"])
def test_results_are_searchable_by_section(task, learners, instructor, route):
    set_labels(learners[2], section="Lab B")
    release_all_marks(instructor)
    url = reverse(route, args=[task.course_id if route == "ranking" else task.pk])
    listing = create_signed_in_client(instructor).get(url, {"q": "lab b"}).context["listing"]
    assert [row.member for row in listing.page] == [learners[2]]


def test_only_an_instructor_is_offered_a_release(task, learners, instructor, assistant):
    for learner in learners[:5]:
        set_staff_mark(task, author=learner, score=3, actor=instructor.user)
    run_jobs()
    for url in reverse("course", args=[task.course_id]), reverse("task", args=[task.pk]):
        assert "Check and release marks" in create_signed_in_client(instructor).get(url).text
        page = create_signed_in_client(assistant).get(url).text
        assert "Check the marks" in page and "release marks" not in page
    assert (
        "Release marks" not in create_signed_in_client(assistant).get(reverse("marks", args=[task.pk])).text
    )


@pytest.mark.parametrize(
    ("score", "shown_mark", "points"), [(3.6851, "3.685", "73.7"), (3.69, "3.69", "73.8")]
)
def test_the_shown_mark_gives_the_shown_points(task, learners, instructor, score, shown_mark, points):
    set_staff_mark(task, author=learners[0], score=score, actor=instructor.user)
    release_all_marks(instructor)
    page = create_signed_in_client(learners[0]).get(reverse("my-task", args=[task.pk])).text
    assert f"<dd>{shown_mark}</dd>" in page and f"{points}%" in page


def test_a_custom_rubric_is_not_explained_with_the_default_levels(task, learners, instructor):
    release_all_marks(instructor)
    pages = [
        (learners[0], reverse("my-task", args=[task.pk])),
        (instructor, reverse("report", args=[task.pk, learners[0].pk])),
        (instructor, reverse("ranking", args=[task.course_id])),
    ]
    assert all("Excellent" in create_signed_in_client(member).get(url).text for member, url in pages)
    task.rubrics.update(
        criteria=serialize_criteria(
            [RubricCriterion("Style", (RubricLevel("Unclear"), RubricLevel("Clear")))]
        )
    )
    pages.append((learners[0], reverse("how-marks-are-made")))
    assert not any("Excellent" in create_signed_in_client(member).get(url).text for member, url in pages)


def test_a_large_class_links_to_its_preview(task, instructor, monkeypatch):
    monkeypatch.setattr("assessment.views.staff.marks.MAX_INLINE_PREVIEW_COUNT", 7)
    page = create_signed_in_client(instructor).get(reverse("marks", args=[task.pk])).text
    assert f"preview/?task={task.pk}" in page and "Release marks" not in page
