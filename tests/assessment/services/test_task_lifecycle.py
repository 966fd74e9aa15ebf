from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from assessment.jobs import scheduler
from assessment.jobs.scheduler import process_task_deadlines
from assessment.models import Job, Marksheet, Review, Task
from assessment.selectors.deadlines import get_learner_deadlines
from assessment.services import task_states
from assessment.services.accommodations import set_excused, set_extension
from assessment.services.allocations.proposals import publish_allocation
from assessment.services.task_states import close_task, open_task, reopen_task, start_reviewing
from assessment.services.tasks import update_task
from courses.exceptions import ActionError
from tests.support.allocations import (
    complete_review,
    get_active_pairs,
    get_active_reviews,
    make_proposed_task,
    make_published_task,
    make_reviewing_task,
)
from tests.support.factories import make_report, make_task, run_jobs

MINUTE, DAY = timedelta(minutes=1), timedelta(days=1)


def advance_and_get_state(task, timestamp):
    with time_machine.travel(timestamp):
        process_task_deadlines()
    task.refresh_from_db()
    return task.state


def test_a_task_follows_its_deadlines(course, learners):
    task = make_published_task(course, state="draft")
    assert advance_and_get_state(task, task.review_by + DAY) == "draft"
    open_task(task=task, actor=None)
    assert advance_and_get_state(task, task.submit_by - MINUTE) == "open"
    assert advance_and_get_state(task, task.submit_by + MINUTE) == "reviewing"
    assert advance_and_get_state(task, task.review_by - MINUTE) == "reviewing"
    assert advance_and_get_state(task, task.review_by + MINUTE) == "closed"
    assert Job.objects.filter(kind="mark").count() == task.revision == 1


@pytest.mark.parametrize("submit_by", [None, timezone.now() - DAY])
def test_opening_needs_deadlines_in_the_future(course, submit_by):
    with pytest.raises(ActionError, match="deadline"):
        open_task(task=make_task(course, "draft", submit_by=submit_by), actor=None)


def test_ending_a_phase_by_hand_moves_its_deadline_and_happens_once(course, learners):
    task = make_published_task(course)
    for transition, deadline in (start_reviewing, "submit_by"), (close_task, "review_by"):
        transition(task=task, actor=None)
        entry_count, moved_deadline = course.audit_entries.count(), getattr(task, deadline)
        transition(task=task, actor=None)
        assert getattr(task, deadline) == moved_deadline <= timezone.now()
        assert course.audit_entries.count() == entry_count


def test_a_task_that_was_never_published_waits_and_then_gets_its_review_time(course, learners):
    task = make_proposed_task(course)
    late = task.review_by + DAY
    assert advance_and_get_state(task, late) == "open"
    with pytest.raises(ActionError, match="Publish the groups first"):
        start_reviewing(task=task, actor=None)
    with time_machine.travel(late, tick=False):
        publish_allocation(task=task, actor=None)
    assert (task.state, task.review_by) == ("reviewing", late + 5 * DAY)


def test_a_deadline_that_was_moved_for_late_groups_stands(course, learners):
    task = make_proposed_task(course)
    postponed_deadline = task.review_by + 30 * DAY
    with time_machine.travel(postponed_deadline - 2 * DAY):
        update_task(task=task, review_by=postponed_deadline, actor=None)
        publish_allocation(task=task, actor=None)
    assert (task.state, task.review_by) == ("reviewing", postponed_deadline)


def test_nobody_loses_their_review_time_while_the_server_is_off(course, learners):
    task, reviewing = make_published_task(course), make_task(course, "reviewing")
    restart_time = task.review_by + DAY
    assert advance_and_get_state(task, restart_time) == "reviewing"
    assert task.review_by >= restart_time + 5 * DAY
    assert advance_and_get_state(reviewing, restart_time) == "closed"


def test_a_task_stays_open_until_the_last_extension_has_run_out(course, learners):
    task = make_reviewing_task(course)
    for learner, days in zip(learners, (2, 9), strict=False):
        set_extension(
            task=task, member=learner, submit_by=None, review_by=task.review_by + days * DAY, actor=None
        )
    set_excused(task=task, member=learners[1], excused=True, actor=None)
    assert advance_and_get_state(task, task.review_by + DAY) == "reviewing"
    assert advance_and_get_state(task, task.review_by + 2 * DAY + MINUTE) == "closed"


