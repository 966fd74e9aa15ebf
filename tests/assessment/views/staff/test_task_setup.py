from collections import Counter
from statistics import median_high

import pytest

from assessment.models import Task
from assessment.selectors.workloads import estimate_review_counts
from assessment.services.allocations.proposals import publish_allocation
from assessment.services.tasks import update_task
from tests.support.allocations import make_proposed_task
from tests.support.factories import make_course, make_learners, make_task
from tests.support.pages import build_url, create_signed_in_client, get_response_text, load_form, parse_form


@pytest.fixture
def client(instructor):
    return create_signed_in_client(instructor)


def load_task_form(client, route, instance):
    return load_form(client, build_url(route, instance.pk), containing="Kind of task")


def get_kind_names(client, route, instance):
    return [name for name, _kind in client.get(build_url(route, instance.pk)).context["form"].kind_options]


@pytest.mark.parametrize(
    ("kind", "expected_settings"),
    [
        ("graded", (True, False, False, True)),
        ("feedback", (False, False, True, True)),
        ("revision", (True, False, True, True)),
        ("staff", (True, True, True, False)),
    ],
)
def test_a_kind_sets_the_tasks_settings_and_is_selected_when_editing(client, course, kind, expected_settings):
    earlier_task = make_task(course)
    load_task_form(client, "task-create", course).submit(
        client, title="New", kind=kind, revises=earlier_task.pk
    )
    task = Task.objects.get(title="New")
    assert (task.is_graded, task.is_staff_only, bool(task.revises), bool(task.review_by)) == expected_settings
    form, entry_count = load_task_form(client, "task-edit", task), course.audit_entries.count()
    assert form.fields["kind"] == [kind]
    assert form.submit(client).status_code == 302 and course.audit_entries.count() == entry_count


def test_a_revision_needs_an_earlier_task_of_the_course(client, course):
    assert get_kind_names(client, "task-create", course) == ["graded", "feedback", "staff"]
    url, values = build_url("task-create", course.pk), {"title": "New", "kind": "revision"}
    assert "Choose the task to revise" in client.post(url, values).text
    make_task(course)
    assert "Choose the task to revise" in client.post(url, values).text
    assert "valid choice" in client.post(url, values | {"revises": make_task(make_course()).pk}).text
    assert course.tasks.count() == 1


def test_changing_the_kind_survives_a_refusal_and_a_stale_form_keeps_the_newer_kind(client, course):
    task = make_task(course, "draft", revises=make_task(course))
    response = load_task_form(client, "task-edit", task).submit(client, kind="graded", title="")
    parse_form(response, containing="Kind of task").submit(client, title="Plain")
    stale_form = load_task_form(client, "task-edit", task)
    update_task(task=task, is_graded=False, actor=None)
    stale_form.submit(client, title="Renamed")
    task.refresh_from_db()
    assert (task.title, task.revises, task.is_graded) == ("Renamed", None, False)


def test_a_published_task_offers_only_the_kinds_that_it_can_become(client, course, learners):
    make_task(course, "closed")
    task = make_proposed_task(course)
    stale_form = load_task_form(client, "task-edit", task)
    publish_allocation(task=task, actor=None)
    assert get_kind_names(client, "task-edit", task) == ["graded", "feedback"]
    assert "once the groups are published" in stale_form.submit(client, kind="staff").text
    load_task_form(client, "task-edit", task).submit(client, kind="feedback")
    assert not Task.objects.get(pk=task.pk).is_graded


def test_the_page_says_how_many_reviews_its_unsaved_settings_give(client, course):
    earlier_task = make_task(course, title="Draft")
    revision = {"group_size": 4, "revises": earlier_task.pk, "revision_raters": "same"}
    for query, expected_text in (
        ({}, "about 5 reviews: 3 in their group and 2 outside it."),
        ({"group_size": 1, "outside": 1}, "about 1 review."),
        ({"group_size": 0, "outside": "x"}, "about 5 reviews"),
        ({"group_size": 4, "teams": "groups"}, "their teammates and about 2 other reports."),
        (revision | {"kind": "revision"}, "the same authors as in “Draft”"),
        (revision | {"kind": "graded"}, "about 5 reviews"),
    ):
        assert expected_text in get_response_text(client.get(build_url("task-create", course.pk), query))


@pytest.mark.parametrize(("learner_count", "equal_workload"), [(3, False), (6, False), (10, True)])
def test_the_estimate_is_the_median_workload_of_the_allocation(course, learner_count, equal_workload):
    make_learners(course, learner_count)
    task = make_proposed_task(course, equal_workload=equal_workload)
    workloads = Counter(task.reviews.values_list("rater", flat=True)).values()
    assert sum(estimate_review_counts(task, learner_count)) == median_high(workloads)
