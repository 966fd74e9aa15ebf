import random
from collections import Counter
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from assessment.jobs import allocations as allocation_jobs
from assessment.jobs.scheduler import process_task_deadlines
from assessment.models import Review
from assessment.selectors.allocations.validation import validate_allocation
from assessment.selectors.participants import get_participants
from assessment.services.accommodations import set_excused, set_extension
from assessment.services.allocations import repair_plan
from assessment.services.allocations.blocked_pairs import block_pair
from assessment.services.allocations.repair import reassign_idle_raters
from assessment.services.jobs import enqueue_job
from assessment.services.reports import submit_report
from assessment.services.reviews import decline_review
from assessment.services.tasks import update_task
from courses.exceptions import ActionError
from courses.models import Mail, Member
from courses.services.members import reinstate_member, withdraw_member
from courses.signals import roster_changed
from tests.support.allocations import (
    complete_review,
    count_raters_by_author,
    get_active_pairs,
    get_active_reviews,
    get_group_number,
    get_max_outside_review_count,
    has_teammate_pair,
    make_published_task,
    make_reviewing_task,
    start_review,
)
from tests.support.factories import make_member, make_review, run_jobs, set_labels


def submit_report_and_run_jobs(task, learner):
    submit_report(task=task, author=learner, text="Better late than never.")
    run_jobs()


def add_learner(course, **fields):
    newcomer = make_member(course, **fields)
    roster_changed.send(None, course=course)
    run_jobs()
    return newcomer


def get_review_statuses(task, **filters):
    return set(task.reviews.filter(**filters).values_list("status", flat=True))


def test_nobody_owes_a_review_of_a_missing_report(course, learners):
    task = make_reviewing_task(course, non_submitters=learners[:2])
    assert get_review_statuses(task, report__authors__in=learners[:2]) == {"cancelled"}
    assert count_raters_by_author(task) == {member.pk: 5 for member in learners[2:]}


def test_a_late_author_is_added_on_both_sides_without_disturbing_started_reviews(course, learners, settings):
    settings.MAIL_ENABLED = True
    late = learners[0]
    task = make_reviewing_task(course, non_submitters=[late])
    for review in get_active_reviews(task).exclude(rater=late)[:20]:
        start_review(review)
    before = get_active_pairs(task)
    submit_report_and_run_jobs(task, late)
    assert before < get_active_pairs(task)
    assert count_raters_by_author(task)[late.pk] == get_active_reviews(task).filter(rater=late).count() == 5
    assert get_active_reviews(task).filter(report__authors=late, kind="group").count() == 3
    assert Mail.objects.filter(subject__contains="A new review").count() == 5


def test_a_newcomer_joins_a_group_before_reviewing_opens(course, learners):
    task = make_published_task(course)
    before = get_active_pairs(task)
    newcomer = add_learner(course)
    assert before < get_active_pairs(task)
    assert task.group_memberships.filter(group=get_group_number(task, newcomer)).count() == 5
    assert count_raters_by_author(task)[newcomer.pk] == 5


def test_a_newcomer_joins_their_team_where_teams_are_the_groups(course, learners):
    for index, learner in enumerate(learners):
        set_labels(learner, team=f"T{index // 4}")
    task = make_published_task(course, teams="groups")
    assert get_group_number(task, add_learner(course, team="T2")) == get_group_number(task, learners[8])


def test_a_newcomer_in_review_week_takes_part_once_they_submit(course, learners):
    task = make_reviewing_task(course)
    newcomer = add_learner(course)
    assert not any(newcomer.pk in pair for pair in get_active_pairs(task))
    submit_report_and_run_jobs(task, newcomer)
    assert set(count_raters_by_author(task).values()) == {5}
    assert get_active_reviews(task).filter(rater=newcomer).count() == 3


def test_a_leavers_open_reviews_are_reassigned_and_come_back_with_them(course, learners, instructor):
    task, leaver = make_reviewing_task(course), learners[0]
    submitted, started = get_active_reviews(task).filter(rater=leaver)[:2]
    leaver_review = get_active_reviews(task).filter(report__authors=leaver).first()
    complete_review(submitted), start_review(started), start_review(leaver_review)
    withdraw_member(leaver, actor=instructor.user)
    run_jobs()
    assert list(get_active_reviews(task).filter(rater=leaver)) == [submitted]
    assert list(get_active_reviews(task).filter(report__authors=leaver)) == [leaver_review]
    assert {count_raters_by_author(task)[member.pk] for member in learners[1:]} == {5}
    reinstate_member(leaver, actor=instructor.user)
    run_jobs()
    assert count_raters_by_author(task)[leaver.pk] == 5


