from dataclasses import replace

import lxml.html
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from assessment.api.learner_results import FeedbackSerializer
from assessment.models import Marksheet, ReportMark, Review
from assessment.selectors.anonymized import get_feedback
from assessment.selectors.release_preview import compute_release_preview
from assessment.selectors.releases import get_releasable_marksheets
from assessment.selectors.rubrics import get_criteria
from assessment.services.moderation import set_comment_hidden, set_staff_mark, void_review
from assessment.services.votes import vote_on_comment
from tests.support.criteria import add_submitted_review, get_review, make_criterion_task, revise_review
from tests.support.factories import add_rubric, run_jobs
from tests.support.pages import build_url, create_signed_in_client, get_response_text
from tests.support.results import mark_and_release


@pytest.fixture
def task(course, learners, instructor):
    values = {
        (0, 1): [(3, "A <b>bold</b> claim."), 1, "Cut the opening.", "Enjoyable."],
        (0, 2): [3, (2, "Cite page numbers.")],
        (0, 3): [2, 1],
        (1, 0): [1, 1],
    }
    task = make_criterion_task(course, learners, values)
    mark_and_release(instructor, task)
    return task


def get_page(member, task):
    return create_signed_in_client(member).get(build_url("my-task", task.pk))


def summarize_criteria(task, author):
    return {
        criterion.title: (
            [result.count for result in criterion.levels],
            [comment.text for comment in criterion.comments],
        )
        for criterion in get_feedback(task, author).criteria
    }


def preview_changes(course):
    run_jobs()
    marksheet_ids = [marksheet.pk for marksheet in get_releasable_marksheets(course)]
    (changes,) = compute_release_preview(course, marksheet_ids=marksheet_ids).tasks
    return changes


RELEASED_SUMMARY = {
    "Argument": ([0, 1, 2], ["A <b>bold</b> claim."]),
    "Sources": ([2, 1, 0], ["Cite page numbers."]),
    "What should change?": ([], ["Cut the opening."]),
}


def test_the_page_has_one_score_a_row_per_criterion_and_the_report(task, learners):
    assert summarize_criteria(task, learners[0]) == RELEASED_SUMMARY
    response = get_page(learners[0], task)
    text = get_response_text(response)
    assert "Argument Weak Sound 1 peer Strong 2 peers" in text
    assert "Sources 50% Absent Partial Cited What should change? Not scored A rating" in text
    assert "Your work The essay with index 0." in text
    assert "A &lt;b&gt;bold&lt;/b&gt; claim." in response.text
    result = lxml.html.fromstring(response.text).xpath("//section[h2='Your result']")[0]
    (calculation,) = result.xpath("details[not(@open)][summary='How was this calculated?']")
    assert "Mark, of 5 stars 3.00" in " ".join(calculation.text_content().split())
    calculation.drop_tree()
    assert result.text_content().split() == ["Your", "result", "Points60.0%"]


def test_the_api_counts_levels_and_links_none_to_a_comment(task, learners):
    data = FeedbackSerializer(get_feedback(task, learners[0])).data
    keys = {comment["text"]: comment["key"] for comment in data["comments"]}
    assert keys.keys() == {"Enjoyable.", ""}
    sources = data["criteria"][1]
    assert sources["levels"][0] == {"level": 1, "label": "Absent", "points": None, "count": 2}
    assert sources["comments"] == [{"key": keys[""], "text": "Cite page numbers."}]


def test_a_review_with_only_criterion_comments_can_be_voted_on_and_hidden(task, learners, instructor):
    review = get_review(task, learners[0], learners[2])
    key = get_feedback(task, learners[0]).criteria[1].comments[0].key
    vote_url = build_url("comment-vote", task.pk, key)
    assert vote_url in get_page(learners[0], task).text
    create_signed_in_client(learners[0]).post(vote_url, {"helpful": "yes"})
    assert Review.objects.get(helpful=True) == review
    staff_client = create_signed_in_client(instructor)
    assert build_url("review-hide", review.pk) in staff_client.get(build_url("staff-review", review.pk)).text
    for url in build_url("report", task.pk, learners[0].pk), build_url("rater", learners[2].pk):
        assert "Cite page numbers." in get_response_text(staff_client.get(url))


def test_hiding_and_voiding_remove_criterion_comments_at_once_and_keep_levels(task, learners, instructor):
    set_comment_hidden(get_review(task, learners[0], learners[1]), hidden=True, actor=instructor.user)
    void_review(get_review(task, learners[0], learners[2]), reason="Rude", actor=instructor.user)
    assert summarize_criteria(task, learners[0]) == {"Argument": ([0, 1, 2], []), "Sources": ([2, 1, 0], [])}
    assert get_feedback(task, learners[0]).comments == ()
    mark_and_release(instructor)
    assert summarize_criteria(task, learners[0]) == {"Argument": ([0, 1, 1], []), "Sources": ([2, 0, 0], [])}


