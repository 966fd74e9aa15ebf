from statistics import fmean

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from assessment.models import Release, StaffMark
from assessment.selectors.marking_queue import MarkingQueue, select_stratified_sample
from assessment.selectors.marks import get_latest_marksheet
from assessment.selectors.staff_actions import get_next_task_action
from assessment.selectors.staff_reviews import get_class_shifts
from assessment.services.staff_reviews import claim_report
from tests.support.api import ApiTestClient
from tests.support.factories import make_learners, make_rated_task, make_user, run_jobs
from tests.support.marking import get_report, mark_report
from tests.support.pages import build_url, create_signed_in_client, get_response_text, load_form, parse_form
from tests.support.results import get_marks_by_member, recompute_task_marks, release_all_marks


def assert_blind(text, learners):
    assert not any(secret in text for learner in learners for secret in (learner.name, learner.email))
    assert "Remark " not in text


def start_marking(client, task):
    response = client.get(build_url("marking", task.pk))
    return parse_form(response, containing="Upload").submit(client, follow=True)


def test_names_and_peer_scores_are_hidden_until_the_review_is_saved(task, learners, instructor):
    client = create_signed_in_client(instructor)
    assert_blind(client.get(build_url("marking", task.pk)).text, learners)
    page = start_marking(client, task)
    assert "1 of 5" in get_response_text(page)
    assert_blind(page.text, learners)
    form = parse_form(page, containing="rubric_version")
    assert_blind(form.submit(client, comment="No level yet.").text, learners)
    page = form.submit(client, follow=True, comment="Tighten it.", **{"level-0": 4})
    report = StaffMark.objects.get(score=4).report
    assert report.author.name in page.text and "Remark 1." in page.text
    assert all(review.rater.name in page.text for review in report.reviews.all())
    page = parse_form(page, containing="Mark the next report").submit(client, follow=True)
    assert "2 of 5" in get_response_text(page)
    assert_blind(page.text, learners)


def test_a_stale_page_keeps_its_text_and_offers_a_take_over(task, instructor, assistant):
    client = create_signed_in_client(instructor)
    page = start_marking(client, task)
    report = task.reports.get(marking_claim__marker=instructor)
    claim_report(report, marker=assistant, take_over=True)
    values = {"comment": "Unsent text.", "level-0": 4}
    form = parse_form(page, containing="rubric_version")
    autosave = client.post(build_url("marking-draft", task.pk, report.pk), form.fields | values)
    assert autosave.status_code == 409 and assistant.name in autosave.json()["message"]
    form = parse_form(form.submit(client, **values), containing="Take over and save")
    assert not StaffMark.objects.exists()
    mark_report(report, assistant, 1)
    form = parse_form(form.submit(client), containing="Take over and save")
    assert StaffMark.objects.get().score == 1
    form.submit(client)
    mark = StaffMark.objects.get()
    assert (mark.score, mark.revision.comment) == (4, "Unsent text.")


def test_an_admin_outside_the_course_is_told_to_join_it(task, learners):
    client = create_signed_in_client(make_user(is_admin=True))
    url = build_url("marking-report", task.pk, get_report(task, learners[0]).pk)
    assert "add yourself" in get_response_text(client.get(url))
    assert client.post(url, {"level-0": 3}).status_code == 404


def test_the_api_marks_blind(task, learners, assistant, api):
    marker = ApiTestClient(assistant)
    entries = marker.get_results(f"tasks/{task.pk}/marking/")
    assert [entry["is_suggested"] for entry in entries] == [True] * 5 + [False] * 3
    claimed = marker("POST", f"tasks/{task.pk}/marking/next/")
    path = f"tasks/{task.pk}/marking/{claimed['id']}/"
    draft = marker("PUT", f"{path}draft/", levels=[None], comment="Begun.")
    assert_blind(str([entries, claimed, draft]), learners)
    api.expect_error(409, "PUT", path, levels=[1])
    marker.expect_error(409, "PUT", path, levels=[6])
    saved = marker("PUT", path, levels=[4], comment="Done.", seen=claimed["report"]["key"])
    assert (saved["status"], len(saved["authors"]), len(saved["reviews"])) == ("marked", 1, 4)
    assert_blind(str(api("PUT", f"{path}claim/", take_over=True)), learners)
    api("DELETE", f"{path}claim/")
    assert marker("GET", path)["claimed_by"] is None


