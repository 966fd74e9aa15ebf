from django.urls import reverse

from assessment.charts.allocations import build_planner_chart
from assessment.charts.groups import paginate_group_diagrams
from assessment.messages.declines import DECLINE_CONFLICT
from assessment.models import Allocation
from assessment.selectors.allocations.status import describe_allocation_quality
from tests.support.allocations import (
    get_active_reviews,
    get_group_number,
    make_analysis_run,
    make_proposed_task,
    make_reviewing_task,
)
from tests.support.pages import create_signed_in_client


def test_the_first_allocation_says_that_it_is_random(course, learners):
    allocation = make_proposed_task(course).allocation
    assert "the allocation is random" in describe_allocation_quality(allocation)[0]
    assert [series.label for series in build_planner_chart(allocation).series] == [
        "This allocation",
        "At random",
    ]


def test_the_planner_says_when_optimising_gains_nothing(course, learners):
    make_analysis_run(course, learners).estimates.update(consistency=1)
    assert "gains next to nothing" in build_planner_chart(make_proposed_task(course).allocation).summary


def test_the_planner_shows_the_gain_from_a_higher_cap(course, learners):
    make_analysis_run(course, learners)
    chart = build_planner_chart(make_proposed_task(course).allocation)
    error = {series.label: dict(series.points)[2] for series in chart.series}
    assert error["Some do 3 more"] < error["This allocation"] < error["At random"]
    assert "next to nothing" not in chart.summary


def test_a_gap_is_never_rounded_in_the_solutions_favour():
    summary = {"groups": {"status": "optimal"}, "outside": {"status": "feasible", "gap": 0.0101}}
    allocation = Allocation(is_optimised=True, summary=summary, settings={"mark_method": "recommended"})
    proven, bounded = describe_allocation_quality(allocation)
    assert "proven" in proven and "within 1.1%" in bounded


def test_searching_shows_a_learners_group_with_its_outside_raters(course, learners):
    task, learner = make_proposed_task(course), learners[5]
    _, (group,) = paginate_group_diagrams(task, search=learner.name, page_number=None)
    author = next(author for author in group.authors if author.id == learner.pk)
    outside = [
        review.rater for review in get_active_reviews(task).filter(report__authors=learner, kind="outside")
    ]
    assert (group.number, len(group.authors)) == (get_group_number(task, learner), 4)
    assert {(rater.name, rater.group) for rater in author.raters} == {
        (member.name, get_group_number(task, member)) for member in outside
    }


def test_a_class_without_groups_has_a_preview(course, learners, instructor):
    task = make_proposed_task(course, group_size=1, outside=3)
    assert (
        "There are no groups"
        in create_signed_in_client(instructor).get(reverse("allocation", args=[task.pk])).text
    )


def test_staff_find_a_pair_with_its_reason_and_change_a_rater(course, learners, instructor):
    task, client = make_reviewing_task(course), create_signed_in_client(instructor)
    declined, review = get_active_reviews(task).filter(report__authors=learners[0])[:2]
    task.reviews.filter(pk=declined.pk).update(
        status="declined", decline_message=DECLINE_CONFLICT(note="<b>My flatmate</b>")
    )
    page = client.get(reverse("pairs", args=[task.pk]), {"q": learners[0].name})
    assert len(page.context["rows"]) == 10
    assert "&lt;b&gt;My flatmate" in page.text
    rater = next(
        member
        for member in learners[1:]
        if not task.reviews.filter(report__authors=learners[0], rater=member)
    )
    client.post(reverse("pair-change", args=[task.pk, review.pk]), {"rater": rater.email})
    assert get_active_reviews(task).filter(report__authors=learners[0], rater=rater).exists()
