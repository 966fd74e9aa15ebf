from dataclasses import replace

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from assessment.services.rubrics import set_rubric
from tests.support.api import ApiTestClient
from tests.support.factories import make_course, make_member, make_task
from tests.support.rubrics import QUESTION, SOURCES, THESIS, get_criteria_without_ids

CRITERIA = [replace(THESIS, description="=Clear", min_comment_length=40), SOURCES, QUESTION]


@pytest.fixture
def api(instructor):
    return ApiTestClient(instructor)


@pytest.fixture
def source(course):
    task = make_task(course)
    set_rubric(task=task, criteria=CRITERIA, actor=None)
    return task


def test_a_rubric_that_was_read_can_be_sent_back_or_to_another_task(api, course, source):
    rubric, target = api("GET", f"tasks/{source.pk}/rubric/"), make_task(course)
    assert api("PUT", f"tasks/{source.pk}/rubric/", criteria=rubric["criteria"]) == rubric
    copy = api("PUT", f"tasks/{target.pk}/rubric/", criteria=rubric["criteria"])
    assert (copy["total_points"], api("GET", f"tasks/{target.pk}/")["lowest_points"]) == (20, 10)
    assert get_criteria_without_ids(target) == CRITERIA
    assert {row["id"] for row in copy["criteria"]}.isdisjoint(row["id"] for row in rubric["criteria"])


def test_a_request_without_the_optional_fields_gives_a_rubric_without_points(api, source):
    path, levels = f"tasks/{source.pk}/rubric/", [{"label": "No"}, {"label": "Yes"}]
    rubric = api("PUT", path, criteria=[{"title": "Style", "levels": levels}])
    assert (rubric["total_points"], rubric["criteria"][0]["min_comment_length"]) == (None, 0)
    error = api.expect_error(400, "PUT", path, criteria=[{"title": "Style", "levels": levels[:1]}])
    assert list(error["fields"]) == ["criteria.0.levels"]


@pytest.mark.parametrize("file_format", ["csv", "xlsx"])
def test_an_export_imports_back_unchanged(api, source, file_format):
    path = f"tasks/{source.pk}/rubric/"
    file = SimpleUploadedFile(f"rubric.{file_format}", api("GET", f"{path}export/", format=file_format))
    preview = api("POST", f"{path}preview/", file=file)
    assert (preview["notices"], preview["error"]) == ([], "")
    assert api("PUT", path, criteria=preview["criteria"])["version"] == 2


def test_a_preview_reports_a_broken_rule_or_an_unusable_file(api, source):
    path = f"tasks/{source.pk}/rubric/preview/"
    preview = api("POST", path, file=SimpleUploadedFile("a.csv", b"Criterion,Good (1),Poor (1)\nA,a,b"))
    assert "more points than" in preview["error"] and preview["criteria"][0]["title"] == "A"
    for data, expected_message in (
        (b"Criterion,Good,Poor" + b"\nA,a,b" * 21, "at most 20"),
        (b"Criterion" + b",Good" * 11 + b"\nA" + b",a" * 11, "more than 10 levels"),
        (b"x" * 2_000_001, "larger than the limit of 2 MB"),
    ):
        response = api.send("POST", path, {"file": SimpleUploadedFile("a.csv", data)})
        assert response.status_code == 400 and expected_message in response.text


def test_reuse_takes_only_tasks_of_courses_where_the_user_is_staff(api, course, instructor):
    target, tasks = make_task(course), {}
    for role in "assistant", "learner", None:
        tasks[role] = make_task(make_course())
        set_rubric(task=tasks[role], criteria=CRITERIA, actor=None)
        if role:
            make_member(tasks[role].course, role, user=instructor.user)
    path = f"tasks/{target.pk}/rubric/"
    assert [row["task"] for row in api.get_results(f"{path}sources/")] == [tasks["assistant"].pk]
    for role in "learner", None:
        api.expect_error(404, "POST", f"{path}reuse/", task=tasks[role].pk)
    for _ in range(2):
        assert api("POST", f"{path}reuse/", task=tasks["assistant"].pk, based_on=1)["version"] == 2
    assert get_criteria_without_ids(target) == CRITERIA
