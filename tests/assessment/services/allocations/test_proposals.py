from collections import Counter

import numpy as np
import pytest
from django.db.models import F

from assessment.jobs import allocations
from assessment.selectors.allocations.arrays import (
    MemberIndex,
    build_allocation_rules,
    load_learner_estimates,
)
from assessment.selectors.allocations.status import get_allocation
from assessment.selectors.participants import get_participants
from assessment.services.allocations import solver
from assessment.services.allocations.blocked_pairs import block_pair
from assessment.services.allocations.manual_edits import swap_learners
from assessment.services.allocations.proposals import (
    publish_allocation,
    request_allocation,
    request_next_allocation,
    unpublish_allocation,
)
from assessment.services.tasks import update_task
from courses.exceptions import ActionError
from courses.models import Member
from courses.services.members import withdraw_member
from courses.utils.stored_messages import render_message
from optimizer.allocation import compute_allocation
from tests.support.allocations import (
    count_raters_by_author,
    get_active_pairs,
    get_active_reviews,
    get_group_number,
    get_max_outside_review_count,
    has_teammate_pair,
    make_analysis_run,
    make_proposed_task,
    make_published_task,
    make_reviewing_task,
)
from tests.support.factories import make_learners, make_member, make_task, run_jobs, set_labels


def swap_two_learners(task):
    first, second = (task.group_memberships.filter(group=number).first().member for number in (1, 2))
    swap_learners(task=task, first=first, second=second, actor=None)
    run_jobs()
    return first


def test_the_first_task_is_random_and_balanced(course, learners):
    task = make_proposed_task(course)
    assert not task.allocation.is_optimised
    assert set(count_raters_by_author(task).values()) == {5}
    assert set(Counter(rater for _, rater in get_active_pairs(task)).values()) == {5}
    assert Counter(task.group_memberships.values_list("group", flat=True)) == {1: 4, 2: 4, 3: 4, 4: 4}
    assert task.allocation.plan["proposed"]["ratings_per_report"] == 5


def test_later_tasks_give_consistent_raters_more_to_do(course, learners):
    make_analysis_run(course, learners)
    task = make_proposed_task(course)
    workloads = Counter(rater for _, rater in get_active_pairs(task))
    assert task.allocation.is_optimised
    assert {workloads[member.pk] for member in learners[:8]} == {6}
    assert get_max_outside_review_count(task) == 3


def test_a_newcomer_has_no_estimates_and_a_withdrawn_learner_no_group(course, learners):
    analysis_run = make_analysis_run(course, learners[:-1])
    Member.objects.filter(pk=learners[0].pk).update(role="rater")
    estimates = load_learner_estimates(
        MemberIndex.from_task(make_task(course), course.members.learners()), analysis_run
    )
    np.testing.assert_array_equal(estimates.consistency, [2.0] * 7 + [0.4] * 7 + [np.nan])


def test_published_pairs_are_avoided_next_time_but_proposed_ones_are_not(course, learners):
    first, _draft, task = make_published_task(course), make_proposed_task(course), make_task(course)
    member_index = MemberIndex.from_task(task, get_participants(task))
    previous_pairs = build_allocation_rules(member_index, task).previous_pairs
    assert set(map(tuple, member_index.ids[previous_pairs].tolist())) == get_active_pairs(first)


@pytest.mark.parametrize(
    ("method", "is_severity_blind"), [("recommended", False), ("mean", True), ("adaptive", True)]
)
def test_only_the_corrected_mark_is_matched_by_severity(course, learners, method, is_severity_blind):
    task = make_task(course, mark_method=method)
    assert (
        build_allocation_rules(MemberIndex.from_task(task, get_participants(task)), task).severity_blind
        is is_severity_blind
    )


