from dataclasses import replace
from itertools import product

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from assessment.models import Answer
from assessment.selectors.answers import compute_comment_length, get_draft_content
from assessment.selectors.rubrics import (
    CriterionAnswer,
    RubricCriterion,
    RubricLevel,
    compute_rubric_score,
    get_criteria,
)
from assessment.services.criteria import match_criterion_ids
from assessment.services.review_content import MAX_ANSWER_COMMENT_LENGTH
from assessment.services.reviews import save_review_draft, submit_review
from courses.exceptions import ActionError, StaleWriteError
from tests.support.api import ApiTestClient
from tests.support.factories import add_rubric, build_answers, make_assigned_review, make_report, make_review
from tests.support.pages import build_url, create_signed_in_client, get_hidden_fields, get_response_text

LEVELS = (RubricLevel("Weak", "No claim."), RubricLevel("Sound"), RubricLevel("Strong"))
CRITERIA = [
    RubricCriterion("Argument", LEVELS, min_comment_length=10),
    RubricCriterion("What surprised you?", ()),
    RubricCriterion("Style", LEVELS),
]
VALUES = (3, "A clear claim."), (None, "The ending."), 1


@pytest.fixture
def review(course, learners):
    review = make_assigned_review(course, learners[0], learners[1])
    add_rubric(review.task, CRITERIA)
    return review


def score_levels(criteria, levels):
    criteria = [replace(criterion, id=index) for index, criterion in enumerate(criteria)]
    return compute_rubric_score(criteria, [CriterionAnswer(*pair) for pair in enumerate(levels)])


def test_levels_without_points_score_as_in_the_first_release():
    weights, level_counts = (0.37, 3, 1000), (4, 7, 10)
    criteria = [
        RubricCriterion("", (RubricLevel(""),) * count, weight)
        for count, weight in zip(level_counts, weights, strict=True)
    ]
    for levels in product(*(range(1, count + 1) for count in level_counts)):
        terms = zip(weights, levels, level_counts, strict=True)
        weighted_sum = sum(weight * (level - 1) / (count - 1) for weight, level, count in terms)
        assert score_levels(criteria, levels) == round(1 + 4 * weighted_sum / sum(weights), 9)


@pytest.mark.parametrize(("levels", "expected"), [((1, 1), 1), ((2, 1), 2.4), ((1, 2), 3), ((3, 2), 5)])
def test_points_space_the_levels_and_a_question_does_not_score(levels, expected):
    first, second = (tuple(RubricLevel("", points=value) for value in row) for row in [(0, 7, 10), (1, 6)])
    criteria = [RubricCriterion("", first), RubricCriterion("", second, 2), RubricCriterion("", (), 9)]
    assert score_levels(criteria, levels) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" a \r\n\n  b ", 3),
        ("e\u0301", 1),
        ("論点が明確", 10),
        ("论点，ok", 7),
        ("명확", 4),
        ("𠮷😀", 3),
        ("\u3000", 0),
    ],
)
def test_comment_length(text, expected):
    assert compute_comment_length(text) == expected


@pytest.mark.parametrize(
    ("titles_and_ids", "expected_ids"),
    [
        ([("Renamed", 2), ("A", None), ("Twice", 2), ("Foreign", 9)], [2, None, None, None]),
        ([("B", None), ("A", None)], [2, 1]),
        ([("Reworded", None), ("B", None), ("C", None)], [1, 2, None]),
        ([("New", 8), ("A", 9)], [None, 1]),
    ],
)
def test_ids_are_kept_by_id_or_else_by_title_and_index(titles_and_ids, expected_ids):
    old_criteria = [RubricCriterion("A", LEVELS, id=1), RubricCriterion("B", LEVELS, id=2)]
    criteria = [RubricCriterion(title, LEVELS, id=pk) for title, pk in titles_and_ids]
    assert [criterion.id for criterion in match_criterion_ids(criteria, old_criteria)] == expected_ids


def test_a_submission_inserts_its_answers_at_once_and_a_changed_comment_is_a_revision(review):
    answers = build_answers(review.task, *VALUES)
    with CaptureQueriesContext(connection) as queries:
        revision = submit_review(review=review, answers=answers[::-1])
    assert sum("assessment_answer" in query["sql"] for query in queries) == 1
    assert (revision.score, list(revision.answers.values_list("level", "comment"))) == (
        3,
        [(3, "A clear claim."), (None, "The ending."), (1, "")],
    )
    assert submit_review(review=review, answers=answers) == revision
    assert (
        submit_review(review=review, answers=[*answers[:2], replace(answers[2], comment="Dry.")]).number == 2
    )


