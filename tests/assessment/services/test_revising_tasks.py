"""Setting, copying and deleting the link between a task and the one that it revises."""

import pytest

from assessment.models import Task
from assessment.selectors.allocations.status import get_allocation, is_allocation_outdated
from assessment.services.courses import copy_course, delete_course
from assessment.services.tasks import copy_task, create_task, delete_task, update_task
from courses.exceptions import ActionError
from tests.support.allocations import make_proposed_task, make_published_task
from tests.support.api import send_with_version
from tests.support.factories import make_course, make_task, make_user, run_jobs


def test_api_sets_and_clears_the_link(course, api):
    draft = api("POST", f"courses/{course.pk}/tasks/", title="Draft", is_graded=False, release_on_close=True)
    final = api(
        "POST", f"courses/{course.pk}/tasks/", title="Final", revises=draft["id"], revision_raters="new"
    )

    assert (draft["is_graded"], draft["release_on_close"], draft["revises"]) == (False, True, None)
    assert (final["is_graded"], final["revises"], final["revision_raters"]) == (True, draft["id"], "new")
    path = f"tasks/{final['id']}/"
    assert api("PATCH", path, revises=None)["revises"] is None
    assert send_with_version(api, "PATCH", path, final["version_tag"], revises=draft["id"]) == 412
    assert "Revises: from Draft to –" in course.audit_entries.order_by("pk").last().text


def test_cycles_are_refused(course):
    first = make_task(course)
    third = make_task(course, revises=make_task(course, revises=first))

    for revised in first, third:
        with pytest.raises(ActionError, match="cannot revise itself"):
            update_task(task=first, actor=None, revises=revised)
    assert Task.objects.get(pk=first.pk).revises is None


def test_only_a_task_of_the_course_with_reports_can_be_revised(course):
    for revised in make_task(make_course()), make_task(course, is_imported=True), 2**31 - 1:
        with pytest.raises(ActionError, match="same course"):
            create_task(course=course, title="Final", actor=None, revises=revised)


def test_link_and_raters_are_fixed_once_published(course, learners):
    final = make_published_task(course, revises=make_task(course))

    for fields in {"revises": None}, {"revision_raters": "new"}:
        with pytest.raises(ActionError, match="once the groups are published"):
            update_task(task=final, actor=None, **fields)


def test_copies_keep_the_link_only_within_a_course(course):
    # The revision has the lower id, so that a course copy reaches it first.
    final, draft = make_task(course), make_task(course, is_graded=False, release_on_close=True)
    update_task(task=final, actor=None, revises=draft, revision_raters="new")

    course_copy = copy_course(course=course, title="Next year", actor=make_user(can_create_courses=True))

    final_copy, draft_copy = course_copy.tasks.all()
    assert (final_copy.revises, final_copy.revision_raters) == (draft_copy, "new")
    assert (draft_copy.is_graded, draft_copy.release_on_close) == (False, True)
    assert copy_task(task=final, actor=None).revises == draft
    assert copy_task(task=final, actor=None, course=course_copy).revises is None
    delete_course(course_copy)
    assert not Task.all_objects.filter(course=course_copy.pk).exists()


def test_deleting_the_draft_leaves_an_ordinary_task_with_a_new_proposal(course, learners):
    draft = make_published_task(course)
    final = make_proposed_task(course, revises=draft)

    delete_task(task=draft, actor=None)
    run_jobs()

    final.refresh_from_db()
    assert final.revises is None and not is_allocation_outdated(get_allocation(final), final)
