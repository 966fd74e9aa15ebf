from datetime import timedelta

import pytest
import time_machine

from assessment.jobs.scheduler import process_task_deadlines
from assessment.services.accommodations import set_excused, set_extension
from assessment.services.notifications import remind_learners
from assessment.services.task_states import open_task
from courses.exceptions import ActionError
from courses.formats.dates import format_course_datetime
from courses.models import Mail
from tests.support.allocations import complete_review, get_active_reviews, make_reviewing_task
from tests.support.factories import make_report, make_task

HOUR = timedelta(hours=1)


@pytest.fixture(autouse=True)
def mail_server(settings):
    settings.MAIL_ENABLED = True


def get_recipients(subject_fragment):
    return [
        mail.member for mail in Mail.objects.filter(subject__contains=subject_fragment).order_by("member")
    ]


def run_scheduler_at(timestamp):
    with time_machine.travel(timestamp):
        process_task_deadlines()
        process_task_deadlines()


def test_every_message_quotes_its_readers_own_deadline(course, learners):
    task, extended = make_task(course, "draft", title="100% effort"), learners[0]
    extended_deadline = task.submit_by + 48 * HOUR
    set_extension(task=task, member=extended, submit_by=extended_deadline, review_by=None, actor=None)
    open_task(task=task, actor=None)
    remind_learners(task=task, actor=None)
    run_scheduler_at(extended_deadline - 20 * HOUR)
    assert get_recipients("is open") == learners
    bodies = [mail.body for mail in extended.mail.all()]
    assert len(bodies) == 3
    assert all(format_course_datetime(extended_deadline, course) in body for body in bodies)
    assert not any(format_course_datetime(task.submit_by, course) in body for body in bodies)


def test_only_those_behind_are_reminded_and_only_once(course, learners):
    task = make_task(course, "draft")
    open_task(task=task, actor=None)
    make_report(task, learners[0])
    set_excused(task=task, member=learners[1], excused=True, actor=None)
    run_scheduler_at(task.submit_by - 25 * HOUR)
    assert get_recipients("is due") == []
    run_scheduler_at(task.submit_by - 23 * HOUR)
    run_scheduler_at(task.submit_by - HOUR)
    assert get_recipients("is due") == learners[2:]


def test_no_reminder_goes_out_for_a_deadline_missed_while_the_server_was_off(course, learners, instructor):
    task = make_task(course, "draft")
    open_task(task=task, actor=None)
    run_scheduler_at(task.submit_by + HOUR)
    assert get_recipients("is due") == []
    assert get_recipients("waiting for its groups") == [instructor]


def test_raters_are_notified_of_their_reviews_and_of_no_other_learner(course, learners):
    task = make_reviewing_task(course, non_submitters=learners[:1])
    assert get_recipients("are ready") == learners
    assert [mail.member for mail in Mail.objects.filter(body__contains="may go to other")] == learners[:1]
    for review in get_active_reviews(task).filter(rater=learners[1]):
        complete_review(review)
    run_scheduler_at(task.review_by - 23 * HOUR)
    assert get_recipients("are due") == [learners[0], *learners[2:]]
    assert not Mail.objects.filter(body__contains="Person").exists()


def test_pressing_remind_twice_sends_one_message(course, learners, settings):
    task = make_task(course)
    make_report(task, learners[0])
    assert [remind_learners(task=task, actor=None) for _ in range(2)] == [7, 7]
    assert get_recipients("is due") == learners[1:]
    settings.MAIL_ENABLED = False
    with pytest.raises(ActionError, match="no mail server"):
        remind_learners(task=task, actor=None)
