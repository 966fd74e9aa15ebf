from assessment.models import Task
from tests.support import factories
from tests.support.api import ApiTestClient, format_future_time


def test_a_review_is_drafted_submitted_revised_and_moderated(api, course, learners):
    task, learner_api = factories.make_task(course, Task.State.REVIEWING), ApiTestClient(learners[0])
    levels = [{"label": label} for label in ("Low", "Middle", "High")]
    criteria = [{"title": "Style", "levels": levels}, {"title": "Logic", "levels": levels, "weight": 3}]
    assert api("PUT", f"tasks/{task.pk}/rubric/", criteria=criteria, based_on=1)["version"] == 2
    factories.make_report(task, learners[1], "An essay.")
    review = factories.make_review(task, author=learners[1], rater=learners[0])
    (assignment,) = learner_api.get_results(f"tasks/{task.pk}/mine/reviews/")
    path = f"mine/reviews/{assignment['token']}/"

    drafted = learner_api("PUT", path + "draft/", levels=[1, None], comment="So far")
    style_id, logic_id = (row["id"] for row in api("GET", f"tasks/{task.pk}/rubric/")["criteria"])
    answers = [
        {"criterion": style_id, "level": 1, "comment": ""},
        {"criterion": logic_id, "level": None, "comment": ""},
    ]
    assert drafted["status"] == "started"
    assert drafted["draft"] == {"levels": [1, None], "answers": answers, "comment": "So far"}
    assert "So far" not in str(api("GET", f"reviews/{review.pk}/"))
    for invalid_body in {"levels": [1]}, {"levels": [1, 4]}, {"levels": [1, 3], "rubric_version": 1}:
        learner_api.expect_error(409, "PUT", path, **invalid_body)
    submitted = learner_api(
        "PUT", path, levels=[1, 3], comment="Sound.", revision=0, seen=drafted["report"]["key"]
    )
    assert (submitted["handed_in"]["score"], submitted["draft"], submitted["revision"]) == (4, None, 1)
    assert learner_api("PUT", path, levels=[1, 3], comment="Sound.") == submitted
    learner_api.expect_error(409, "PUT", path, levels=[3, 3], revision=0)
    learner_api("PUT", path, levels=[3, 3], revision=1)
    assert [revision["score"] for revision in api("GET", f"reviews/{review.pk}/")["revisions"]] == [4, 5]

    assert api("POST", f"reviews/{review.pk}/void/", reason="Copied.")["status"] == "voided"
    assert learner_api("GET", path)["report"] is None
    assert api("POST", f"reviews/{review.pk}/restore/")["status"] == "submitted"
    api("POST", f"tasks/{task.pk}/close/")
    learner_api.expect_error(409, "PUT", path, levels=[2, 2])
    api("POST", f"reviews/{review.pk}/reopen/", until=format_future_time(1))
    assert learner_api("PUT", path, levels=[2, 2])["handed_in"]["score"] == 3


def test_declining_takes_the_report_away_and_tells_staff_why(api, course, learners):
    task = factories.make_task(course, Task.State.REVIEWING)
    factories.make_report(task, learners[1])
    review = factories.make_review(task, author=learners[1], rater=learners[0])
    declined = ApiTestClient(learners[0])(
        "POST", f"mine/reviews/{review.token}/decline/", reason="conflict", note="My twin"
    )
    assert (declined["status"], declined["report"]) == ("declined", None)
    assert "My twin" in api.get_results(f"tasks/{task.pk}/reviews/", status="declined")[0]["decline_reason"]
    assert [job["kind"] for job in api.get_results(f"courses/{course.pk}/jobs/", status="active")] == [
        "repair"
    ]
