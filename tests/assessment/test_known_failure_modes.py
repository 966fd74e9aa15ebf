"""Failures known from other peer-assessment tools, each of which spans several services."""

import re

import pytest
from django.db import IntegrityError, transaction

from assessment.services.appeals import answer_appeal
from assessment.services.marks import invalidate_marks
from assessment.services.moderation import reopen_review
from assessment.services.notifications import remind_learners
from assessment.services.task_states import close_task
from courses.models import Mail, Member
from courses.services.members import update_member
from peerassess.lti.models import Platform
from tests.support.allocations import complete_review, get_active_reviews, make_reviewing_task
from tests.support.factories import (
    get_time_in_hours,
    make_rated_task,
    make_report,
    make_review,
    make_task,
    run_jobs,
    set_labels,
)
from tests.support.pages import build_url, create_signed_in_client, get_response_text, get_url_path
from tests.support.results import get_marks_by_member, recompute_task_marks, release_all_marks


def test_the_database_rejects_a_repeated_pair_and_a_self_review(course, learners):
    task, (author, rater) = make_task(course, "reviewing"), learners[:2]
    make_review(task, author=author, rater=rater)
    for invalid_rater in rater, author:
        with pytest.raises(IntegrityError), transaction.atomic():
            make_review(task, author=author, rater=invalid_rater)


def test_a_report_that_nobody_rated_waits_for_staff_under_a_provisional_grade(course, instructor, learners):
    unrated = learners[0]
    invalidate_marks(make_rated_task(course, learners))
    task = make_rated_task(course, learners[1:])
    make_report(task, unrated)
    invalidate_marks(task)
    release_all_marks(instructor)
    staff, learner = create_signed_in_client(instructor), create_signed_in_client(unrated)
    assert "Provisional" in get_response_text(learner.get(build_url("my-course", course.pk)))
    assert staff.get(build_url("moderation", task.pk)).context["listing"].page[0].member == unrated

    staff.post(build_url("staff-mark", task.pk, unrated.pk), {"score": 4})
    release_all_marks(instructor)
    assert get_marks_by_member(task)[unrated.pk].points == 80
    assert "Provisional" not in get_response_text(learner.get(build_url("my-course", course.pk)))


def test_every_mailed_link_opens_for_its_reader_and_changes_no_review(course, instructor, learners, settings):
    settings.MAIL_ENABLED = True
    task = make_reviewing_task(course)
    remind_learners(task=task, actor=instructor.user)
    for review in get_active_reviews(task):
        complete_review(review)
    close_task(task=task, actor=instructor.user)
    release_all_marks(instructor)
    run_jobs()
    reopen_review(get_active_reviews(task)[0], until=get_time_in_hours(5), actor=instructor.user)
    appeal = task.reports.get(authors=learners[0]).appeals.create(author=learners[0], text="Why?")
    answer_appeal(appeal, answer="Because.", actor=instructor.user)

    before = list(get_active_reviews(task).values())
    assert len({mail.key.partition(":")[0] for mail in Mail.objects.all()}) >= 5
    for mail in Mail.objects.select_related("member__user"):
        (link,) = re.findall(r"https?://\S+", mail.body)
        assert create_signed_in_client(mail.member).get(get_url_path(link)).status_code == 200, link
    assert list(get_active_reviews(task).values()) == before


def test_changing_teams_leaves_a_closed_task_as_it_was(course, instructor, learners):
    for index, learner in enumerate(learners):
        set_labels(learner, team=f"T{index // 4}")
    task = make_reviewing_task(course, teams="groups", outside=1)
    for review in get_active_reviews(task):
        complete_review(review)
    close_task(task=task, actor=instructor.user)

    def get_task_state(marks):
        mark_values = {
            member: (mark.points, mark.report_mark_or_empty.rating_count, mark.completed_review_count)
            for member, mark in marks.items()
        }
        return (
            mark_values,
            list(get_active_reviews(task).values()),
            list(task.group_memberships.order_by("pk").values()),
        )

    before = get_task_state(get_marks_by_member(task))
    update_member(learners[0], team="T1", actor=instructor.user)
    assert Member.objects.get(pk=learners[0].pk).team == "T1"
    assert get_task_state(recompute_task_marks(task)) == before


def test_sending_marks_to_an_lms_warns_first(course, instructor, learners):
    platform = Platform.objects.create(name="LMS", issuer="https://lms.invalid", client_id="1")
    link = platform.links.create(
        course=course, deployment_id="1", context_id="1", line_items_url=platform.issuer
    )
    link.memberships.create(member=learners[0], subject="1", role="learner")
    invalidate_marks(make_rated_task(course, learners))
    release_all_marks(instructor)
    assert "your edit will be overwritten" in get_response_text(
        create_signed_in_client(instructor).get(build_url("lms-grade", course.pk))
    )
    assert not course.jobs.filter(kind="lms-marks").exists()
