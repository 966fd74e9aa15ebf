import threading

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from assessment.models import Job
from courses.models import Invitation, Member, Role
from courses.services.members import add_member, withdraw_member
from courses.services.rosters import MAX_OPTIMISTIC_ATTEMPTS
from peerassess.lti import transport
from peerassess.lti.models import CourseLink, Platform
from peerassess.lti.services import rosters
from tests.support.factories import set_labels
from tests.support.lti.client import fetch_roster, launch_tool
from tests.support.lti.platform import MockLms
from tests.support.lti.platform_services import ASSISTANT_ROLES, INSTRUCTOR_ROLES, MEMBERSHIP_ROLE_PREFIX
from tests.support.pages import get_flash_messages


def enrol_learners(lms, count):
    for index in range(count):
        lms.enrol_user(f"learner{index}", lis_person_sourcedid=f"{index:05}")


def get_learner_names(link):
    return {member.name for member in link.course.members.learners()}


@pytest.mark.parametrize("dialect", ["plain", "canvas", "moodle"])
def test_every_page_is_read_and_a_second_fetch_changes_nothing(lms, link, instructor_client):
    enrol_learners(lms, 120)
    lms.enrol_user("observer", [f"{MEMBERSHIP_ROLE_PREFIX}#Mentor"])
    lms.enrol_user("suspended", status="Inactive")
    assert fetch_roster(instructor_client, link) == ""
    assert (lms.requests.count("/members"), lms.requests.count("/token")) == (3, 1)
    assert get_learner_names(link) == {f"Learner{index}" for index in range(120)}
    assert link.course.members.get(student_id="00007").email == "learner7@example.edu"
    rows_before = list(Member.objects.values())
    fetch_roster(instructor_client, link, withdraw_absent="on")
    assert list(Member.objects.values()) == rows_before
    assert launch_tool(lms, "learner7").status_code == 302 and Member.objects.count() == 121


@pytest.mark.parametrize(
    "header",
    [
        "<{}>; rel=next",
        '<first>; rel="first", <{}>; title="a"; REL="Next"',
        '<{}>;rel="last next",<x>; rel=prev',
    ],
)
def test_the_next_page_url_is_requested_verbatim(lms, link, instructor_client, header):
    query, requested_queries = "page=Bookmark:WyJB;x,y%3D", []

    def serve_page(request):
        if request.path == "/members":
            requested_queries.append(request.query_string.decode())
            headers = (
                {"Link": header.format(f"{lms.url}/members?{query}")} if len(requested_queries) == 1 else {}
            )
            return {"members": list(lms.users.values())}, headers

    lms.before_request = serve_page
    assert fetch_roster(instructor_client, link) == "" and requested_queries[1:] == [query]


@pytest.mark.parametrize("dialect", ["canvas", "moodle"])
def test_departures_are_listed_and_withdrawn_only_when_asked(lms, link, instructor_client):
    enrol_learners(lms, 3)
    lms.enrol_user("colleague", INSTRUCTOR_ROLES)
    fetch_roster(instructor_client, link)
    Member.objects.create(course=link.course, name="Guest")
    lms.users["learner0"]["status"] = "Inactive"
    del lms.users["learner1"], lms.users["colleague"]
    fetch_roster(instructor_client, link)
    assert len(get_learner_names(link)) == 4
    page = instructor_client.get(reverse("lms", args=[link.course_id]))
    assert [member.name for member in page.context["absent_members"]] == ["Colleague", "Learner0", "Learner1"]
    fetch_roster(instructor_client, link, withdraw_absent="on")
    assert get_learner_names(link) == {"Learner2", "Guest"}
    assert link.course.members.active().filter(name="Colleague").exists()


def test_the_lms_reinstates_only_those_whom_it_withdrew(lms, link, instructor_client, instructor):
    enrol_learners(lms, 3)
    fetch_roster(instructor_client, link)
    withdraw_member(Member.objects.get(name="Learner0"), actor=instructor.user)
    del lms.users["learner1"], lms.users["learner2"]
    fetch_roster(instructor_client, link, withdraw_absent="on")
    enrol_learners(lms, 3)
    launch_tool(lms, "learner1")
    assert get_learner_names(link) == {"Learner1"}
    fetch_roster(instructor_client, link)
    assert get_learner_names(link) == {"Learner1", "Learner2"}


def test_an_imported_roster_is_matched_and_follows_changes(lms, link, instructor_client, instructor):
    details = {"name": "A. Byron", "email": "old@example.edu", "student_id": "42", "section": "B"}
    ada = add_member(link.course, actor=instructor.user, **details)
    lms.enrol_user("ada", lis_person_sourcedid="42")
    fetch_roster(instructor_client, link)
    assert not Invitation.objects.exists()
    lms.enrol_user("ada", ASSISTANT_ROLES, name="Ada Lovelace")
    fetch_roster(instructor_client, link)
    ada.refresh_from_db()
    assert (ada.name, ada.email, ada.section) == ("Ada Lovelace", "ada@example.edu", "B")
    assert (ada.role, ada.student_id, Member.objects.count()) == (Role.ASSISTANT, "42", 2)


