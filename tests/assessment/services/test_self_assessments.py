import pytest
import time_machine

from assessment.models import Review, Task, TaskAccommodation
from assessment.selectors.dashboard import get_learner_task_status
from assessment.selectors.marks import get_released_marksheet
from assessment.selectors.self_assessments import get_or_build_self_review
from assessment.services.reports import submit_report
from assessment.services.self_assessments import submit_self_assessment
from assessment.services.task_states import close_task
from assessment.services.tasks import copy_task, update_task
from courses.exceptions import ActionError
from courses.models import Mail, Member
from tests.support.api import ApiTestClient
from tests.support.factories import get_time_in_hours, make_rated_task, make_report, make_task
from tests.support.pages import build_url, create_signed_in_client, get_hidden_fields, get_response_text
from tests.support.results import mark_and_release


@pytest.fixture
def author(learners):
    return learners[0]


@pytest.fixture
def task(course, author):
    task = make_task(course, Task.State.REVIEWING, has_self_assessment=True)
    make_report(task, author)
    return task


def submit_level(task, author, level, **values):
    return submit_self_assessment(review=get_or_build_self_review(task, author), levels=[level], **values)


def get_action_titles(task, author):
    return [action.title for action in get_learner_task_status(task, author).actions]


def test_it_is_to_do_until_submitted_and_a_stale_tab_overwrites_nothing(task, author):
    client, url = create_signed_in_client(author), build_url("my-self-assessment", task.pk)
    assert url in client.get(build_url("home")).text and url in client.get(build_url("my-task", task.pk)).text
    fields, stale_fields = (get_hidden_fields(client.get(url)) for _ in range(2))
    assert "Choose one of the levels" in client.post(url, fields | {"comment": "Kept"}).text
    assert not Review.objects.exists()
    assert client.post(f"{url}draft/", fields | {"comment": "So far"}).status_code == 200
    for _ in range(2):
        page = client.post(url, fields | {"level-0": 4, "comment": "Done"}, follow=True)
        assert "Your self-assessment is submitted" in page.text
    assert "another window" in client.post(url, stale_fields | {"level-0": 1}).text
    assert list(Review.objects.values_list("purpose", "score", "revision")) == [("self", 4, 1)]
    assert get_action_titles(task, author) == []


def test_it_is_refused_outside_its_period_and_keeps_the_text(task, author):
    client, url = create_signed_in_client(author), build_url("my-self-assessment", task.pk)
    with time_machine.travel(get_time_in_hours(24 * 5)):
        assert get_action_titles(task, author) == []
        text = get_response_text(client.post(url, {"level-0": 3, "comment": "Too late."}))
        assert "has ended" in text and "Too late." in text
    review = get_or_build_self_review(task, author)
    for changes, message in [({"state": "open"}, "opens when"), ({"has_self_assessment": False}, "not ask")]:
        Task.objects.update(**changes)
        with pytest.raises(ActionError, match=message):
            submit_self_assessment(review=review, levels=[3])
    assert not Review.objects.exists()


def test_an_excused_or_withdrawn_learner_cannot_submit(task, author):
    TaskAccommodation.objects.create(task=task, member=author, excused=True)
    with pytest.raises(ActionError, match="excused"):
        submit_level(task, author, 3)
    TaskAccommodation.objects.all().delete()
    Member.objects.filter(pk=author.pk).update(withdrawn_at=get_time_in_hours(0))
    with pytest.raises(ActionError):
        submit_level(task, author, 3)
    assert not Review.objects.exists()


def test_a_task_marked_by_staff_takes_it_while_open(course, author):
    task = make_task(course, has_self_assessment=True, is_staff_only=True, review_by=None)
    make_report(task, author)
    assert get_action_titles(task, author) == ["Assess your own report"]
    assert submit_level(task, author, 3).score == 3


def test_replacing_the_report_makes_it_to_do_again_without_a_raters_mail(task, author):
    submit_level(task, author, 3)
    TaskAccommodation.objects.create(task=task, member=author, submit_by=get_time_in_hours(1))
    submit_report(task=task, author=author, text="Rewritten")
    assert get_action_titles(task, author) == ["Assess your own report"]
    assert not Mail.objects.exists()
    api, path = ApiTestClient(author), f"tasks/{task.pk}/mine/self-assessment/"
    submitted = api("PUT", path, levels=[3], seen=api("GET", path)["report"]["key"])
    assert (submitted["revision"], submitted["is_to_do"]) == (2, False)


def test_it_changes_no_mark_or_count_and_only_its_author_and_staff_see_it(course, learners, instructor):
    author, staff_api = learners[0], ApiTestClient(instructor)
    task = make_rated_task(course, learners, state="reviewing", has_self_assessment=True, mark_method="mean")
    paths = [f"tasks/{task.pk}/{name}/" for name in ("learners", "reviews")]
    responses = [staff_api("GET", path) for path in paths]
    peer_scores = list(task.reviews.filter(report__authors=author).values_list("score", flat=True))
    submit_level(task, author, 5, comment="My best work.")
    assert [staff_api("GET", path) for path in paths] == responses
    close_task(task=task, actor=None)
    mark_and_release(instructor, task)
    mark = get_released_marksheet(task).marks.get(member=author)
    assert mark.report_mark.mark == pytest.approx(sum(peer_scores) / 3)
    assert (mark.report_mark.rating_count, mark.required_review_count, mark.completed_review_count) == (
        3,
        3,
        3,
    )
    for member, url, is_shown in [
        (author, build_url("my-task", task.pk), True),
        (author, build_url("my-self-assessment", task.pk), True),
        (instructor, build_url("report", task.pk, author.pk), True),
        (learners[1], build_url("my-task", task.pk), False),
    ]:
        assert ("My best work." in create_signed_in_client(member).get(url).text) == is_shown, url
    assert staff_api("GET", f"tasks/{task.pk}/reports/{author.pk}/")["self_assessment"]["levels"] == [5]


def test_the_options_are_off_by_default_and_are_copied(course, author):
    task = make_task(course, Task.State.REVIEWING)
    make_report(task, author)
    assert create_signed_in_client(author).get(build_url("my-self-assessment", task.pk)).status_code == 404
    update_task(task=task, actor=None, has_self_assessment=True, reviewer_instructions="One\r\n\r\n    Two")
    copy = copy_task(task=task, actor=None)
    assert (copy.has_self_assessment, copy.reviewer_instructions) == (True, "One\n\n    Two")
