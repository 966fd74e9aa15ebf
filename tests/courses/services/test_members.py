import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from courses.exceptions import ActionError
from courses.models import Role
from courses.services import members
from tests.support.factories import make_learners, make_member
from tests.support.pages import create_signed_in_client, get_flash_messages


def test_withdrawal_is_a_status_and_can_be_undone(course, instructor, learners, changed_rosters):
    client, learner = create_signed_in_client(instructor), learners[0]
    for action_name, expected_learner_count in ("withdraw", 7), ("withdraw", 7), ("return", 8), ("return", 8):
        client.post(reverse("member-place", args=[learner.pk]), {"do": action_name})
        assert (course.members.learners().count(), course.members.count()) == (expected_learner_count, 9)
    assert changed_rosters == [course, course]
    assert course.audit_entries.filter(member=learner, actor=instructor.user).count() == 2


@pytest.mark.parametrize(
    ("action", "details"),
    [
        (members.withdraw_member, {}),
        (members.detach_account, {}),
        (members.update_member, {"role": "assistant"}),
    ],
)
def test_a_course_keeps_an_instructor_who_can_sign_in(course, instructor, action, details):
    members.add_member(course, actor=instructor.user, name="Invited only", role=Role.INSTRUCTOR)
    with pytest.raises(ActionError, match="only instructor"):
        action(instructor, actor=instructor.user, **details)
    other_instructor = make_member(course, Role.INSTRUCTOR)
    action(instructor, actor=other_instructor.user, **details)
    assert list(course.members.active().filter(role=Role.INSTRUCTOR, user__isnull=False)) == [
        other_instructor
    ]


def test_an_edit_that_conflicts_names_the_other_member_and_keeps_the_form(instructor, learners):
    values = {"name": "Typed", "email": learners[1].email.upper(), "role": "learner"}
    page = create_signed_in_client(instructor).post(reverse("member", args=[learners[0].pk]), values)
    assert f"{learners[1].name} is already on the roster" in page.text
    assert 'value="Typed"' in page.text
    assert page.context["member"].name == learners[0].name


def test_only_changes_that_affect_allocation_send_the_signal(course, instructor, learners, changed_rosters):
    members.update_member(learners[0], actor=instructor.user, name="王小明")
    assert changed_rosters == []
    members.update_member(learners[0], actor=instructor.user, team="Red")
    assert changed_rosters == [course]
    assert not any("王" in str(entry.message) for entry in course.audit_entries.all())


@pytest.mark.parametrize("page", ["roster", "audit-log"])
def test_the_query_count_does_not_grow_with_the_class(course, instructor, page):
    client, query_counts = create_signed_in_client(instructor), []
    for _ in range(2):
        for learner in make_learners(course, 5):
            members.detach_account(learner, actor=instructor.user)
        with CaptureQueriesContext(connection) as queries:
            assert client.get(reverse(page, args=[course.pk])).status_code == 200
        query_counts.append(len(queries))
    assert query_counts[0] == query_counts[1]


@pytest.mark.parametrize("data", [{}, {"do": "delete"}])
def test_an_unknown_member_action_is_rejected(instructor, learners, data):
    response = create_signed_in_client(instructor).post(reverse("member-place", args=[learners[0].pk]), data)
    assert "no button was pressed" in get_flash_messages(response)


def test_invalid_listing_parameters_fall_back_to_the_defaults(course, instructor, learners):
    query = {"show": "unknown", "sort": "-unknown", "page": "x", "q": "\0"}
    context = create_signed_in_client(instructor).get(reverse("roster", args=[course.pk]), query).context
    listing = context["listing"]
    assert (context["subset"], listing.sort, listing.search, len(listing.page)) == ("", "name", "", 9)