def test_conflicts_are_named_and_the_rest_is_fetched(lms, link, instructor_client):
    lms.enrol_user("ada")
    lms.enrol_user("twin", email="ADA@example.edu")
    lms.enrol_user("bob")
    lms.users["teacher"]["roles"] = ASSISTANT_ROLES
    fetch_roster(instructor_client, link)
    assert get_learner_names(link) == {"Ada", "Bob"}
    page = instructor_client.get(reverse("lms", args=[link.course_id])).text
    assert "Twin: Another LMS user has the same" in page and "only instructor" in page


@pytest.mark.parametrize(
    ("second_page", "expected_message"),
    [
        (("Down", 503), "answered 503. Down"),
        (({"errors": {"type": "unauthorized", "message": "Not allowed"}}, 403), "answered 403. Not allowed"),
        (("", 302, {"Location": "/members?limit=50"}), "answered 302"),
        ("<html>", "not in the format"),
        ({"members": [1]}, "not in the format"),
        ({"members": [{"roles": ["Learner"]}]}, "which person"),
        (({"members": []}, {"Link": "</members?limit=50>; rel=next"}), "never ends"),
        (({"members": []}, {"Link": "<http://[>; rel=next"}), "not in the format"),
    ],
    ids=str,
)
def test_an_incomplete_list_changes_nothing(lms, link, instructor_client, second_page, expected_message):
    enrol_learners(lms, 60)
    fetch_roster(instructor_client, link)
    lms.users["learner0"]["name"] = "Renamed"
    rows_before = list(Member.objects.values())
    lms.before_request = lambda request: second_page if "page" in request.args else None
    assert expected_message in fetch_roster(instructor_client, link, withdraw_absent="on")
    assert list(Member.objects.values()) == rows_before


def test_an_empty_list_withdraws_nobody(lms, link, instructor_client):
    enrol_learners(lms, 2)
    fetch_roster(instructor_client, link)
    lms.users.clear()
    assert (
        "lists nobody" in fetch_roster(instructor_client, link, withdraw_absent="on")
        and len(get_learner_names(link)) == 2
    )


def test_the_token_does_not_follow_a_list_to_another_site(lms, link, instructor_client):
    with MockLms(tool_url=lms.tool_url) as other_lms:
        response = {"members": []}, {"Link": f"<{other_lms.url}/members>; rel=next"}
        lms.before_request = lambda request: response if request.path == "/members" else None
        assert "another site" in fetch_roster(instructor_client, link) and other_lms.requests == []


def test_an_unresponsive_lms_times_out(lms, link, instructor_client, monkeypatch, sleep_durations):
    monkeypatch.setattr(transport, "TIMEOUT_SECONDS", 0.05)
    release_event = threading.Event()
    lms.before_request = lambda request: release_event.wait(60) and ("", 503)
    assert "did not answer" in fetch_roster(instructor_client, link) and len(sleep_durations) == 3
    release_event.set()


def test_an_unbounded_response_is_aborted(lms, link, instructor_client, monkeypatch):
    monkeypatch.setattr(transport, "MAX_RESPONSE_BYTES", 2000)
    enrol_learners(lms, 50)
    assert "too long" in fetch_roster(instructor_client, link)


def test_a_refused_token_or_a_disabled_platform_says_what_to_do(lms, link, instructor_client):
    lms.before_request = lambda request: ({"error": "invalid_client"}, 400)
    assert "check the registration" in fetch_roster(instructor_client, link)
    Platform.objects.update(is_enabled=False)
    assert "disabled" in fetch_roster(instructor_client, link)
    CourseLink.objects.update(members_url="")
    assert "does not share" in get_flash_messages(
        instructor_client.post(reverse("lms-roster", args=[link.course_id]))
    )


def test_queries_do_not_grow_with_each_learner(lms, link, instructor_client):
    enrol_learners(lms, 500)
    with CaptureQueriesContext(connection) as queries:
        fetch_roster(instructor_client, link)
    assert len(get_learner_names(link)) == 500 and len(queries) < 100


@pytest.mark.parametrize("edit_count", [1, MAX_OPTIMISTIC_ATTEMPTS])
def test_an_edit_between_planning_and_writing_survives(lms, link, instructor_client, monkeypatch, edit_count):
    lms.enrol_user("ada")
    fetch_roster(instructor_client, link)
    lms.enrol_user("ada", name="Ada Lovelace")
    teams = [f"Team {index}" for index in range(edit_count)]
    build_plan = rosters._RosterSyncPlan

    def build_plan_and_edit(*arguments):
        plan = build_plan(*arguments)
        if teams:
            team = teams.pop()
            for learner in link.course.members.learners():
                set_labels(learner, team=team)
        return plan

    monkeypatch.setattr(rosters, "_RosterSyncPlan", build_plan_and_edit)
    assert fetch_roster(instructor_client, link) == ""
    assert link.course.members.learners().values_list("name", "roster_labels__team").get() == (
        "Ada Lovelace",
        "Team 0",
    )
    assert set(Job.objects.filter(kind="lms-roster").values_list("status", flat=True)) == {Job.Status.DONE}
