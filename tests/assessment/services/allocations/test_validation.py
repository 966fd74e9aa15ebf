"""An allocation meets its settings where it can, and names the people concerned where it cannot."""

from datetime import timedelta

import pytest
import time_machine
from django.urls import reverse

from assessment.models import BlockedPair
from assessment.selectors.allocations.status import is_allocation_published
from assessment.services.allocations import repair
from assessment.services.allocations.blocked_pairs import block_pair
from assessment.services.allocations.manual_edits import replace_rater, swap_learners
from assessment.services.allocations.proposals import publish_allocation
from courses.exceptions import ActionError
from courses.services.members import withdraw_member
from tests.support.allocations import (
    count_raters_by_author,
    count_workloads,
    get_active_pairs,
    get_active_reviews,
    get_group_members,
    get_group_number,
    get_violations,
    make_analysis_run,
    make_proposed_task,
    make_published_task,
    make_reviewing_task,
)
from tests.support.api import ApiTestClient
from tests.support.factories import make_learners, make_member, make_report, run_jobs, set_labels
from tests.support.pages import create_signed_in_client


def make_sections(course, sizes):
    return {name: [make_member(course, section=name) for _ in range(size)] for name, size in sizes.items()}


def get_groups(task):
    numbers = task.group_memberships.values_list("group", flat=True)
    return {frozenset(get_group_members(task, number)) for number in numbers}


@pytest.mark.parametrize("make_staged_task", [make_proposed_task, make_published_task, make_reviewing_task])
def test_a_default_allocation_has_no_violation(course, learners, make_staged_task):
    assert get_violations(make_staged_task(course)) == {}


@pytest.mark.parametrize("missing_count", [0, 5])
def test_nobody_is_idle_without_groups(course, learners, missing_count):
    make_analysis_run(course, learners)
    task = make_reviewing_task(
        course, non_submitters=learners[:missing_count], group_size=1, outside=3, max_outside=6
    )
    assert {learner.pk for learner in learners[missing_count:]} <= set(count_workloads(task))
    assert max(count_workloads(task).values()) > 3


def test_the_papers_method_names_its_idle_raters(course, learners):
    make_analysis_run(course, learners)
    task = make_published_task(course, group_size=1, outside=3, max_outside=8, allocation_method="max-min")
    idle_ids = {learner.pk for learner in learners} - set(count_workloads(task))
    assert idle_ids
    assert get_violations(task)["no_reviews"] == idle_ids


@pytest.mark.parametrize("learner_count", [7, 9, 21, 22, 23])
@pytest.mark.parametrize("outside", [0, 2])
def test_equal_workloads_are_equal(course, learner_count, outside):
    make_analysis_run(course, make_learners(course, learner_count))
    task = make_proposed_task(course, equal_workload=True, outside=outside)
    previewed = get_active_pairs(task)
    workload = (2 if learner_count == 9 else 3) + outside
    assert list(count_workloads(task).values()) == [workload] * learner_count
    publish_allocation(task=task, actor=None)
    assert get_active_pairs(task) == previewed


def test_equal_workloads_survive_manual_changes_and_a_withdrawal(course, instructor):
    make_learners(course, 22)
    task = make_published_task(course, equal_workload=True)
    smallest, *_, largest = sorted(get_groups(task), key=len)
    swap_learners(task=task, first=next(iter(smallest)), second=next(iter(largest)), actor=None)
    assert set(count_workloads(task).values()) == {5}
    review = get_active_reviews(task).filter(kind="group").first()
    unassigned_raters = course.members.learners().exclude(
        pk__in=get_active_reviews(task).filter(report__authors=review.report.author).values("rater")
    )
    replace_rater(
        task=task,
        review=review,
        rater=unassigned_raters.exclude(pk=review.report.author.pk).first(),
        actor=None,
    )
    assert set(count_workloads(task).values()) == {5}
    withdraw_member(review.rater, actor=instructor.user)
    run_jobs()
    assert list(count_workloads(task).values()) == [5] * 21
    assert get_violations(task) == {}


def test_equal_workloads_survive_missing_reports(course, learners):
    task = make_reviewing_task(course, non_submitters=learners[:3], equal_workload=True)
    assert {count_workloads(task)[learner.pk] for learner in learners[3:]} == {5}


@pytest.mark.parametrize("equal_workload", [False, True])
@pytest.mark.parametrize("make_staged_task", [make_proposed_task, make_published_task, make_reviewing_task])
def test_blocked_mates_leave_the_group(course, learners, make_staged_task, equal_workload):
    task = make_staged_task(course, equal_workload=equal_workload)
    moved, other = get_group_members(task, 1)[0], get_group_members(task, 2)[0]
    swap_learners(task=task, first=moved, second=other, actor=None)
    mate = next(member for member in get_group_members(task, 2) if member != moved)
    block_pair(course=course, first=moved, second=mate, actor=None)
    assert get_violations(task)["blocked_pair"] == {moved.pk, mate.pk}
    run_jobs()
    assert get_group_number(task, moved) == 2 != get_group_number(task, mate)
    assert min(count_raters_by_author(task).values()) == 5
    assert not equal_workload or set(count_workloads(task).values()) == {5}
    assert get_violations(task) == {}


