from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest
import time_machine
from django.db import connection
from django.test.utils import CaptureQueriesContext

from assessment.models import Job, Review, Task, TaskAccommodation
from assessment.services.reports import submit_report
from assessment.services.review_content import MAX_COMMENT_LENGTH
from assessment.services.reviews import save_review_draft, submit_review
from assessment.services.task_states import close_task
from courses.exceptions import ActionError
from tests.support.factories import (
    add_rubric,
    get_time_in_hours,
    make_assigned_review,
    make_review,
    make_task,
)
from tests.support.pages import build_url, create_signed_in_client, get_hidden_fields, get_response_text


@pytest.fixture
def review(course, learners):
    return make_assigned_review(course, learners[0], learners[1])


@pytest.fixture
def post_review(review):
    """Return a function that posts the page's initial hidden fields with a level and a comment."""
    client = create_signed_in_client(review.rater)
    hidden_fields = get_hidden_fields(client.get(build_url("review", review.token)))

    def post(level=4, comment="Clear and well argued.", route="review", **extra_fields):
        data = {**hidden_fields, "level-0": level, "comment": comment, **extra_fields}
        response = client.post(build_url(route, review.token), data, follow=True)
        review.refresh_from_db()
        return response

    return post


def get_review_page(review):
    return create_signed_in_client(review.rater).get(build_url("review", review.token))


def test_submitting_confirms_what_was_stored(review, post_review):
    text = get_response_text(post_review())
    assert (review.status, review.score, review.revision) == ("submitted", 4, 1)
    assert "Your review is submitted" in text
    assert "Overall rating ★★★★☆ +1 Good CommentClear and well argued." in text


def test_there_is_a_receipt_only_for_a_review_that_counts(review, post_review):
    def get_receipt():
        return create_signed_in_client(review.rater).get(build_url("review-receipt", review.token))

    post_review(route="review-draft")
    assert get_receipt().url == build_url("review", review.token)
    assert f'href="{build_url("review", review.token)}#your-review"' in post_review().text
    assert "Submit changes" in get_response_text(get_review_page(review))
    Review.objects.update(status=Review.Status.VOIDED)
    assert get_receipt().url == build_url("review", review.token)


def test_a_criterion_left_out_is_named_and_the_other_choices_are_kept(review):
    add_rubric(review.task)
    first, second = (criterion["title"] for criterion in review.task.rubrics.latest().criteria)
    client, url = create_signed_in_client(review.rater), build_url("review", review.token)
    assert f"levels for “{second}”" in get_response_text(client.post(url, {"level-0": 2}))
    rejected_page = client.post(url, {"level-1": 1})
    assert f"levels for “{first}”" in get_response_text(rejected_page)
    assert 'name="level-1" value="1" required checked' in rejected_page.text
    assert not review.revisions.exists()


def test_stars_are_radio_buttons_with_none_preselected(review):
    html = get_review_page(review).text
    assert html.count('type="radio" name="level-0"') == 5
    assert " checked" not in html


def test_viewing_never_writes(review):
    submit_review(review=review, levels=[3], comment="Fine.")
    client = create_signed_in_client(review.rater)
    with CaptureQueriesContext(connection) as queries:
        for name, key in ("review", review.token), ("my-task", review.task_id), ("my-report", review.task_id):
            assert client.get(build_url(name, key)).status_code == 200
    assert all(query["sql"].startswith("SELECT") for query in queries)


@pytest.mark.parametrize("level", ["", "0", "-1", "6", "2.5", "NaN", "9" * 5000])
def test_a_rating_off_the_rubric_is_refused_and_the_text_kept(review, post_review, level):
    text = get_response_text(post_review(level, "A long comment."))
    assert "Choose one of the levels" in text
    assert "A long comment." in text
    assert (review.score, review.revisions.count()) == (None, 0)


def test_an_empty_post_does_not_overwrite_a_review_or_a_draft(review, post_review):
    post_review()
    post_review(2, "Second thoughts", route="review-draft", revision=1)
    assert "Not submitted" in get_response_text(post_review("", "", revision=1))
    assert post_review("", "", route="review-draft", revision=1).status_code == 409
    assert (review.score, review.draft["comment"]) == (4, "Second thoughts")


def test_an_overlong_comment_is_refused_and_kept(review, post_review):
    comment = "x" * (MAX_COMMENT_LENGTH + 1)
    assert comment in get_response_text(post_review(comment=comment))
    assert review.revision == 0


def test_a_repeat_changes_nothing_even_after_closing(review, post_review):
    post_review()
    close_task(task=review.task, actor=None)
    assert "Not submitted" not in get_response_text(post_review())
    assert review.revisions.count() == 1


def test_a_stale_window_must_submit_again_and_revisions_are_kept(review, post_review):
    post_review(4, "First.")
    rejected_page = post_review(2, "Second.")
    assert "another window" in get_response_text(rejected_page)
    assert review.comment == "First."
    post_review(2, "Second.", **get_hidden_fields(rejected_page))
    assert list(review.revisions.order_by("number").values_list("score", "comment")) == [
        (4, "First."),
        (2, "Second."),
    ]


def test_a_draft_is_restored_and_counts_for_nothing(review, post_review):
    assert post_review(2, "Half a thought", route="review-draft").status_code == 200
    assert (review.status, review.score) == ("started", None)
    assert 'value="2" required checked' in get_review_page(review).text
    assert "Half a thought" in get_response_text(get_review_page(review))


