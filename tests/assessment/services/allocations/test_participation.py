"""Excusal, withdrawal, erasure and declining, and the counts that staff see after them."""

import pytest
from django.urls import reverse

from assessment.selectors.progress import get_learner_progress_rows, get_task_progress
from assessment.services.accommodations import set_excused
from assessment.services.moderation import reopen_review, void_review
from assessment.services.reviews import decline_review
from assessment.services.task_states import close_task
from courses.exceptions import ActionError
from courses.models import Mail
from courses.services.members import reinstate_member, withdraw_member
from peerassess.privacy.erasure import erase_personal_data
from peerassess.privacy.subjects import DataSubject
from tests.support.allocations import (
    complete_review,
    get_active_pairs,
    get_active_reviews,
    get_violations,
    make_published_task,
    make_reviewing_task,
    start_review,
)
from tests.support.factories import make_learners, run_jobs
from tests.support.pages import create_signed_in_client


def set_participation(task, member, *, change, is_participant, actor):
    if change == "excusal":
        set_excused(task=task, member=member, excused=not is_participant, actor=actor)
    else:
        (reinstate_member if is_participant else withdraw_member)(member, actor=actor)
    run_jobs()


def assert_totals_match_rows(task):
    counts, rows = (
        get_task_progress(task),
        get_learner_progress_rows(task, list(task.course.members.learners())),
    )
    assert counts.completed_review_count == sum(row.completed_review_count for row in rows)
    assert counts.required_review_count == sum(row.required_review_count for row in rows)


@pytest.mark.parametrize("change", ["excusal", "withdrawal"])
@pytest.mark.parametrize("has_started", [False, True])
@pytest.mark.parametrize("equal_workload", [False, True])
def test_a_return_takes_back_the_unstarted_substitutes(
    course, instructor, change, has_started, equal_workload
):
    learner = make_learners(course, 12)[0]
    task = make_reviewing_task(course, equal_workload=equal_workload)
    own_reviews = list(get_active_reviews(task).filter(rater=learner))
    if has_started:
        complete_review(own_reviews[0])
        start_review(own_reviews[1])
    set_participation(task, learner, change=change, is_participant=False, actor=instructor.user)
    assert_totals_match_rows(task)
    set_participation(task, learner, change=change, is_participant=True, actor=instructor.user)
    assert len(get_active_pairs(task)) == 60
    assert equal_workload or list(get_active_reviews(task).filter(rater=learner)) == own_reviews
    assert get_active_reviews(task).filter(rater=learner, status="started").count() == has_started
    assert get_violations(task) == {}


@pytest.mark.parametrize("max_outside", [1, 3])
def test_a_return_takes_back_a_substitute_that_was_its_raters_only_review(course, learners, max_outside):
    task = make_reviewing_task(course, group_size=1, outside=1, max_outside=max_outside)
    planned_pairs = get_active_pairs(task)
    for learner in learners:
        for is_participant in False, True:
            set_participation(task, learner, change="excusal", is_participant=is_participant, actor=None)
        assert len(get_active_pairs(task)) == len(planned_pairs)
        assert get_violations(task).keys() <= {"unlinked_groups"}


def test_a_return_before_reviewing_restores_the_groups(course):
    learners = make_learners(course, 8)
    task = make_published_task(course, group_size=3, outside=1)
    memberships = task.group_memberships.order_by("member").values_list(
        "member", "group", "target_rating_count"
    )
    planned_memberships, planned_count = list(memberships.all()), len(get_active_pairs(task))
    for learner in learners:
        for is_participant in False, True:
            set_participation(task, learner, change="excusal", is_participant=is_participant, actor=None)
        assert list(memberships.all()) == planned_memberships
        assert len(get_active_pairs(task)) == planned_count


def test_a_return_leaves_a_started_substitute(course, learners):
    task = make_reviewing_task(course)
    set_participation(task, learners[0], change="excusal", is_participant=False, actor=None)
    substitute, *other_substitutes = get_active_reviews(task).filter(origin="substitute")
    start_review(substitute)
    set_participation(task, learners[0], change="excusal", is_participant=True, actor=None)
    assert other_substitutes
    assert list(get_active_reviews(task).filter(origin="substitute")) == [substitute]