def test_publishing_repairs_a_hard_violation_or_else_is_refused(course, learners, monkeypatch):
    task = make_proposed_task(course)
    first, second = get_group_members(task, 1)[:2]
    BlockedPair.objects.create(course=course, first=first, second=second)
    with (
        monkeypatch.context() as patch,
        pytest.raises(ActionError, match=f"{first} and {second} are a blocked"),
    ):
        patch.setattr(repair, "separate_barred_group_members", lambda *arguments: False)
        publish_allocation(task=task, actor=None)
    assert not is_allocation_published(task)
    publish_allocation(task=task, actor=None)
    assert get_violations(task) == {}


def test_a_learner_of_two_sections_is_in_both(course):
    sections = make_sections(course, {"Lab A": 8, "Honours": 8})
    both = make_member(course, section="Lab A and Honours")
    task = make_proposed_task(course, within_section=True, max_outside=9)
    assert count_raters_by_author(task)[both.pk] >= 4 <= count_workloads(task)[both.pk]
    review = get_active_reviews(task).filter(report__authors=both).first()
    other_section = next(members for members in sections.values() if review.rater not in members)
    replace_rater(task=task, review=review, rater=other_section[0], actor=None)
    publish_allocation(task=task, actor=None)
    assert (both.pk, other_section[0].pk) in get_active_pairs(task)
    assert get_violations(task) == {}
    review = get_active_reviews(task).filter(report__authors=sections["Lab A"][0]).first()
    with pytest.raises(ActionError, match="different sections"):
        replace_rater(task=task, review=review, rater=sections["Honours"][0], actor=None)


def test_a_learner_whose_second_section_has_nobody_else_is_matched_in_the_first(course):
    make_sections(course, {"Lab A": 5})
    both = make_member(course, section="Lab A and Honours")
    task = make_proposed_task(course, within_section=True)
    assert count_raters_by_author(task)[both.pk] == count_workloads(task)[both.pk] == 4
    assert get_violations(task) == {}


def test_a_learner_of_two_sections_rates_the_only_other_member_of_one(course):
    (alone,) = make_sections(course, {"Lab A": 12, "Honours": 1})["Honours"]
    both = make_member(course, section="Lab A and Honours")
    task = make_proposed_task(course, within_section=True)
    assert (alone.pk, both.pk) in get_active_pairs(task)
    assert count_raters_by_author(task)[both.pk] == 3
    assert get_violations(task) == {"too_few_raters": {alone.pk}}


def test_the_preview_names_a_learner_alone_in_a_section_and_unlinked_sections(course, instructor):
    (alone,) = make_sections(course, {"Lab A": 8, "Lab B": 8, "Lab C": 1})["Lab C"]
    task = make_proposed_task(course, within_section=True)
    page = create_signed_in_client(instructor).get(reverse("allocation", args=[task.pk])).text
    assert f"Nobody rates {alone}. The rules allow no further rater." in page
    assert f"{alone} has no review to do." in page
    assert "Lab A shares no rater with the rest of the class (reports: 8)." in page
    assert "higher limit on outside reviews would" not in page
    violation = ApiTestClient(instructor)("GET", f"tasks/{task.pk}/allocation/")["violations"][0]
    assert (violation["rule"], violation["is_hard"], violation["actual"]) == ("no_raters", False, 0)
    assert [member["id"] for member in violation["members"]] == [alone.pk]


def test_progress_advises_a_higher_limit_only_where_it_would_help(course, learners, instructor):
    task = make_reviewing_task(course, outside=0, max_outside=0)
    mates = get_group_members(task, 1)
    withdraw_member(mates[0], actor=instructor.user)
    run_jobs()
    page = create_signed_in_client(instructor).get(reverse("task-progress", args=[task.pk])).text
    assert f"{mates[1]} has 2 of 3 raters. A higher limit on outside reviews would find more." in page


def test_equally_named_teams_of_two_sections_are_two_groups(course):
    teams = [
        frozenset(make_member(course, section=section, team=team) for _ in range(3))
        for section in ("Lab A", "Lab B")
        for team in ("Team 1", "Team 2")
    ]
    assert get_groups(make_proposed_task(course, teams="groups")) == set(teams)


def test_team_names_are_compared_without_case(course):
    owls = frozenset(make_member(course, team=team) for team in ("Red Owls", "Red Owls", "red owls"))
    jays = frozenset(make_member(course, team="Blue Jays") for _ in range(3))
    assert get_groups(make_proposed_task(course, teams="groups")) == {owls, jays}
    task = make_proposed_task(course, teams="apart", group_size=1)
    assert all(
        (review.report.author in owls) != (review.rater in owls) for review in get_active_reviews(task)
    )


def test_a_learner_who_is_blocked_out_of_their_team_is_named(course, learners):
    for index, learner in enumerate(learners):
        set_labels(learner, team=f"Team {index // 4}")
    task = make_published_task(course, teams="groups")
    block_pair(course=course, first=learners[0], second=learners[1], actor=None)
    run_jobs()
    assert get_violations(task) == {"separated_from_team": {learners[0].pk}}


def test_the_status_is_accurate_when_both_deadlines_pass_unpublished(course, learners, instructor):
    task = make_proposed_task(course)
    make_report(task, learners[0])
    with time_machine.travel(task.review_by + timedelta(days=1)):
        learner, staff = create_signed_in_client(learners[0]), create_signed_in_client(instructor)
        for path in reverse("home"), reverse("my-task", args=[task.pk]):
            page = learner.get(path).text
            assert "you will get a new deadline for reviews" in page
            assert "reviews are due" not in page.lower()
        assert "moves the deadline for reviews" in staff.get(reverse("task", args=[task.pk])).text
        assert "moves the deadline for reviews" in staff.get(reverse("allocation", args=[task.pk])).text