def test_a_draft_that_arrives_after_the_review_is_refused(review, post_review):
    post_review()
    assert post_review(1, "Older", route="review-draft").status_code == 409
    assert (review.draft, review.status) == (None, "submitted")


def test_a_rubric_is_weighted_and_its_change_is_noticed(review, post_review):
    add_rubric(review.task)
    rejected_page = post_review(3, **{"level-1": 1})
    assert "The rubric changed" in get_response_text(rejected_page)
    post_review(3, **{"level-1": 1}, **get_hidden_fields(rejected_page))
    assert (review.score, review.revisions.get().rubric.version) == (4, 2)


def test_a_review_stays_with_the_version_that_its_rater_saw(review, post_review):
    TaskAccommodation.objects.create(
        task=review.task, member=review.report.author, submit_by=get_time_in_hours(1)
    )
    submit_report(task=review.task, author=review.report.author, text="Rewritten")
    assert "Rewritten" in get_response_text(get_review_page(review))
    post_review()
    assert "The author has replaced this report" in get_response_text(get_review_page(review))
    assert review.version.number == 1


def test_a_report_that_is_not_in_cannot_be_rated(review, learners):
    unsubmitted_review = make_review(review.task, author=learners[2], rater=review.rater)
    assert "has not been handed in yet" in get_response_text(get_review_page(unsubmitted_review))
    with pytest.raises(ActionError, match="not been handed in"):
        submit_review(review=unsubmitted_review, levels=[1])


def test_the_page_and_the_action_share_one_deadline(review, post_review):
    with time_machine.travel(review.task.review_by + timedelta(seconds=1)):
        assert "Submit review" not in get_response_text(get_review_page(review))
        text = get_response_text(post_review(comment="Just too late."))
        assert "Reviewing ended on" in text
        assert "Just too late." in text
        TaskAccommodation.objects.create(
            task=review.task, member=review.rater, review_by=get_time_in_hours(1)
        )
        assert "Submit review" in get_response_text(get_review_page(review))
        assert "Your review is submitted" in get_response_text(post_review())


def test_only_the_raters_own_extension_in_this_task_counts(review, post_review, course):
    with time_machine.travel(review.task.review_by + timedelta(seconds=1)):
        TaskAccommodation.objects.create(
            task=review.task, member=review.report.author, review_by=get_time_in_hours(1)
        )
        TaskAccommodation.objects.create(
            task=make_task(course), member=review.rater, review_by=get_time_in_hours(1)
        )
        assert "Submit review" not in get_response_text(get_review_page(review))
        assert "Reviewing ended on" in get_response_text(post_review())


def test_a_reopened_review_of_a_closed_task_changes_the_marks(review):
    Task.objects.update(state=Task.State.CLOSED)
    Review.objects.update(reopened_until=get_time_in_hours(1))
    submit_review(review=review, levels=[5])
    assert (Task.objects.get().revision, Job.objects.get().kind) == (1, "mark")


def test_a_review_cancelled_while_typing_says_so_and_keeps_the_text(review, post_review):
    Review.objects.update(status=Review.Status.CANCELLED)
    assert "no fault of yours" in post_review(route="review-draft").text
    text = get_response_text(post_review(comment="My effort."))
    assert "no fault of yours" in text
    assert "My effort." in text
    assert "A report." not in text


def test_the_hot_path_takes_few_queries(review, django_assert_max_num_queries):
    # Two of each are the savepoint that replaces the transaction in tests.
    with django_assert_max_num_queries(7):
        save_review_draft(review=review, levels=[2], comment="So far")
    # One inserts the answers, and on PostgreSQL one takes the task's lock.
    with django_assert_max_num_queries(9 if connection.vendor == "postgresql" else 8):
        submit_review(review=review, levels=[2], comment="Done")


def test_declining_asks_for_a_replacement_once(review, post_review):
    for _ in range(2):
        assert "Declined" in get_response_text(
            post_review(route="review-decline", reason="conflict", note="My sister")
        )
    assert review.decline_reason == "I have a conflict of interest. My sister"
    assert Job.objects.get().kind == "repair"
    assert "A report." not in get_response_text(get_review_page(review))


def run_concurrently(*actions):
    barrier = Barrier(len(actions))

    def run(action):
        barrier.wait()
        try:
            return action()
        except ActionError as error:
            return error
        finally:
            connection.close()

    with ThreadPoolExecutor(len(actions)) as pool:
        return list(pool.map(run, actions))


def submit_first_revision(review):
    return submit_review(review=Review.objects.get(pk=review.pk), levels=[4], revision=0)


@pytest.mark.django_db(transaction=True)
def test_a_duplicate_submission_stores_one_revision(review):
    assert run_concurrently(*[lambda: submit_first_revision(review)] * 4) == [review.revisions.get()] * 4


@pytest.mark.django_db(transaction=True)
def test_a_review_arriving_as_the_task_closes_is_counted_or_refused(course, learners):
    for _ in range(5):
        review = make_assigned_review(course, learners[0], learners[1])

        def close_and_count_reviews(task=review.task):
            close_task(task=task, actor=None)
            return task.reviews.filter(status=Review.Status.SUBMITTED).count()

        outcome, count_at_closing = run_concurrently(
            lambda review=review: submit_first_revision(review), close_and_count_reviews
        )
        assert count_at_closing == review.revisions.count() == (0 if isinstance(outcome, ActionError) else 1)