def test_invalid_answers_store_nothing(review):
    argument, question, style = build_answers(review.task, *VALUES)
    for answers, message in [
        ([replace(argument, comment="Good" + " " * 20), style], "at least 10 characters for “Argument”"),
        ([argument, replace(question, level=1), style], "is a question"),
        ([argument, question], "levels for “Style”"),
        ([argument, style, style], "only once"),
        ([argument, style, CriterionAnswer(0, 1)], "no criterion with id 0"),
        ([argument, replace(style, comment="x" * (MAX_ANSWER_COMMENT_LENGTH + 1))], "shorten"),
    ]:
        with pytest.raises(ActionError, match=message):
            submit_review(review=review, answers=answers)
    assert not Answer.objects.exists()
    assert submit_review(review=review, answers=[replace(argument, comment="論点が明確"), style]).number == 1


def test_a_criterion_comment_alone_is_a_draft_that_a_stale_window_cannot_overwrite(review):
    client = create_signed_in_client(review.rater)
    fields = get_hidden_fields(client.get(build_url("review", review.token)))
    answers = build_answers(review.task, (None, "Short"), None, None)
    save_review_draft(review=review, answers=answers)
    response = client.post(build_url("review-draft", review.token), fields | {"comment-2": "Older"})
    assert (response.status_code, "Short" in response.json()["html"]) == (409, True)
    with pytest.raises(StaleWriteError):
        submit_review(review=review, levels=[1, 1], expected_version=fields["version"])
    assert get_draft_content(review).answers == (answers[0],)


def test_the_form_keeps_comments_with_their_criteria_when_the_rubric_changes(review):
    client, url = create_signed_in_client(review.rater), build_url("review", review.token)
    fields = get_hidden_fields(client.get(url)) | {"level-0": 3, "level-2": 1, "comment": "Overall."}
    argument, _question, style = get_criteria(review.task.rubrics.latest())
    review.task.rubrics.create(version=3, criteria=review.task.rubrics.latest().criteria[::-2])
    page = client.post(url, fields | {"comment-0": "A clear claim.", "comment-1": "The ending."})
    assert "The rubric changed" in page.text
    assert [(row.criterion, row.level.number, row.comment) for row in page.context["answers"]] == [
        (style, 1, ""),
        (argument, 3, "A clear claim."),
    ]
    assert page.context["comment"] == "The ending.\n\nOverall."


def test_the_receipt_shows_the_answers_and_warns_of_a_name_in_one(review, learners):
    make_report(review.task, learners[2])
    other_review = make_review(review.task, author=learners[2], rater=review.rater)
    make_review(review.task, author=learners[3], rater=review.rater)
    submit_review(review=review, answers=build_answers(review.task, (3, f"By {review.rater.name}"), None, 1))
    client = create_signed_in_client(review.rater)
    text = get_response_text(client.get(build_url("review-receipt", review.token)))
    assert f"Argument Strong By {review.rater.name} What surprised you? No answer Style Weak" in text
    assert "may tell the author who you are" in text
    pages = [client.get(build_url("review", row.token)).text for row in (review, other_review)]
    assert sorted("Review 1 of 2" in page for page in pages) == [False, True]
    assert sorted("Review 2 of 2" in page for page in pages) == [False, True]


def test_the_api_takes_answers_and_lists_levels_without_questions(review):
    api, path = ApiTestClient(review.rater), f"mine/reviews/{review.token}/"
    answers = [
        {"criterion": answer.criterion_id, "level": answer.level, "comment": answer.comment}
        for answer in build_answers(review.task, *VALUES)
    ]
    assert api("PUT", f"{path}draft/", levels=[None, 2])["draft"]["answers"][2]["level"] == 2
    api.expect_error(409, "PUT", f"{path}draft/", answers=[{"criterion": 0, "level": 1}])
    api.expect_error(400, "PUT", path, answers=answers, levels=[3, 1])
    api.expect_error(400, "PUT", path, comment="Neither")
    submitted = api("PUT", path, answers=answers)["handed_in"]
    assert (submitted["answers"], submitted["levels"], submitted["score"]) == (answers, [3, 1], 3)