def test_the_sample_covers_every_level_and_is_unbiased():
    sampled_ranks = []
    for first_id in range(0, 20_000, 50):
        sample = select_stratified_sample({first_id + rank: rank for rank in range(50)}, size=5)
        assert [(pk - first_id) // 10 for pk in sample] == [0, 1, 2, 3, 4]
        sampled_ranks += [(pk - first_id) % 10 for pk in sample]
    assert fmean(sampled_ranks) == pytest.approx(4.5, abs=0.2)


def test_calibration_is_the_next_step_and_shows_what_each_mark_changed(course, instructor):
    learners = make_learners(course, 30)
    task = make_rated_task(course, learners)
    before = recompute_task_marks(task)
    suggested_ids = MarkingQueue(task).required_ids
    for report in task.reports.filter(pk__in=suggested_ids):
        assert get_next_task_action(task).route == "marking"
        mark_report(report, instructor, min(5, round(before[report.author.pk].report_mark.mark) + 1))
        run_jobs()
        assert MarkingQueue(task).required_ids == suggested_ids
    assert get_next_task_action(task).route == "marks"
    marks = get_marks_by_member(task)
    change = fmean(mark.points - before[pk].points for pk, mark in marks.items() if mark.status == "peers")
    shifts = get_class_shifts(task)
    assert len(shifts) == 5 and change > 5
    assert shifts[-1].total_points == pytest.approx(change, abs=1)
    text = get_response_text(create_signed_in_client(instructor).get(build_url("marking", task.pk)))
    assert all(f"{shift.label} {shift.points:+.1f}" in text for shift in shifts)

    release_all_marks(instructor)
    mark_report(task.reports.exclude(pk__in=suggested_ids).first(), instructor, 1)
    run_jobs()
    assert get_class_shifts(task) == shifts


def test_a_first_release_without_staff_marks_needs_confirmation(task, instructor, api):
    preview = api(
        "GET", f"courses/{task.course_id}/releases/preview/", marksheets=get_latest_marksheet(task).pk
    )
    assert preview["tasks"][0]["lacks_staff_marks"]
    client = create_signed_in_client(instructor)
    form = load_form(client, build_url("marks", task.pk), containing="Release marks")
    form.submit(client)
    assert not Release.objects.exists()
    form = load_form(client, build_url("marks", task.pk), containing="Release marks")
    form.submit(client, without_staff_marks="on")
    assert Release.objects.count() == 1


def test_the_release_preview_page_needs_the_same_confirmation(task, instructor):
    client = create_signed_in_client(instructor)
    url = f"{build_url('release-preview', task.course_id)}?task={task.pk}"
    response = load_form(client, url, containing="Release marks").submit(client, follow=True)
    assert "Mark a few reports first" in response.text and not Release.objects.exists()
    load_form(client, url, containing="Release marks").submit(client, without_staff_marks="on")
    assert Release.objects.count() == 1


def test_a_release_with_a_staff_mark_needs_no_confirmation(task, learners, instructor):
    mark_report(get_report(task, learners[0]), instructor, 3)
    run_jobs()
    client = create_signed_in_client(instructor)
    page = client.get(build_url("marks", task.pk))
    assert "without_staff_marks" not in page.text
    parse_form(page, containing="Release marks").submit(client)
    assert Release.objects.count() == 1


def test_query_counts_do_not_grow_with_the_class(course, instructor, assistant):
    client, learners, counts = create_signed_in_client(instructor), [], []
    for added_count, rater_count in (8, 2), (16, 5):
        learners += make_learners(course, added_count)
        task = make_rated_task(course, learners, rater_count=rater_count)
        reports = list(task.reports.filter(pk__in=MarkingQueue(task).required_ids))
        for report in reports[:rater_count]:
            mark_report(report, instructor, 3)
        claim_report(reports[1], marker=assistant, take_over=True)
        run_jobs()
        with CaptureQueriesContext(connection) as queries:
            client.get(build_url("marking", task.pk))
            client.get(build_url("marking-report", task.pk, reports[0].pk))
        counts.append(len(queries))
    assert counts[1] <= counts[0]