def test_an_excused_learner_owes_nothing_until_the_excusal_ends(course, learners):
    task, learner = make_reviewing_task(course), learners[0]
    set_excused(task=task, member=learner, excused=True, actor=None)
    assert not any(learner.pk in pair for pair in get_active_pairs(task))
    run_jobs()
    assert set(count_raters_by_author(task).values()) == {5}
    set_excused(task=task, member=learner, excused=False, actor=None)
    run_jobs()
    assert (
        count_raters_by_author(task)[learner.pk]
        == get_active_reviews(task).filter(rater=learner).count()
        == 5
    )


@pytest.mark.parametrize("kind", ["group", "outside"])
def test_declining_gives_the_report_a_rater_and_the_rater_a_report(course, learners, kind):
    task = make_reviewing_task(course)
    review = get_active_reviews(task).filter(kind=kind).first()
    decline_review(review=review, reason="conflict", note="")
    run_jobs()
    assert (
        count_raters_by_author(task)[review.report.author.pk]
        == get_active_reviews(task).filter(rater=review.rater).count()
        == 5
    )
    assert (review.report.author.pk, review.rater_id) not in get_active_pairs(task)
    before = get_active_pairs(task)
    enqueue_job("repair", course=course, task=task)
    run_jobs()
    assert get_active_pairs(task) == before


def test_only_inactive_raters_lose_their_reviews_half_way(course, learners):
    inactive, started, extended, idle_author = learners[:4]
    task = make_reviewing_task(course, non_submitters=[inactive, started, extended])
    start_review(get_active_reviews(task).filter(rater=started).first())
    set_extension(
        task=task, member=extended, submit_by=timezone.now() + timedelta(5), review_by=None, actor=None
    )
    for days, expired in (3, set()), (4, {inactive.pk}):
        with time_machine.travel(task.submit_by + timedelta(days)):
            process_task_deadlines()
            run_jobs()
        assert set(task.reviews.filter(status="expired").values_list("rater", flat=True)) == expired
    assert get_review_statuses(task, rater=idle_author) <= {"assigned", "cancelled"}
    assert set(count_raters_by_author(task).values()) == {5}
    with time_machine.travel(task.submit_by + timedelta(5)):
        submit_report_and_run_jobs(task, inactive)
    assert "expired" not in get_review_statuses(task)


def test_staff_can_reassign_an_idle_rater_and_an_extension_undoes_it(course, learners):
    task, idle = make_reviewing_task(course), learners[0]
    assert reassign_idle_raters(task=task, member=idle, actor=None) == 1
    run_jobs()
    assert get_review_statuses(task, rater=idle) == {"expired"}
    assert set(count_raters_by_author(task).values()) == {5}
    set_extension(task=task, member=idle, submit_by=None, review_by=task.review_by + timedelta(1), actor=None)
    assert get_review_statuses(task, rater=idle) == {"assigned"}
    with pytest.raises(ActionError, match="nothing to reassign"):
        reassign_idle_raters(task=task, member=idle, actor=None)


def test_a_review_that_nobody_can_take_stays_until_the_cap_is_raised(course, learners):
    task, idle = make_reviewing_task(course, max_outside=2), learners[0]
    reassign_idle_raters(task=task, member=idle, actor=None)
    run_jobs()
    assert get_review_statuses(task, rater=idle) == {"assigned"}
    assert get_max_outside_review_count(task) == 2
    update_task(task=task, max_outside=3, actor=None)
    reassign_idle_raters(task=task, member=idle, actor=None)
    run_jobs()
    assert get_review_statuses(task, rater=idle) == {"expired"}


def test_nobody_is_given_a_review_minutes_before_their_deadline(course, learners):
    task = make_reviewing_task(course, non_submitters=learners[:1])
    before = get_active_pairs(task)
    with time_machine.travel(task.review_by - timedelta(minutes=10)):
        submit_report_and_run_jobs(task, learners[0])
    assert get_active_pairs(task) == before


