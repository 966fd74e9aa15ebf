import re
from dataclasses import replace
from uuid import uuid4

from django.test import Client

from courses.models import Member
from tests.peerassess.api.examples import build_example_requests, get_operations
from tests.support import factories, pages
from tests.support.api import ApiTestClient, get_api_error

USERS_BY_AUDIENCE = {
    "instructors": {"admin", "instructor"},
    "staff": {"admin", "instructor", "assistant"},
    "its author and staff": {"admin", "instructor", "assistant", "learner"},
    "learners": {"learner", "peer"},
    "its rater": {"learner"},
    "its authors": {"learner"},
    "learners if it is shown, and its authors": {"learner", "peer"},
    "admins": {"admin"},
}
USERS_WITH_COURSE_ACCESS = {"admin", "instructor", "assistant", "learner", "peer"}
NONEXISTENT_IDS = {"token": uuid4()}
# These act on the caller's own objects, and the examples name another learner's.
OWNER_ONLY_OPERATIONS = {"vote_on_comment", "make_appeal"}
# A staff review needs a rater, and the admin is no member of the course.
MEMBER_ONLY_OPERATIONS = {"claim_next_report", "claim_report", "save_staff_draft", "submit_staff_review"}


def test_each_operation_is_open_to_those_whom_its_summary_names(example_course):
    withdrawn = factories.make_member(example_course.course, "instructor")
    Member.objects.filter(pk=withdrawn.pk).update(withdrawn_at=example_course.course.created_at)
    users = {role: getattr(example_course, role) for role in ("admin", "instructor", "assistant", "outsider")}
    users |= {
        "learner": example_course.learners[0],
        "peer": example_course.learners[1],
        "withdrawn": withdrawn,
    }
    apis = {role: ApiTestClient(person) for role, person in users.items()}
    users_by_operation = {
        "read_account": set(users),
        "list_courses": set(users),
        "create_course": {"admin", "instructor"},
        "read_course": USERS_WITH_COURSE_ACCESS,
        "read_rubric": USERS_WITH_COURSE_ACCESS,
    }
    for name, example in build_example_requests(example_course).items():
        if name == "accept_invitation":
            continue
        audience_match = re.search(r"\((.+)\)$", get_operations()[name][2]["summary"])
        allowed_users = users_by_operation.get(name) or USERS_BY_AUDIENCE[audience_match[1]]
        for role, api in apis.items():
            response = example.send(api)
            if role not in allowed_users:
                assert response.status_code == 404, (name, role)
                get_api_error(response, 404)
            elif role == "peer" and name in OWNER_ONLY_OPERATIONS:
                get_api_error(response, 409)
            elif role == "admin" and name in MEMBER_ONLY_OPERATIONS:
                assert "add yourself" in get_api_error(response, 409)["message"]
            else:
                assert response.status_code < 300, (name, role, response.content)
            assert "no-store" in response["Cache-Control"]


def test_every_operation_needs_a_token_even_with_a_session(example_course):
    for example in build_example_requests(example_course).values():
        for client in Client(), pages.create_signed_in_client(example_course.admin):
            response = client.generic(example.method, example.path)
            assert get_api_error(response, 401)["code"] == "not_authenticated"
            assert response["WWW-Authenticate"] == "Bearer"


def test_bad_input_tells_an_outsider_nothing(example_course):
    api = ApiTestClient(example_course.outsider)
    for example in build_example_requests(example_course).values():
        if example.ids:
            existing_request = replace(example, body={"nonsense": "1"})
            missing_request = replace(
                existing_request,
                ids={name: NONEXISTENT_IDS.get(name, 999_999) for name in existing_request.ids},
            )
            assert existing_request.send(api).json() == missing_request.send(api).json(), example.name


def test_a_draft_is_hidden_from_learners(example_course):
    api = ApiTestClient(example_course.learners[0])
    for path in "mine/", "rubric/", "mine/reviews/":
        api.expect_error(404, "GET", f"tasks/{example_course.draft.pk}/{path}")
    assert example_course.draft.pk not in [
        task["id"] for task in api.get_results(f"courses/{example_course.course.pk}/mine/tasks/")
    ]


def test_ids_in_a_body_must_be_of_the_same_course(example_course):
    api, foreign_member = (
        ApiTestClient(example_course.instructor),
        factories.make_member(example_course.outsider.course),
    )
    pair = {"first": example_course.learners[0].pk, "second": foreign_member.pk}
    for path in (
        f"courses/{example_course.course.pk}/blocked-pairs/",
        f"tasks/{example_course.proposed.pk}/allocation/swap/",
    ):
        assert list(api.expect_error(400, "POST", path, **pair)["fields"]) == ["second"]
    api.expect_error(404, "POST", f"tasks/{example_course.draft.pk}/copy/", course=foreign_member.course_id)
    api.expect_error(
        404, "PUT", f"tasks/{example_course.closed.pk}/reports/{foreign_member.pk}/staff-mark/", score=3
    )