@pytest.mark.parametrize("is_closed", [False, True])
def test_an_excused_learners_draft_is_kept_but_not_owed(course, learners, is_closed):
    task = make_reviewing_task(course)
    draft = get_active_reviews(task).filter(rater=learners[0]).first()
    start_review(draft)
    for review in get_active_reviews(task).exclude(rater=learners[0]):
        complete_review(review)
    if is_closed:
        close_task(task=task, actor=None)
    set_participation(task, learners[0], change="excusal", is_participant=False, actor=None)
    for review in get_active_reviews(task).filter(origin="substitute"):
        complete_review(review)
    assert get_task_progress(task).completed_review_count == get_task_progress(task).required_review_count
    assert_totals_match_rows(task)
    draft.refresh_from_db()
    assert draft.draft["comment"] == "Half a thought"


def test_progress_accounts_for_voided_reviews_and_leavers(course, learners, instructor):
    task = make_reviewing_task(course)
    voided, by_leaver = (get_active_reviews(task).filter(rater=learner).first() for learner in learners[:2])
    complete_review(voided)
    complete_review(by_leaver)
    void_review(voided, actor=instructor.user, reason="Off topic")
    set_participation(task, learners[1], change="withdrawal", is_participant=False, actor=instructor.user)
    assert_totals_match_rows(task)
    page = create_signed_in_client(instructor).get(reverse("task-progress", args=[task.pk])).text
    assert (
        f"{get_task_progress(task).required_review_count - 1} "
        f"not handed in, 0 given to another rater, 1 voided" in page
    )
    assert "1 more was handed in by someone who has left" in page


@pytest.mark.parametrize("is_closed", [False, True])
def test_nobody_owes_a_review_of_an_erased_report(course, learners, instructor, is_closed):
    task, author = make_reviewing_task(course), learners[0]
    started, finished = get_active_reviews(task).filter(report__authors=author)[:2]
    start_review(started)
    complete_review(finished)
    for review in get_active_reviews(task).exclude(report__authors=author):
        complete_review(review)
    if is_closed:
        close_task(task=task, actor=None)
    erase_personal_data(DataSubject.from_member(author), actor=instructor.user)
    close_task(task=task, actor=None)
    run_jobs()
    assert list(get_active_reviews(task).filter(report__authors=author)) == [finished]
    mark = task.marksheets.latest("pk").marks.get(member=started.rater)
    assert mark.completed_review_count == mark.required_review_count > 0


def test_a_decline_that_cannot_be_replaced_is_reported(course, instructor, settings):
    settings.MAIL_ENABLED = True
    make_learners(course, 6)
    task = make_reviewing_task(course, group_size=1, outside=5, max_outside=5)
    review = get_active_reviews(task).first()
    decline_review(review=review, reason="conflict")
    run_jobs()
    for path in reverse("my-task", args=[task.pk]), reverse("review", args=[review.token]):
        assert "No other report was available" in create_signed_in_client(review.rater).get(path).text
    assert Mail.objects.get(subject__contains="No other report").member == review.rater
    page = create_signed_in_client(instructor).get(reverse("task-progress", args=[task.pk])).text
    assert (
        f"{review.rater} declined the report of {review.report.author}, and no other report was available"
        in page
    )
    assert f"{review.report.author} has 4 of 5 raters. The rules allow no further rater." in page


def test_a_replaced_decline_is_not_reported(course, learners):
    task = make_reviewing_task(course)
    review = get_active_reviews(task).first()
    decline_review(review=review, reason="conflict")
    run_jobs()
    review.refresh_from_db()
    assert review.has_replacement is True
    assert get_violations(task) == {}


@pytest.mark.parametrize("change", ["excusal", "withdrawal"])
def test_a_voided_review_is_not_reopened_for_a_rater_who_has_left(course, learners, instructor, change):
    task = make_reviewing_task(course)
    review = get_active_reviews(task).filter(rater=learners[0]).first()
    complete_review(review)
    void_review(review, reason="Off topic", actor=instructor.user)
    set_participation(task, learners[0], change=change, is_participant=False, actor=instructor.user)
    with pytest.raises(ActionError, match="no longer takes part"):
        reopen_review(review, until=task.review_by, actor=instructor.user)
    assert not get_active_reviews(task).filter(rater=learners[0]).exists()


def test_a_review_of_an_erased_report_is_not_reopened(course, learners, instructor):
    task = make_reviewing_task(course)
    review = get_active_reviews(task).filter(report__authors=learners[0]).first()
    complete_review(review)
    void_review(review, reason="Off topic", actor=instructor.user)
    erase_personal_data(DataSubject.from_member(learners[0]), actor=instructor.user)
    with pytest.raises(ActionError, match="erased"):
        reopen_review(review, until=task.review_by, actor=instructor.user)
