import json

from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from assessment.models import Exemplar, Review
from tests.support.api import ApiTestClient
from tests.support.exemplars import make_exemplar, rate_exemplar
from tests.support.factories import build_answers, make_assigned_review, make_learners, make_task
from tests.support.pages import build_url, create_signed_in_client, get_response_text, load_form, parse_form


def test_learner_is_led_from_a_review_through_the_exemplar(course, learners):
    review = make_assigned_review(course, learners[0], learners[1], requires_exemplars=True)
    exemplar, client = make_exemplar(review.task), create_signed_in_client(learners[1])
    assert "Rate 1 exemplar before you review" in get_response_text(client.get(build_url("home")))
    page = client.get(build_url("review", review.token), follow=True)
    assert "A sample report." in page.text and "Staff reason." not in page.text
    comparison_url = build_url("my-exemplar-comparison", exemplar.pk)
    assert client.get(comparison_url).url == build_url("my-exemplar", exemplar.pk)

    refused = parse_form(page, containing="Submit and compare").submit(client, comment="Kept")
    assert "Choose one of the levels" in refused.text and "Staff reason." not in refused.text
    form = parse_form(refused, containing="Submit and compare")
    assert form.fields["comment"][0].strip() == "Kept"
    text = get_response_text(form.submit(client, follow=True, **{"level-0": 2}))
    assert "You rated lower" in text and "Staff reason." in text and "Kept" in text
    assert "exemplar" not in get_response_text(client.get(build_url("home")))
    assert client.get(build_url("review", review.token)).status_code == 200


def test_api_withholds_the_staff_rating_and_enforces_the_requirement(course, learners, api):
    review = make_assigned_review(course, learners[0], learners[1], requires_exemplars=True)
    answers = [{"criterion": build_answers(review.task, 4)[0].criterion_id, "level": 4, "comment": "Sound."}]
    file = SimpleUploadedFile("by-former-student.txt", b"A sample.")
    created = api(
        "POST", f"tasks/{review.task_id}/exemplars/", title="A", file=file, answers=json.dumps(answers)
    )
    learner_api, path = ApiTestClient(learners[1]), f"mine/exemplars/{created['id']}/"
    learner_api.expect_error(409, "PUT", f"mine/reviews/{review.token}/", levels=[3])
    draft = learner_api("PUT", f"{path}draft/", levels=[2])
    assert draft["staff_rating"] is None and "former" not in json.dumps(draft)
    assert learner_api("GET", draft["report"]["file"]["url"]) == b"A sample."
    assert learner_api("PUT", path, levels=[2])["staff_rating"]["answers"] == answers
    learner_api("PUT", f"mine/reviews/{review.token}/", levels=[3])

    (listed,) = api.get_results(f"tasks/{review.task_id}/exemplars/")
    assert (listed["mean_score"], listed["level_counts"][0]["counts"]) == (2, [0, 1, 0, 0, 0])
    progress = api.get_results(f"tasks/{review.task_id}/exemplars/progress/")
    assert [(row["rated_count"], row["mean_difference"]) for row in progress[:2]] == [(0, None), (1, -2)]
    assert len(api.get_results(f"tasks/{review.task_id}/reviews/")) == 1
    assert len(api.get_results(f"tasks/{review.task_id}/reports/")) == 1
    api.expect_error(404, "GET", f"reviews/{Review.objects.get(purpose='exemplar').pk}/")


def test_stale_staff_form_keeps_its_text_and_then_overwrites(course, assistant):
    exemplar, client = make_exemplar(make_task(course)), create_signed_in_client(assistant)
    first, second = (
        load_form(client, build_url("exemplar-edit", exemplar.pk), containing="Save") for _ in range(2)
    )
    first.submit(client, title="First")
    refused = second.submit(client, title="Second")
    assert "Save again" in refused.text and Exemplar.objects.get().title == "First"
    parse_form(refused, containing="Save").submit(client)
    assert Exemplar.objects.get().title == "Second"


def test_query_counts_do_not_grow_with_the_class(course, instructor):
    task, staff_client = make_task(course), create_signed_in_client(instructor)
    counts = []
    for learner_count in 2, 6:
        exemplar, learners = make_exemplar(task), make_learners(course, learner_count)
        for learner in learners:
            rate_exemplar(exemplar, learner, 3)
        learner_client = create_signed_in_client(learners[0])
        with CaptureQueriesContext(connection) as queries:
            assert f"{learner_count} first attempts" in staff_client.get(build_url("exemplars", task.pk)).text
            assert "Sample A" in learner_client.get(build_url("my-task", task.pk)).text
        counts.append(len(queries))
    assert counts[0] == counts[1]
