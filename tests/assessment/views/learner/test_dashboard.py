from datetime import UTC, datetime

import time_machine
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from assessment.models import Task, TaskAccommodation
from assessment.services.reviews import save_review_draft
from tests.support.factories import (
    get_time_in_hours,
    make_assigned_review,
    make_course,
    make_learners,
    make_member,
    make_rated_task,
    make_report,
    make_review,
    make_task,
    make_user,
)
from tests.support.pages import build_url, create_signed_in_client, get_response_text
from tests.support.results import mark_and_release


def get_home_page(person):
    return create_signed_in_client(person).get(build_url("home"))


def test_home_lists_the_most_urgent_first_across_courses(course, learners):
    learner = learners[0]
    make_task(course, title="Later essay")
    make_task(course, Task.State.DRAFT, title="Secret")
    other_course = make_course(title="Physics")
    review = make_assigned_review(
        other_course,
        make_member(other_course),
        make_member(other_course, user=learner.user),
        review_by=get_time_in_hours(1),
    )
    make_report(review.task, review.rater)
    response = get_home_page(learner)
    text = get_response_text(response)
    assert text.index("Review 1 report") < text.index("Hand in your report Later essay")
    assert "Secret" not in text
    assert build_url("review", review.token) in response.text


def test_deadlines_are_the_learners_own_in_the_course_time_zone(course, learners):
    # Berlin's clocks go forward between the two deadlines.
    due, extended = datetime(2030, 3, 30, 22, tzinfo=UTC), datetime(2030, 3, 31, 22, tzinfo=UTC)
    task = make_task(course, submit_by=due, review_by=datetime(2030, 4, 9, tzinfo=UTC))
    TaskAccommodation.objects.create(task=task, member=learners[0], submit_by=extended)
    with time_machine.travel(datetime(2030, 3, 30, 12, tzinfo=UTC)):
        for url in (
            build_url("home"),
            build_url("my-course", course.pk),
            build_url("my-task", task.pk),
            build_url("my-report", task.pk),
        ):
            assert "Due Mon 1 Apr 2030, 00:00 (Europe/Berlin)" in get_response_text(
                create_signed_in_client(learners[0]).get(url)
            )
            assert "Due Sat 30 Mar 2030, 23:00 (Europe/Berlin)" in get_response_text(
                create_signed_in_client(learners[1]).get(url)
            )


def test_excused_and_withdrawn_learners_have_nothing_to_do(course, learners):
    review = make_assigned_review(course, learners[0], learners[1])
    TaskAccommodation.objects.create(task=review.task, member=learners[1], excused=True)
    assert "You are up to date" in get_response_text(get_home_page(learners[1]))
    learners[1].withdrawn_at = timezone.now()
    learners[1].save()
    assert "No courses yet" in get_response_text(get_home_page(learners[1]))
    assert create_signed_in_client(learners[1]).get(build_url("review", review.token)).status_code == 404


def test_proposed_reviews_stay_hidden(course, learners):
    task = make_task(course)
    make_report(task, learners[0])
    review = make_review(task, author=learners[0], rater=learners[1])
    client = create_signed_in_client(learners[1])
    assert str(review.token) not in client.get(build_url("my-task", task.pk)).text
    assert client.get(build_url("review", review.token)).status_code == 404


def test_only_those_who_may_are_offered_a_new_course(course, instructor):
    assert "Courses you teach Writing 101" in get_response_text(get_home_page(instructor))
    assert "New course" not in get_response_text(get_home_page(instructor))
    assert "New course" in get_response_text(get_home_page(make_user(can_create_courses=True)))
    assert "New course" in get_response_text(get_home_page(make_user(is_admin=True)))
    assert build_url("join") in get_home_page(make_user()).text


def test_the_method_page_is_public(db):
    assert "How marks are made" in get_response_text(Client().get(build_url("how-marks-are-made")))


def test_queries_do_not_grow_with_the_class(db):
    def count_queries(learner_count, rater_count):
        course = make_course()
        learners = make_learners(course, learner_count)
        closed_task = make_rated_task(course, learners, rater_count=rater_count)
        mark_and_release(make_member(course, "instructor"), closed_task)
        reviewing_task = make_rated_task(
            course, learners, state=Task.State.REVIEWING, rater_count=rater_count
        )
        token = reviewing_task.reviews.filter(rater=learners[0])[0].token
        client = create_signed_in_client(learners[0])
        pages = (
            ("home",),
            ("my-course", course.pk),
            ("my-task", closed_task.pk),
            ("my-report", reviewing_task.pk),
            ("review", token),
        )
        with CaptureQueriesContext(connection) as captured:
            assert all(client.get(build_url(*page)).status_code == 200 for page in pages)
        return len(captured)

    # With fewer than three reviews, a rater's comparison is not computed.
    assert count_queries(5, rater_count=3) == count_queries(25, rater_count=6)


def test_an_inactive_learner_is_told_when_their_reviews_may_be_reassigned(course, learners):
    review = make_assigned_review(
        course, learners[0], learners[1], reviewing_started_at=get_time_in_hours(-24)
    )
    client = create_signed_in_client(review.rater)
    pages = build_url("home"), build_url("my-task", review.task_id)
    assert all("your reviews may go to others" in get_response_text(client.get(page)) for page in pages)
    save_review_draft(review=review, levels=[3], comment="")
    assert not any("may go to others" in get_response_text(client.get(page)) for page in pages)
