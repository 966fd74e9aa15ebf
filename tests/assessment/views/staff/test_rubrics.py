from dataclasses import replace

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from assessment.selectors.rubrics import RubricCriterion, RubricLevel, get_criteria, get_star_levels
from assessment.services.rubric_rules import MAX_CRITERION_COUNT, MAX_LEVEL_COUNT
from assessment.services.rubrics import set_rubric
from tests.support.factories import make_course, make_member, make_review, make_task
from tests.support.pages import build_url, create_signed_in_client, get_response_text, load_form, parse_form
from tests.support.rubrics import (
    QUESTION,
    SOURCES,
    THESIS,
    build_rubric_upload_data,
    get_criteria_without_ids,
)


@pytest.fixture
def task(course):
    return make_task(course)


@pytest.fixture
def client(instructor):
    return create_signed_in_client(instructor)


def load_editor(client, task):
    return load_form(client, build_url("task-rubric", task.pk), containing="Save the rubric")


def submit_editor(client, form, **values):
    return parse_form(form.submit(client, **values), containing="Save the rubric")


def test_buttons_add_and_remove_rows_and_keep_incomplete_input(client, task):
    form = submit_editor(client, load_editor(client, task), button="add")
    form = submit_editor(client, form, button="add-1", **{"criteria-1-levels-1-description": "One\r\nTwo"})
    form = submit_editor(client, form, button="remove-1-0")
    form = submit_editor(client, form, button="remove-0")
    assert task.rubrics.count() == 1
    form.submit(
        client,
        **{"criteria-0-title": " Sources ", "criteria-0-weight": "2.5", "criteria-0-levels-4-label": "Best"},
    )
    levels = get_star_levels()
    expected_levels = (replace(levels[1], description="One\nTwo"), *levels[2:], RubricLevel("Best"))
    assert get_criteria(task.rubrics.latest()) == [
        RubricCriterion("Sources", expected_levels, weight=2.5, id=task.criteria.get().pk)
    ]


@pytest.mark.parametrize(
    ("name", "value", "expected_message"),
    [
        ("criteria-0-weight", "nan", "Its weight must be"),
        ("criteria-0-weight", "", "Its weight must be"),
        ("criteria-0-levels-0-label", "", "Give each level a name"),
        ("criteria-0-levels-0-description", "a\0b", "Null characters"),
    ],
)
def test_an_invalid_rubric_is_rejected_and_keeps_its_input(client, task, name, value, expected_message):
    response = load_editor(client, task).submit(client, **{"criteria-0-title": "Clarity", name: value})
    assert expected_message in response.text and 'value="Clarity"' in response.text
    assert task.rubrics.count() == 1


@pytest.mark.parametrize("prefix", ["criteria", "criteria-0-levels"])
@pytest.mark.parametrize(("form_count", "expected_message"), [("", "out of date"), (10**9, "at most")])
def test_an_invalid_management_form_saves_nothing(client, task, prefix, form_count, expected_message):
    values = {"criteria-0-title": "Clarity", f"{prefix}-TOTAL_FORMS": form_count}
    assert expected_message in load_editor(client, task).submit(client, follow=True, **values).text
    assert task.rubrics.count() == 1


def test_the_largest_rubric_is_posted_back_unchanged(client, task):
    levels = tuple(RubricLevel(f"Level {index}", "Text", index) for index in range(MAX_LEVEL_COUNT))
    criteria = [RubricCriterion(f"Title {index}", levels, 0.25) for index in range(MAX_CRITERION_COUNT)]
    rubric = set_rubric(task=task, criteria=criteria, actor=None)
    assert "Add a" not in client.get(build_url("task-rubric", task.pk)).text
    assert load_editor(client, task).submit(client).url == build_url("task", task.pk)
    assert task.rubrics.latest() == rubric