def test_blocking_a_pair_parts_them_unless_the_review_is_started(course, learners):
    task = make_reviewing_task(course)
    review = get_active_reviews(task).filter(kind="group").first()
    start_review(review)
    block_pair(course=course, first=review.report.author, second=review.rater, actor=None)
    run_jobs()
    assert get_review_statuses(task, report__authors=review.report.author, rater=review.rater) == {"started"}
    assert get_review_statuses(task, report__authors=review.rater, rater=review.report.author) == {
        "cancelled"
    }
    assert set(count_raters_by_author(task).values()) == {5}


def test_a_cancelled_review_that_returns_is_the_replacement_for_a_declined_one(course, learners):
    task = make_reviewing_task(course)
    declined = get_active_reviews(task).filter(kind="outside").first()
    rater, before = declined.rater, get_active_reviews(task).filter(rater=declined.rater).count()
    underrated_author = next(
        member
        for member in learners
        if member != rater and (member.pk, rater.pk) not in get_active_pairs(task)
    )
    task.group_memberships.filter(member=underrated_author).update(target_rating_count=6)
    returning = make_review(task, author=underrated_author, rater=rater, status="cancelled")
    decline_review(review=declined, reason="conflict")
    run_jobs()
    assert returning in get_active_reviews(task)
    assert get_active_reviews(task).filter(rater=rater).count() == before


def test_a_review_started_while_the_repair_computes_is_kept(course, learners, monkeypatch):
    task, idle = make_reviewing_task(course), learners[0]
    compute_plan = repair_plan.compute_repair_plan

    def compute_plan_and_start_review(snapshot, **options):
        monkeypatch.undo()
        plan = compute_plan(snapshot, **options)
        start_review(Review.objects.get(pk=snapshot.reviews.ids[plan.expire][0]))
        return plan

    monkeypatch.setattr(allocation_jobs, "compute_repair_plan", compute_plan_and_start_review)
    before = get_active_pairs(task)
    reassign_idle_raters(task=task, member=idle, actor=None)
    run_jobs()
    assert get_active_pairs(task) == before
    assert get_review_statuses(task, rater=idle) == {"assigned", "started"}


@pytest.mark.engine_independent
@pytest.mark.parametrize("seed", range(4))
def test_the_rules_hold_after_many_changes_during_reviewing(course, learners, instructor, seed):
    rng = random.Random(seed)
    for index, learner in enumerate(learners):
        set_labels(learner, team=f"T{index // 2}")
    task = make_reviewing_task(course, non_submitters=rng.sample(learners, 5), group_size=[4, 1, 3, 4][seed])
    events = [
        lambda member: submit_report(task=task, author=member, text="Late."),
        lambda member: submit_report(task=task, author=add_learner(course, team="T1"), text="New."),
        lambda member: withdraw_member(member, actor=instructor.user),
        lambda member: reinstate_member(member, actor=instructor.user),
        lambda member: set_excused(task=task, member=member, excused=rng.random() < 0.5, actor=None),
        lambda member: reassign_idle_raters(task=task, member=member, actor=None),
        lambda member: [
            decline_review(review=review, reason="conflict", note="")
            for review in get_active_reviews(task).filter(rater=member)[:1]
        ],
    ]
    for _ in range(20):
        rng.choice([start_review, complete_review])(
            rng.choice(list(get_active_reviews(task).filter(status="assigned")))
        )
        rows, finished = set(task.reviews.all()), set(task.reviews.filter(status="submitted"))
        started = list(task.reviews.filter(status="started").values_list("pk", flat=True))
        try:
            rng.choice(events)(Member.objects.get(pk=rng.choice(learners).pk))
        except ActionError:
            continue
        run_jobs()
        assert rows <= set(task.reviews.all())
        assert finished == set(task.reviews.filter(status="submitted"))
        assert get_review_statuses(task, pk__in=started, rater__in=get_participants(task)) <= {
            "started",
            "declined",
        }
        declined = Counter(task.reviews.filter(status="declined", kind="group").values_list("rater"))
        outside = Counter(get_active_reviews(task).filter(kind="outside").values_list("rater"))
        assert max((outside - declined).values()) <= 3
        assert not has_teammate_pair(task)
        assert not [violation for violation in validate_allocation(task) if violation.is_hard]
        assert (
            not get_active_reviews(task)
            .exclude(report__authors__in=task.reports.submitted().values("authors"))
            .exists()
        )
        assert (
            not get_active_reviews(task)
            .filter(status__in=Review.OPEN_STATUSES)
            .exclude(rater__withdrawn_at=None)
            .exists()
        )
