"""Requests every route with every method as every user. The rules are in tests/support/access."""

import re

import pytest
from django.urls import URLResolver, get_resolver
from django.utils import timezone

from courses.models import Course
from tests.support.access.client import build_rule_data, build_rule_path, is_api_path
from tests.support.access.escaping import assert_markup_is_escaped
from tests.support.access.routes import ALL_RULES, parametrize_rules
from tests.support.access.rules import ADMIN, ANYONE, INSTRUCTORS, LEARNERS, SIGNED_IN, STAFF
from tests.support.access.site import FIRST_ID

pytestmark = pytest.mark.django_db
HTTP_METHODS = "GET", "POST", "PUT", "PATCH", "DELETE"
# The join code or invitation token authorizes seeing the course's title and the invitee's name.
TOKEN_AUTHORIZED_ROUTES = "join", "invitation", "api-invitation-accept"


# These change an account, the site or a copy, or unarchive. Erasure is a legal obligation, and consent
# can be withdrawn at any time.
ARCHIVE_EXEMPT_ROUTE_PATTERN = re.compile(
    "course-(create|copy|unarchive)|api-courses|profile|token|^account|instructor-invite|password-link|"
    "single-sign-on|(person|member)-(export|erase)|lti-platform|excellent-report-decline"
)


def list_route_names(resolver):
    for pattern in resolver.url_patterns:
        if isinstance(pattern, URLResolver):
            prefix = f"{pattern.namespace}:" if pattern.namespace else ""
            yield from (f"{prefix}{name}" for name in list_route_names(pattern))
        else:
            yield pattern.name or f"unnamed: {pattern.pattern}"


def test_every_route_has_an_access_rule():
    names = list(list_route_names(get_resolver()))
    assert len(set(names)) == len(names), "A route that shares its name would not be tested."
    assert set(names) == {rule.route for rule in ALL_RULES}


def is_denied(result, username):
    """A denial must not reveal whether the object exists."""
    if username in SIGNED_IN:
        return result.status == 404
    return result.status == 401 if is_api_path(result.path) else result.is_login_redirect


def is_allowed(result, username, rule):
    if rule.status:
        return result.status == rule.status
    if result.status == 409:  # The user is authorized, but has no object to act on.
        return bool(rule.writers) and username not in rule.writers
    return result.status < 400 and (rule.route.startswith("account_") or not result.is_login_redirect)


def get_forbidden_strings(username, sample_site):
    """Return the strings that no response to this user may contain."""
    if username in ADMIN:
        return []
    if username in INSTRUCTORS:
        return [sample_site.other_course.marker]
    if username in STAFF:
        return [
            sample_site.other_course.marker,
            sample_site.own_course.invitation,
            sample_site.own_course.course.join_code,
        ]
    if username == "outsider":
        return [sample_site.own_course.marker]
    own_course, user = sample_site.own_course, sample_site.users[username]
    forbidden_strings = [
        sample_site.other_course.marker,
        "Unreleased",
        f"{own_course.marker} draft",
        own_course.invitation,
        own_course.course.join_code,
    ]
    for peer in (
        member for member in (*own_course.learners, own_course.invited) if not user or member.user != user
    ):
        # The name, e-mail address, student id and username all contain the user id.
        forbidden_strings += [str(peer.user_id or peer.email), str(peer.pk)]
    reviews = own_course.reviews
    forbidden_strings += [str(review.pk) for review in reviews if review.pk >= FIRST_ID]
    forbidden_strings += [
        str(review.token) for review in reviews if not user or review.rater.user_id != user.pk
    ]
    return forbidden_strings if username in LEARNERS else [*forbidden_strings, f"{own_course.marker} course"]


def find_leaks(result, forbidden_strings):
    # A response may echo the requested path.
    text = result.text.replace(result.path, "")
    return [string for string in forbidden_strings if string in text]


