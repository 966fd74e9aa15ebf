"""After any sequence of changes the hard rules hold, and a second repair changes nothing."""

import random
from contextlib import suppress

import pytest

from assessment.selectors.allocations.validation import validate_allocation
from assessment.services.accommodations import set_excused
from assessment.services.allocations.blocked_pairs import block_pair
from assessment.services.allocations.manual_edits import replace_rater, swap_learners
from assessment.services.jobs import enqueue_job
from assessment.services.reports import submit_report
from assessment.services.reviews import decline_review
from assessment.services.task_states import start_reviewing
from courses.exceptions import ActionError
from courses.services.members import reinstate_member, withdraw_member
from courses.signals import roster_changed
from tests.support.allocations import (
    complete_review,
    get_active_pairs,
    get_active_reviews,
    make_published_task,
    start_review,
)
from tests.support.factories import make_member, make_report, run_jobs, set_labels

SECTIONS = ["Lab A"] * 4 + ["Lab B"] * 4 + ["Lab A and Lab B"]


@pytest.mark.engine_independent
@pytest.mark.parametrize("seed", [0, 1, 2, 3, 5, 15])
def test_random_changes(course, instructor, seed):
    rng = random.Random(seed)

    def draw_labels():
        return {"section": rng.choice(SECTIONS), "team": rng.choice(["", "Owls", "Jays", "Wrens", "Larks"])}

    for _ in range(rng.randint(8, 24)):
        make_member(course, **draw_labels())
    task = make_published_task(
        course,
        allocation_method="random",
        group_size=rng.choice([1, 3, 4]),
        teams=rng.choice(["apart", "groups", "ignore"]),
        within_section=rng.random() < 0.5,
        equal_workload=rng.random() < 0.5,
    )

    def draw_learner():
        return rng.choice(list(course.members.filter(role="learner").order_by("pk")))

    def draw_review():
        return rng.choice(list(get_active_reviews(task).filter(status="assigned").order_by("pk")))

    def add_learner():
        make_member(course, **draw_labels())
        roster_changed.send(None, course=course)

    def relabel_learner():
        set_labels(draw_learner(), **draw_labels())
        roster_changed.send(None, course=course)

    def write_review():
        rng.choice([start_review, complete_review])(draw_review())
        # A rater with no report becomes available for more reviews, but writing one queues no repair.
        enqueue_job("repair", course=course, task=task)

    actions = [
        add_learner,
        relabel_learner,
        lambda: withdraw_member(draw_learner(), actor=instructor.user),
        lambda: reinstate_member(draw_learner(), actor=instructor.user),
        lambda: set_excused(task=task, member=draw_learner(), excused=rng.random() < 0.4, actor=None),
        lambda: block_pair(
            course=course, first=(review := draw_review()).report.author, second=review.rater, actor=None
        ),
        lambda: swap_learners(task=task, first=draw_learner(), second=draw_learner(), actor=None),
        lambda: replace_rater(task=task, review=draw_review(), rater=draw_learner(), actor=None),
    ]
    for step in range(20):
        if step == 8:
            for learner in course.members.learners().order_by("pk")[2:]:
                make_report(task, learner)
            start_reviewing(task=task, actor=None)
            run_jobs()
            actions += [
                write_review,
                lambda: decline_review(review=draw_review(), reason="conflict"),
                lambda: submit_report(task=task, author=draw_learner(), text="Late."),
            ]
        with suppress(ActionError):
            rng.choice(actions)()
        run_jobs()
        assert [violation for violation in validate_allocation(task) if violation.is_hard] == []
        repaired = get_active_pairs(task)
        enqueue_job("repair", course=course, task=task)
        run_jobs()
        assert get_active_pairs(task) == repaired
