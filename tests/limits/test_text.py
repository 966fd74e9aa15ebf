"""Markup in a request is escaped in the response, and in mail. tests/access checks stored markup."""

import re

import pytest
from django.core import mail

from assessment.services.moderation import reopen_review
from assessment.services.notifications import remind_learners
from courses.services.mail import send_due_mail
from tests.support.access.client import build_rule_data, build_rule_path
from tests.support.access.escaping import assert_markup_is_escaped
from tests.support.access.routes import ALL_RULES, parametrize_rules
from tests.support.access.rules import LEARNERS
from tests.support.access.site import MARKUP, add_injection_markup
from tests.support.factories import get_time_in_hours

pytestmark = [pytest.mark.django_db, pytest.mark.engine_independent]


def get_sample_user(rule):
    return min({"admin", "instructor", "author", "rater"} & rule.allowed_users)


@parametrize_rules(rule for rule in ALL_RULES if rule.method == "GET" and rule.allowed_users)
def test_query_parameters_are_escaped(sample_site, rule):
    path, query = build_rule_path(rule, sample_site.own_course), build_rule_data(rule, sample_site.own_course)
    query = dict.fromkeys(["q", "sort", "show", "page", "next", "code", "domain"], MARKUP) | query
    assert_markup_is_escaped(sample_site.send_request(get_sample_user(rule), "GET", path, query))


@parametrize_rules(rule for rule in ALL_RULES if rule.method != "GET" and rule.allowed_users and rule.data)
def test_submitted_text_is_escaped(sample_site, rule):
    path = build_rule_path(rule, sample_site.own_course)
    data = dict.fromkeys(build_rule_data(rule, sample_site.own_course), MARKUP)
    assert_markup_is_escaped(sample_site.send_request(get_sample_user(rule), rule.method, path, data))


def test_the_sample_markup_appears_on_pages(sample_site):
    for username in "instructor", *LEARNERS:
        assert b"&quot;&#x27;&gt;&lt;xss&gt;%s{0}" in sample_site.send_request(username, "GET", "/").body


def test_mail_is_plain_text_that_names_no_other_learner(sample_site):
    own_course = sample_site.own_course
    remind_learners(task=own_course.reviewing, actor=own_course.instructor.user)
    reopen_review(own_course.submitted_review, until=get_time_in_hours(5), actor=own_course.instructor.user)
    assert send_due_mail(time_limit_seconds=600) > 10
    for email in mail.outbox:
        message, (address,) = email.message(), email.to
        assert message.get_content_type() == "text/plain"
        assert (
            add_injection_markup(f"{address.partition('@')[2].removesuffix('.example')} course")
            in email.subject
        )
        assert "&lt;" not in email.body
        # Every id, name and e-mail address contains one of these numbers.
        assert set(re.findall(r"735\d{6}", email.subject + email.body)) <= set(re.findall(r"\d+", address))
    kinds = {
        key.partition(":")[0] for key in own_course.course.members.values_list("mail__key", flat=True) if key
    }
    assert kinds >= {"invitation", "result", "appeal", "reopened"}