def test_a_new_criterion_copies_the_previous_levels_and_rows_keep_their_ids_when_moved(client, task):
    set_rubric(task=task, criteria=[SOURCES, THESIS, QUESTION], actor=None)
    sources, thesis, question = get_criteria(task.rubrics.latest())
    form = load_editor(client, task)
    for button in "add", "earlier-3", "later-0", "earlier-0", "later-2-0", "later-99", "remove-3-0":
        form = submit_editor(client, form, button=button)
    form.submit(client, **{"criteria-2-title": "Style", "criteria-2-min_comment_length": "40"})
    first, second, style, last = get_criteria(task.rubrics.latest())
    assert (first, second, last) == (thesis, sources, question)
    assert (style.weight, style.min_comment_length) == (2, 40)
    assert [(level.label[-1], level.points) for level in style.levels] == [("2", 1), ("1", 2), ("3", 4)]


def test_the_editor_says_what_each_criterion_is_worth(client, task):
    form = submit_editor(client, load_editor(client, task), button="add")
    form = submit_editor(client, form, button="add-question")
    text = get_response_text(form.submit(client, button="refresh", **{"criteria-0-weight": "3"}))
    assert "Worth 75%" in text and "Worth 25%" in text and "No score" in text
    form = submit_editor(client, form, button="add-points")
    text = get_response_text(form.submit(client, button="refresh", **{"criteria-0-levels-4-points": "15"}))
    assert "Worth 15 pts (75%)" in text and "Total: 20 points. The lowest levels earn 10%" in text
    assert "Total:" not in form.submit(client, button="remove-points").text


def test_a_stale_editor_shows_the_stored_rubric_and_then_replaces_it(client, task):
    form = load_editor(client, task)
    set_rubric(task=task, criteria=[THESIS, SOURCES], actor=None)
    response = form.submit(client, **{"criteria-0-title": "Mine"})
    assert "Stored now Thesis Worth 8 pts (40%)" in get_response_text(response)
    parse_form(response, containing="Save the rubric").submit(client)
    assert [criterion.title for criterion in get_criteria(task.rubrics.latest())] == ["Mine"]


def test_after_a_review_starts_the_editor_can_only_reword_and_add_a_question(client, task, learners):
    stale_form = submit_editor(client, load_editor(client, task), button="add-points")
    make_review(task, author=learners[0], rater=learners[1], status="started")
    assert "You can still add a question" in stale_form.submit(client).text
    response = client.get(build_url("task-rubric", task.pk))
    assert "Add a criterion" not in response.text and "Remove level" not in response.text
    form = submit_editor(client, load_editor(client, task), button="add-question")
    form.submit(client, **{"criteria-1-title": QUESTION.title})
    assert get_criteria_without_ids(task)[1:] == [QUESTION]


def test_an_import_opens_in_the_editor_and_is_stored_only_when_saved(client, task):
    url = build_url("rubric-import", task.pk)
    assert "Either choose a file or paste" in client.post(url).text
    assert "No levels were found" in client.post(url, {"text": "Criterion\nThesis"}).text
    assert "reverse the levels" in client.post(url, {"text": "\tGold\tTin\nThesis\ta\tb"}).text
    response = client.post(url, build_rubric_upload_data())
    assert "rubric.csv: this rubric is not saved yet" in response.text and task.rubrics.count() == 1
    parse_form(response, containing="Save the rubric").submit(client)
    levels = RubricLevel("Poor", "Vague", 1), RubricLevel("Good", "Clear", 4)
    assert get_criteria_without_ids(task) == [RubricCriterion("Thesis", levels)]
    assert "Worth 4 pts (100%)" in client.get(build_url("task", task.pk)).text


def test_another_courses_rubric_is_listed_and_opens_in_the_editor(client, task, instructor):
    source = make_task(make_course(), title="Last year's essay")
    set_rubric(task=source, criteria=[THESIS, QUESTION], actor=None)
    list_url, url = (
        build_url("rubric-sources", task.pk),
        f"{build_url('task-rubric', task.pk)}?source={source.pk}",
    )
    assert client.get(url).status_code == 404 and "no other task" in client.get(list_url).text
    make_member(source.course, "assistant", user=instructor.user)
    query_counts = []
    for _ in range(2):
        with CaptureQueriesContext(connection) as queries:
            assert "Thesis · What would you change?" in client.get(list_url).text
        query_counts.append(len(queries))
        make_task(source.course)
    assert query_counts[0] == query_counts[1]
    load_form(client, url, containing="Save the rubric").submit(client)
    assert get_criteria_without_ids(task) == [THESIS, QUESTION]