def test_teammates_blocked_pairs_and_sections_are_kept_apart(course, learners):
    for index, learner in enumerate(learners):
        set_labels(learner, team=f"T{index // 2}", section="AB"[index // 8])
    block_pair(course=course, first=learners[2], second=learners[0], actor=None)
    task = make_proposed_task(course, within_section=True, outside=1)
    assert not has_teammate_pair(task)
    assert (
        not get_active_reviews(task)
        .exclude(report__authors__roster_labels__section=F("rater__roster_labels__section"))
        .exists()
    )
    assert not {(learners[0].pk, learners[2].pk), (learners[2].pk, learners[0].pk)} & get_active_pairs(task)


def test_teams_can_be_the_groups_and_stay_as_they_were(course, learners):
    for index, learner in enumerate(learners[:12]):
        set_labels(learner, team=f"T{index // 4}")
    task = make_published_task(course, teams="groups")
    groups = [get_group_number(task, learner) for learner in learners]
    assert [len(set(groups[index : index + 4])) for index in range(0, 16, 4)] == [1, 1, 1, 1]
    set_labels(learners[0], team="T2")
    assert get_group_number(task, learners[0]) == groups[0]


@pytest.mark.parametrize("size", [2, 3, 4, 5, 7])
def test_a_small_class_gets_the_nearest_settings_that_work(course, size):
    make_learners(course, size)
    task = make_published_task(course)
    assert len(count_raters_by_author(task)) == size
    if size < 6:
        assert "The usual settings do not suit this class" in render_message(task.allocation.notices[0])


def test_impossible_settings_get_the_reason_and_the_nearest(course, learners):
    (notice,) = map(render_message, make_proposed_task(course, outside=4, max_outside=2).allocation.notices)
    assert "Your settings cannot be met" in notice
    assert "at most 4 outside reviews per rater" in notice


def test_one_learner_is_too_few(course):
    make_member(course)
    with pytest.raises(ActionError, match="at least two"):
        request_allocation(task=make_task(course), actor=None)
    assert request_next_allocation(course) is None


def test_a_failed_search_leaves_a_valid_allocation(course, learners, monkeypatch):
    def fail_search(*args, method, **options):
        if method != "random":
            raise MemoryError
        return compute_allocation(*args, method=method, **options)

    monkeypatch.setattr(solver, "compute_allocation", fail_search)
    make_analysis_run(course, learners)
    task = make_published_task(course)
    assert set(count_raters_by_author(task).values()) == {5}
    assert not task.allocation.is_optimised
    assert "The search failed" in render_message(task.allocation.notices[0])


def test_new_estimates_renew_the_next_proposal_only_after_a_further_task(course, learners):
    make_reviewing_task(course)
    later, task = make_task(course, "draft", submit_by=None, review_by=None), make_proposed_task(course)
    make_analysis_run(course, learners)
    assert request_next_allocation(course).task == task
    run_jobs()
    assert get_allocation(task).is_optimised
    assert get_allocation(later) is None
    make_analysis_run(course, learners)
    assert request_next_allocation(course) is None


def test_swaps_by_hand_survive_new_estimates_and_roster_changes(course, learners, instructor):
    task = make_proposed_task(course)
    moved = swap_two_learners(task)
    make_analysis_run(course, learners)
    request_next_allocation(course)
    leaver = task.group_memberships.filter(group=3).first().member
    withdraw_member(leaver, actor=instructor.user)
    run_jobs()
    assert get_group_number(task, moved) == 2
    assert not task.reviews.filter(rater=leaver).exists()


def test_changed_settings_outdate_a_proposal(course, learners):
    task = make_proposed_task(course)
    update_task(task=task, mark_method="median", actor=None)
    with pytest.raises(ActionError, match="settings have changed"):
        publish_allocation(task=task, actor=None)
    run_jobs()
    assert publish_allocation(task=task, actor=None).settings["mark_method"] == "median"


def test_publishing_checks_enrolment(course, learners):
    task = make_proposed_task(course)
    Member.objects.filter(pk=learners[0].pk).update(withdrawn_at=task.submit_by)
    newcomer = make_member(course)
    vacancy = get_group_number(task, learners[0])
    publish_allocation(task=task, actor=None)
    assert not any(learners[0].pk in pair for pair in get_active_pairs(task))
    assert get_group_number(task, newcomer) == vacancy
    assert set(count_raters_by_author(task).values()) == {5}


def test_publishing_twice_changes_nothing(course, learners):
    task = make_published_task(course)
    before = get_allocation(task).published_at, get_active_pairs(task), course.audit_entries.count()
    publish_allocation(task=task, actor=None)
    assert (get_allocation(task).published_at, get_active_pairs(task), course.audit_entries.count()) == before
    with pytest.raises(ActionError, match="already published"):
        request_allocation(task=task, actor=None)


def test_a_proposal_that_nobody_saw_is_not_published(course, learners):
    task = make_proposed_task(course)
    previewed_at = get_allocation(task).proposed_at
    request_allocation(task=task, actor=None)
    run_jobs()
    with pytest.raises(ActionError, match="formed again"):
        publish_allocation(task=task, actor=None, proposed_at=previewed_at)


def call_during_solve(monkeypatch, callback):
    def solve(*args, **options):
        monkeypatch.undo()
        proposal = solver.compute_proposal(*args, **options)
        callback()
        return proposal

    monkeypatch.setattr(allocations, "compute_proposal", solve)


def test_the_roster_may_change_during_the_solve(course, learners, monkeypatch):
    call_during_solve(monkeypatch, lambda: (learners[0].delete(), make_learners(course, 2)))
    task = make_proposed_task(course)
    assert set(count_raters_by_author(task)) == set(course.members.values_list("pk", flat=True))
    assert min(count_raters_by_author(task).values()) == 5


def test_a_solve_never_replaces_what_was_published_meanwhile(course, learners, monkeypatch):
    task = make_proposed_task(course)
    before = get_active_pairs(task)
    call_during_solve(monkeypatch, lambda: publish_allocation(task=task, actor=None))
    request_allocation(task=task, actor=None)
    run_jobs()
    assert get_active_pairs(task) == before


def test_groups_can_be_taken_back_until_reviewing_opens(course, learners):
    task = make_published_task(course)
    unpublish_allocation(task=task, actor=None)
    assert get_allocation(task).published_at is None
    with pytest.raises(ActionError, match="Reviewing has opened"):
        unpublish_allocation(task=make_reviewing_task(course), actor=None)