def test_a_revised_criterion_comment_waits_for_a_release_which_clears_its_vote(
    course, task, learners, instructor
):
    review = get_review(task, learners[0], learners[2])
    key = get_feedback(task, learners[0]).criteria[1].comments[0].key
    vote_on_comment(task=task, author=learners[0], key=key, helpful=False)
    revise_review(review, instructor, 3, (2, "Use one citation style."))
    changes = preview_changes(course)
    assert summarize_criteria(task, learners[0]) == RELEASED_SUMMARY
    assert (changes.points_change_count, changes.comment_change_count) == (0, 1)
    mark_and_release(instructor)
    assert summarize_criteria(task, learners[0])["Sources"] == ([2, 1, 0], ["Use one citation style."])
    assert not Review.objects.exclude(helpful=None).exists()


def test_levels_that_change_with_the_same_score_are_previewed(course, task, learners, instructor):
    revise_review(get_review(task, learners[0], learners[3]), instructor, 1, 2)
    changes = preview_changes(course)
    assert list(changes.results) == [learners[0].pk]
    assert changes.comment_change_count == 0
    url = f"{build_url('release-preview', course.pk)}?task={task.pk}"
    assert "Ratings change" in get_response_text(create_signed_in_client(instructor).get(url))
    assert summarize_criteria(task, learners[0]) == RELEASED_SUMMARY
    mark_and_release(instructor)
    assert summarize_criteria(task, learners[0])["Argument"][0] == [1, 0, 2]


def test_rewording_the_rubric_does_not_change_a_released_result(task, learners):
    first, *others = get_criteria(task.rubrics.latest())
    add_rubric(task, [replace(first, title="Thesis"), *others])
    assert summarize_criteria(task, learners[0]) == RELEASED_SUMMARY


def test_staff_feedback_and_the_self_assessment_are_labelled_and_not_counted(task, learners, instructor):
    author = learners[0]
    answers = [(1, "No thesis."), 3, (None, "")]
    revision = add_submitted_review(
        task, author=author, rater=instructor, purpose="staff", score=3, answers=answers, comment="See me."
    )
    answers = [3, (3, "I cited everything."), (None, "")]
    add_submitted_review(task, author=author, rater=author, purpose="self", score=5, answers=answers)
    assert "See me." not in get_response_text(get_page(author, task))
    ReportMark.objects.filter(report__authors=author).update(staff_revision=revision, staff_score=3)
    text = get_response_text(get_page(author, task))
    assert "Argument Weak Staff Sound 1 peer Strong 2 peers You" in text
    for expected in (
        "Staff feedback No thesis.",
        "Staff feedback See me.",
        "self-assessment I cited everything.",
    ):
        assert expected in text
    assert instructor.name not in text
    assert summarize_criteria(task, author) == RELEASED_SUMMARY
    assert len(get_feedback(task, author).comments) == 2

    # A plain number replaces staff's levels, but not their comments.
    ReportMark.objects.filter(report__authors=author).update(staff_score=4)
    criterion = get_feedback(task, author).criteria[0]
    assert (criterion.staff_level, criterion.staff_comment) == (None, "No thesis.")


def test_a_feedback_only_result_has_no_score(task, learners, instructor):
    set_staff_mark(task, author=learners[0], score=4, actor=instructor.user)
    mark_and_release(instructor)
    Marksheet.objects.update(is_graded=False)
    data = FeedbackSerializer(get_feedback(task, learners[0])).data
    assert {data[name] for name in ("points", "mark", "low", "high", "average", "adjustment", "earlier")} == {
        None
    }
    assert (data["is_graded"], data["ratings"]) == (False, [])
    text = get_response_text(get_page(learners[0], task))
    assert "Strong 2 peers" in text
    assert not [
        part
        for part in ("Your result", "80.0%", "How was this calculated?", "Appeal", "stars")
        if part in text
    ]


def test_the_query_count_does_not_grow_with_the_reviews(course, learners, instructor):
    def count_queries(learner_count):
        pairs = [(0, index) for index in range(1, learner_count)] + [(index, 0) for index in (1, 2, 3)]
        pairs += [(index, 4) for index in (1, 2, 3)]
        task = make_criterion_task(course, learners, dict.fromkeys(pairs, ((2, "Note."), 2)))
        mark_and_release(instructor, task)
        client = create_signed_in_client(learners[0])
        with CaptureQueriesContext(connection) as queries:
            assert "You rated about the same" in client.get(build_url("my-task", task.pk)).text
        return len(queries)

    assert count_queries(2) == count_queries(7)