@parametrize_rules(ALL_RULES)
def test_only_authorized_users_are_allowed(sample_site, rule):
    """Also checks each response for leaks and unescaped markup, to avoid rendering every page again."""
    failures = []
    for username in sorted(ANYONE):
        result = sample_site.send_request(
            username,
            rule.method,
            build_rule_path(rule, sample_site.own_course),
            build_rule_data(rule, sample_site.own_course),
        )
        if username in rule.allowed_users:
            is_expected = is_allowed(result, username, rule)
            assert_markup_is_escaped(result)
        else:
            is_expected = is_denied(result, username)
        if not is_expected or bool(result.changed_tables) != (username in rule.writers):
            failures.append(f"{username}: {result}")
        if rule.route not in TOKEN_AUTHORIZED_ROUTES and (
            leaks := find_leaks(result, get_forbidden_strings(username, sample_site))
        ):
            failures.append(f"{username} is shown {leaks}")
    assert not failures


@pytest.mark.engine_independent
@parametrize_rules({rule.route: rule for rule in reversed(ALL_RULES)}.values())
def test_an_undeclared_method_changes_nothing(sample_site, rule):
    declared_methods = {other_rule.method for other_rule in ALL_RULES if other_rule.route == rule.route}
    for method in set(HTTP_METHODS) - declared_methods:
        for username in "admin", "rater", "stranger":
            result = sample_site.send_request(username, method, build_rule_path(rule, sample_site.own_course))
            assert not result.changed_tables, f"{method} by {username}: {result}"
            # django-allauth treats PUT as POST.
            is_rejected = result.status in (401, 404, 405) or result.is_login_redirect
            assert is_rejected or rule.route.startswith("account_"), f"{method} by {username}: {result}"


def has_two_objects(rule):
    return any(not re.match("=|release$", name) for name in rule.path_arguments.split()[1:])


@parametrize_rules(rule for rule in ALL_RULES if rule.allowed_users and has_two_objects(rule))
def test_an_object_is_not_accessible_through_another_courses_url(sample_site, rule):
    """This includes an admin, who may see both: the result would be a row that spans two courses."""
    for username in rule.allowed_users:
        for course_data in sample_site.own_course, sample_site.other_course:
            result = sample_site.send_request(
                username,
                rule.method,
                build_rule_path(rule, sample_site.own_course, sample_site.other_course),
                build_rule_data(rule, course_data),
            )
            assert not result.changed_tables, f"{username}: {result}"
            assert result.status < 500
            assert not find_leaks(result, [sample_site.other_course.marker])


@parametrize_rules(rule for rule in ALL_RULES if rule.has_object_ids)
def test_a_form_cannot_reference_another_courses_objects(sample_site, rule):
    result = sample_site.send_request(
        "instructor",
        rule.method,
        build_rule_path(rule, sample_site.own_course),
        build_rule_data(rule, sample_site.other_course),
    )
    assert not result.changed_tables
    assert result.status < 500
    assert not find_leaks(
        result, [f"{sample_site.other_course.marker}-name", f"{sample_site.other_course.marker} "]
    )


@pytest.mark.engine_independent
@parametrize_rules(rule for rule in ALL_RULES if rule.writers)
def test_a_cross_site_request_cannot_write(sample_site, rule):
    path, data = build_rule_path(rule, sample_site.own_course), build_rule_data(rule, sample_site.own_course)
    result = sample_site.send_request(min(rule.writers), rule.method, path, data, cross_site=True)
    assert result.status in (401, 403)
    assert not result.changed_tables


@pytest.mark.engine_independent
@parametrize_rules(
    rule
    for rule in ALL_RULES
    if rule.writers
    and rule.path_arguments != "archived_course"
    and not ARCHIVE_EXEMPT_ROUTE_PATTERN.search(rule.route)
)
def test_archived_course_is_read_only(sample_site, rule):
    Course.objects.filter(pk=sample_site.own_course.course.pk).update(archived_at=timezone.now())
    username = min(rule.writers - {"deactivated_admin"})
    result = sample_site.send_request(
        username,
        rule.method,
        build_rule_path(rule, sample_site.own_course),
        build_rule_data(rule, sample_site.own_course),
    )
    assert result.status < 500
    assert not result.changed_tables
