from datetime import timedelta

import pytest
import time_machine

from assessment.models import Review
from assessment.services.allocations.proposals import publish_allocation, request_allocation
from assessment.services.reviews import decline_review, submit_review
from assessment.services.task_states import start_reviewing
from courses.exceptions import ActionError
from tests.support.factories import (
    make_assigned_review,
    make_learners,
    make_report,
    make_review,
    make_task,
    run_jobs,
)


@pytest.mark.parametrize("hours_left", [48, 1])
def test_whoever_declines_gets_another_report(course, hours_left):
    task = make_task(course, max_outside=2)
    learners = make_learners(course, 16)
    for learner in learners:
        make_report(task, learner)
    request_allocation(task=task, actor=None)
    run_jobs()
    publish_allocation(task=task, actor=None)
    start_reviewing(task=task, actor=None)
    run_jobs()
    required_reviews = task.reviews.filter(rater=learners[0], status__in=Review.REQUIRED_STATUSES)
    initial_count = required_reviews.count()
    with time_machine.travel(task.review_by - timedelta(hours=hours_left)):
        for kind in Review.Kind.GROUP, Review.Kind.OUTSIDE:
            decline_review(review=required_reviews.filter(kind=kind).earliest("pk"), reason="conflict")
            run_jobs()
            assert required_reviews.count() == initial_count


def test_declining_is_limited(course, learners):
    review = make_assigned_review(course, learners[0], learners[1])
    other_reviews = []
    for author in learners[2:5]:
        make_report(review.task, author)
        other_reviews.append(make_review(review.task, author=author, rater=review.rater))
    with pytest.raises(ActionError, match="Choose why"):
        decline_review(review=review, reason="bored")
    last_minute = time_machine.travel(review.task.review_by - timedelta(minutes=1))
    with last_minute, pytest.raises(ActionError, match="too close to the deadline"):
        decline_review(review=review, reason="conflict")
    submit_review(review=review, levels=[3])
    with pytest.raises(ActionError, match="already submitted"):
        decline_review(review=review, reason="conflict")
    for other_review in other_reviews[:2]:
        decline_review(review=other_review, reason="cannot-open")
    with pytest.raises(ActionError, match="already swapped 2"):
        decline_review(review=other_reviews[2], reason="cannot-open")
