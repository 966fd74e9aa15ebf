"""Factories that advance a task through the real services and jobs, and allocation queries."""

from collections import Counter

from django.db.models import F

from assessment.models import AnalysisRun, Estimate, Review
from assessment.selectors.allocations.validation import validate_allocation
from assessment.services.allocations.proposals import publish_allocation, request_allocation
from assessment.services.reviews import save_review_draft, submit_review
from assessment.services.task_states import start_reviewing
from tests.support.factories import make_report, make_task, run_jobs


def make_analysis_run(course, learners, *, tasks=("1",)):
    analysis_run = AnalysisRun.objects.create(
        course=course, inputs=b"", task_parameters=dict.fromkeys(tasks, None)
    )
    for index, learner in enumerate(learners):
        consistency = 2.0 if index < len(learners) / 2 else 0.4
        Estimate.objects.create(
            analysis_run=analysis_run,
            member=learner,
            ability=0,
            se=0.5,
            severity=0,
            consistency=consistency,
            given_rating_count=5,
        )
    return analysis_run


def make_proposed_task(course, **fields):
    task = make_task(course, **fields)
    request_allocation(task=task, actor=None)
    run_jobs()
    return task


def make_published_task(course, **fields):
    task = make_proposed_task(course, **fields)
    publish_allocation(task=task, actor=None)
    return task


def make_reviewing_task(course, *, non_submitters=(), **fields):
    """Create a task in review, with a report by every learner except `non_submitters`."""
    task = make_published_task(course, **fields)
    for learner in course.members.learners():
        if learner not in non_submitters:
            make_report(task, learner)
    start_reviewing(task=task, actor=None)
    run_jobs()
    return task


def start_review(review):
    save_review_draft(review=review, levels=[None], comment="Half a thought")


def complete_review(review):
    submit_review(review=review, levels=[4], comment="Clear and well argued.")


def get_active_reviews(task):
    return task.reviews.peer().filter(status__in=Review.ACTIVE_STATUSES).order_by("pk")


def get_active_pairs(task):
    return set(get_active_reviews(task).values_list("report__authors", "rater"))


def count_raters_by_author(task):
    return Counter(author for author, _ in get_active_pairs(task))


def get_max_outside_review_count(task):
    return max(
        Counter(get_active_reviews(task).filter(kind="outside").values_list("rater")).values(), default=0
    )


def has_teammate_pair(task):
    return (
        get_active_reviews(task)
        .filter(report__authors__roster_labels__team=F("rater__roster_labels__team"))
        .exclude(report__authors__roster_labels__team="")
        .exists()
    )


def get_group_number(task, member):
    return task.group_memberships.get(member=member).group


def count_workloads(task):
    return Counter(rater for _, rater in get_active_pairs(task))


def get_violations(task):
    """Map each violated rule to the ids of the members concerned."""
    member_ids = {}
    for violation in validate_allocation(task):
        member_ids.setdefault(violation.rule.value, set()).update(violation.member_ids)
    return member_ids


def get_group_members(task, group):
    return [membership.member for membership in task.group_memberships.filter(group=group).order_by("member")]
