import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.conf import settings
from django.contrib.sessions.models import Session
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client
from django.urls import reverse

from assessment.models import Report, Review, Task
from courses.models import Course, IdempotencyRecord, User
from peerassess.paths import TEMPLATES_DIRECTORY
from tests.support.factories import PASSWORD, make_assigned_review, make_report, make_task
from tests.support.pages import create_signed_in_client, get_signed_in_user_id, load_form, parse_form


def sign_in(client, member, path=None):
    form = load_form(client, path or reverse("account_login"), containing="password")
    return form.submit(client, login=member.email, password=PASSWORD, follow=True)


def create_browser(member):
    client = Client(enforce_csrf_checks=True)
    sign_in(client, member)
    return client


def switch_account(client, member):
    load_form(client, reverse("home"), containing="Sign out").submit(client)
    sign_in(client, member)


@pytest.fixture
def review(course, learners):
    return make_assigned_review(course, learners[0], learners[1])


def load_decline_form(client, review):
    return load_form(client, reverse("review", args=[review.token]), containing="Why not?")


def test_every_post_form_has_the_guard():
    unguarded = [
        path.name
        for path in TEMPLATES_DIRECTORY.rglob("*.html")
        for form in re.findall(r'<form[^>]*method="post".*?</form>', path.read_text(), re.DOTALL)
        if "{% form_guard" not in form
    ]
    # The first resends another form's guard fields, and the second posts to the LMS.
    assert set(unguarded) <= {"interrupted_form.html", "choose.html", "new_window.html"}


@pytest.mark.parametrize("has_current_csrf_token", [False, True])
def test_a_report_typed_under_one_account_is_not_stored_under_another(
    course, learners, has_current_csrf_token
):
    task, client = make_task(course), create_browser(learners[0])
    form = load_form(client, reverse("my-report", args=[task.pk]), containing="Hand in report")
    switch_account(client, learners[1])
    token = {"csrfmiddlewaretoken": client.cookies["csrftoken"].value} if has_current_csrf_token else {}
    response = form.submit(client, text="The first learner's text", **token)
    assert response.status_code == 409 and "The first learner&#x27;s text" in response.text
    assert not Report.objects.exists()

    switch_account(client, learners[0])
    response = parse_form(response, containing="Send it again").submit(client)
    parse_form(response, containing="Send it again").submit(client)
    assert Report.objects.get().author == learners[0]


@pytest.mark.parametrize("field_name", ["comment-0", "change_note", "reviewer_instructions"])
def test_an_interrupted_form_shows_each_text_field_for_copying(review, learners, field_name):
    form = load_decline_form(create_signed_in_client(review.rater), review)
    response = form.submit(create_signed_in_client(learners[2]), **{field_name: "Unsent <text>"})
    assert response.status_code == 409 and "Unsent &lt;text&gt;</textarea>" in response.text


def test_an_interrupted_form_with_a_file_is_not_resent_without_it(course, learners):
    task, client = make_task(course), create_browser(learners[0])
    form = load_form(client, reverse("my-report", args=[task.pk]), containing="Hand in report")
    switch_account(client, learners[0])
    response = form.submit(client, text="With a file", file=SimpleUploadedFile("a.txt", b"content"))
    assert "With a file" in response.text and "Send it again" not in response.text
    assert not Report.objects.exists()


def test_an_action_posted_with_an_expired_session_is_finished_after_signing_in(review):
    client = create_browser(review.rater)
    form = load_decline_form(client, review)
    Session.objects.all().delete()
    response = form.submit(client, reason="conflict", note="My flatmate")
    parse_form(sign_in(client, review.rater, response.url), containing="Send it again").submit(client)
    review.refresh_from_db()
    assert review.status == Review.Status.DECLINED and "My flatmate" in review.decline_reason


def test_a_deferred_form_is_neither_shown_to_nor_sent_by_the_next_account(review, learners):
    client = create_browser(review.rater)
    form = load_decline_form(client, review)
    Session.objects.all().delete()
    response = sign_in(client, learners[2], form.submit(client, reason="conflict", note="My flatmate").url)
    assert "belongs to another account" in response.text and "My flatmate" not in response.text
    assert Review.objects.get().status == Review.Status.ASSIGNED


def test_a_post_without_guard_fields_returns_to_its_page_after_signing_in(review):
    client, page = Client(), reverse("review", args=[review.token])
    response = client.post(reverse("review-decline", args=[review.token]), HTTP_REFERER=page)
    response = sign_in(client, review.rater, response.url)
    assert (response.status_code, response.wsgi_request.path) == (200, page)


def test_a_password_is_never_kept_for_resending(instructor):
    client = create_browser(instructor)
    form = load_form(client, reverse("profile"), containing="Change the password")
    Session.objects.all().delete()
    response = form.submit(client, new="another secret phrase")
    assert "secret phrase" not in str(Session.objects.get().get_decoded())
    assert "secret phrase" not in sign_in(client, instructor, response.url).text


@pytest.mark.parametrize("is_signed_in_again", [False, True])
def test_signing_out_works_from_an_old_tab(instructor, is_signed_in_again):
    client = create_browser(instructor)
    form = load_form(client, reverse("home"), containing="Sign out")
    form.submit(client)
    if is_signed_in_again:
        sign_in(client, instructor)
    response = form.submit(client, follow=True)
    assert (response.status_code, response.wsgi_request.path) == (200, reverse("account_login"))
    assert get_signed_in_user_id(client) is None


def test_a_form_from_another_origin_is_not_resumed(review):
    client = create_browser(review.rater)
    response = load_decline_form(client, review).submit(
        client, headers={"Origin": "http://other.example.edu"}
    )
    assert response.status_code == 403 and "Send it again" not in response.text


def test_a_repeated_form_takes_effect_once_and_gets_the_first_response(course, instructor):
    User.objects.update(can_create_courses=True)
    client = create_signed_in_client(instructor)
    form = load_form(client, reverse("course-copy", args=[course.pk]), containing="title")
    first_response = form.submit(client, title="Copy")
    del client.cookies["messages"]
    second_response = form.submit(client, title="Copy", follow=True)
    assert Course.objects.filter(title="Copy").count() == 1
    assert second_response.redirect_chain == [(first_response.url, 302)]
    assert second_response.text.count("Here is the new course") == 1
    assert first_response.url not in IdempotencyRecord.objects.get().encrypted_response

    form.submit(client, title="Another copy")
    load_form(client, form.page, containing="title").submit(client, title="Copy")
    assert Course.objects.count() == 4


@pytest.mark.django_db(transaction=True)
def test_simultaneous_submissions_create_one_task(course, instructor):
    client = create_signed_in_client(instructor)
    form = load_form(client, reverse("task-create", args=[course.pk]), containing="Create the task")

    def submit_form(_index):
        other_client = Client()
        other_client.cookies[settings.SESSION_COOKIE_NAME] = client.session.session_key
        try:
            return form.submit(other_client, title="Essay").url
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as executor:
        locations = set(executor.map(submit_form, range(4)))
    assert locations == {reverse("task", args=[Task.objects.get().pk])}


def test_a_refused_form_can_be_sent_again_once_the_cause_is_gone(course, instructor, learners):
    task, client = make_task(course), create_signed_in_client(instructor)
    form = load_form(
        client, reverse("task", args=[task.pk]), containing=reverse("task-delete", args=[task.pk])
    )
    report = make_report(task, learners[0])
    assert "cannot be deleted" in form.submit(client, follow=True).text
    report.delete()
    form.submit(client)
    assert not Task.objects.exists()