def test_one_tasks_failure_does_not_stop_the_rest(course, monkeypatch):
    failing_task, other_task = make_task(course, "reviewing"), make_task(course, "reviewing")
    advance = task_states.advance_task_state
    monkeypatch.setattr(
        scheduler, "advance_task_state", lambda task: 1 / 0 if task == failing_task else advance(task)
    )
    assert advance_and_get_state(other_task, other_task.review_by + DAY) == "closed"
    assert Task.objects.get(pk=failing_task.pk).state == "reviewing"


def test_an_idle_tick_is_two_queries(course, learners, django_assert_num_queries):
    for state in "open", "reviewing", "closed":
        make_task(course, state)
    process_task_deadlines()
    with django_assert_num_queries(2):
        process_task_deadlines()


@pytest.mark.parametrize("task_factory", [make_proposed_task, make_published_task])
def test_nobody_owes_reviews_of_a_task_closed_before_reviewing(course, learners, task_factory):
    task = task_factory(course)
    close_task(task=task, actor=None)
    assert not task.reviews.filter(status__in=Review.REQUIRED_STATUSES).exists()


def test_a_task_closed_by_mistake_reopens_as_it_was(course, learners):
    task = make_reviewing_task(course)
    complete_review(get_active_reviews(task).first())
    initial_pairs = get_active_pairs(task)
    close_task(task=task, actor=None)
    Marksheet.objects.create(task=task, task_revision=1, method="mean", lowest_points=20, weight=1)
    reopen_task(task=task, review_by=timezone.now() + DAY, actor=None)
    assert (task.state, get_active_pairs(task), task.marksheets.count()) == ("reviewing", initial_pairs, 0)
    complete_review(get_active_reviews(task).last())


def test_a_task_closed_before_reviewing_gets_its_groups_back(course, learners):
    task = make_published_task(course)
    initial_pairs, deadlines = (
        get_active_pairs(task),
        {"submit_by": task.submit_by, "review_by": task.review_by},
    )
    close_task(task=task, actor=None)
    reopen_task(task=task, actor=None, **deadlines)
    Job.objects.filter(kind="mark").delete()
    run_jobs()
    assert (task.state, get_active_pairs(task)) == ("open", initial_pairs)


def test_a_released_task_cannot_be_reopened(course):
    task = make_task(course, "closed")
    Marksheet.objects.create(
        task=task, task_revision=0, lowest_points=20, weight=1, released_at=timezone.now()
    )
    with pytest.raises(ActionError, match="released"):
        reopen_task(task=task, review_by=timezone.now() + DAY, actor=None)


def test_after_closing_an_extension_reopens_unfinished_reviews(course, learners):
    task, learner = make_reviewing_task(course), learners[0]
    close_task(task=task, actor=None)
    tomorrow = timezone.now() + DAY
    for review_by, allowed in (tomorrow, True), (None, False):
        set_extension(task=task, member=learner, submit_by=None, review_by=review_by, actor=None)
        assert (
            get_learner_deadlines(task, learner).can_write_review(
                get_active_reviews(task).filter(rater=learner).first()
            )
            is allowed
        )
    with pytest.raises(ActionError, match="no more reports"):
        set_extension(task=task, member=learner, submit_by=tomorrow, review_by=None, actor=None)


def test_excusal_after_closing_recomputes_marks_and_is_logged(course, learners, instructor):
    task = make_task(course, "closed")
    make_report(task, learners[0])
    for _ in range(2):
        set_excused(task=task, member=learners[0], excused=True, actor=instructor.user, reason="Ill")
    entry = course.audit_entries.get()
    assert (entry.member, entry.actor, entry.reason, task.revision) == (
        learners[0],
        instructor.user,
        "Ill",
        1,
    )


def test_an_extension_only_adds_time(course, learners):
    task = make_task(course)
    with pytest.raises(ActionError, match="after the task's own deadline"):
        set_extension(
            task=task, member=learners[0], submit_by=task.submit_by - DAY, review_by=None, actor=None
        )
