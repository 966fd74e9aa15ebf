"""Authorships, review purposes and unsubmitted reports."""

import pytest
from django.db import IntegrityError, transaction

from assessment.models import Report, Review, StaffMark
from assessment.selectors.allocations.status import get_allocation_version
from assessment.selectors.allocations.validation import validate_allocation
from assessment.selectors.dashboard import get_learner_task_status
from assessment.selectors.progress import get_learner_progress_rows, get_task_progress
from assessment.services.appeals import create_appeal
from assessment.services.moderation import set_staff_mark
from assessment.services.reports import submit_report
from assessment.services.task_states import close_task
from assessment.services.tasks import delete_task
from tests.support.allocations import (
    complete_review,
    get_active_reviews,
    make_published_task,
    make_reviewing_task,
)
from tests.support.factories import make_rated_task, make_report, make_review, make_task
from tests.support.results import get_marks_by_member, mark_and_release, recompute_task_marks

OTHER_PURPOSES = [purpose for purpose in Review.Purpose if purpose != Review.Purpose.PEER]


def assert_rejected(function, *arguments, **fields):
    with pytest.raises(IntegrityError), transaction.atomic():
        function(*arguments, **fields)


def test_report_has_any_number_of_authors_and_a_member_one_report_per_task(course, learners):
    task = make_task(course)
    team_report, exemplar = task.reports.create(), task.reports.create()
    team_report.authors.set(learners[:2], through_defaults={"task": task})
    assert (team_report.authors.count(), exemplar.authors.count()) == (2, 0)
    assert_rejected(exemplar.authorships.create, task=task, member=learners[0])
    assert_rejected(exemplar.authorships.create, task=make_task(course), member=learners[0])
    for report in team_report, exemplar:
        with pytest.raises(ValueError, match="values to unpack"):
            _author = report.author


def test_database_rejects_every_way_to_a_peer_review_by_an_author(course, learners):
    task, (author, coauthor, rater) = make_task(course), learners[:3]
    review = make_review(task, author=author, rater=rater)
    authorships, reviews = review.report.authorships, Review.objects.filter(pk=review.pk)
    authorships.create(task=task, member=coauthor)
    assert_rejected(make_review, task, author=author, rater=coauthor)
    assert_rejected(reviews.update, rater=author)
    assert_rejected(authorships.create, task=task, member=rater)
    assert_rejected(authorships.filter(member=coauthor).update, member=rater)
    assert_rejected(reviews.update, report=make_report(task, rater))
    self_review = make_review(task, author=author, rater=author, purpose=Review.Purpose.SELF)
    assert_rejected(Review.objects.filter(pk=self_review.pk).update, purpose=Review.Purpose.PEER)


def test_database_rejects_a_review_in_another_task_than_its_report(course, learners):
    review = make_review(make_task(course), author=learners[0], rater=learners[1])
    assert_rejected(Review.objects.filter(pk=review.pk).update, task=make_task(course))
    assert_rejected(review.report.reviews.create, task=make_task(course), rater=learners[2])


def test_allocated_reports_do_not_count_as_submitted(course, learners, api):
    task = make_published_task(course)
    assert {report.author for report in task.reports.filter(submitted_at=None)} == set(learners)
    assert get_task_progress(task).report_count == 0
    assert get_learner_task_status(task, learners[0]).submitted_at is None
    assert api.get_results(f"tasks/{task.pk}/reports/") == []
    delete_task(task=task, actor=None)
    assert not Report.objects.exists()


def test_submitting_fills_the_allocated_report(course, learners, api):
    task, authors = make_published_task(course), [learners[3], learners[0]]
    for author in authors:
        report = task.reports.get(authors=author)
        version = submit_report(task=task, author=author, text="First.")
        submit_report(task=task, author=author, text="Second.")
        report.refresh_from_db()
        assert (version.report, report.submitted_at) == (report, version.created_at)
    rows = api.get_results(f"tasks/{task.pk}/reports/")
    assert [row["author"]["id"] for row in rows] == [author.pk for author in authors]


def test_appeal_or_removed_staff_mark_leaves_a_report_missing(course, instructor, learners):
    appellant, marked = learners[:2]
    task = make_rated_task(course, learners[2:])
    mark_and_release(instructor, task)
    assert create_appeal(task=task, author=appellant, text="I was ill.").report.author == appellant
    set_staff_mark(task, author=marked, score=4, actor=instructor.user)
    assert StaffMark.objects.get().report.author == marked
    assert get_marks_by_member(task)[marked.pk].status == "staff"
    set_staff_mark(task, author=marked, score=None, actor=instructor.user)
    marks = get_marks_by_member(task)
    assert (marks[appellant.pk].status, marks[marked.pk].status) == ("missing", "missing")


def test_other_purposes_affect_neither_allocation_nor_progress_nor_marks(course, learners):
    def add_other_reviews():
        for purpose in OTHER_PURPOSES:
            make_review(task, author=learners[0], rater=learners[0], purpose=purpose)
            make_review(task, author=learners[0], rater=learners[1], purpose=purpose, score=1)

    def get_allocation_state():
        return (
            get_allocation_version(task),
            validate_allocation(task),
            get_task_progress(task),
            get_learner_progress_rows(task, learners),
            get_learner_task_status(task, learners[0]).reviews,
        )

    def get_outcomes():
        return {
            member_id: (
                mark.points,
                mark.report_mark_or_empty.ratings,
                mark.required_review_count,
                mark.completed_review_count,
            )
            for member_id, mark in recompute_task_marks(task).items()
        }

    task = make_reviewing_task(course)
    for review in get_active_reviews(task):
        complete_review(review)
    expected_state = get_allocation_state()
    add_other_reviews()
    assert get_allocation_state() == expected_state
    close_task(task=task, actor=None)
    outcomes = get_outcomes()
    assert task.reviews.filter(purpose__in=OTHER_PURPOSES).delete()[0]
    assert get_outcomes() == outcomes
