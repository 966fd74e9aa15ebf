"""A writing course from exemplar to final draft, through the pages' own forms and links."""

import csv
import io

import lxml.html
import pytest

from assessment.jobs.scheduler import run_scheduler_tick
from assessment.models import Task
from tests.support.allocations import get_active_pairs
from tests.support.factories import make_learners, run_jobs
from tests.support.pages import build_url, create_signed_in_client, get_response_text, load_form, parse_form

RUBRIC = """\
Criterion,Minimum comment length,Strong (4),Sound (3),Weak (1)
Thesis,10,Arguable claim,Clear claim,No claim
Evidence,,Well chosen,Some,None given
Structure,,Easy to follow,Mostly ordered,Hard to follow
Style,,Precise,Readable,Unclear
"""
CRITERION_TITLES = ("Thesis", "Evidence", "Structure", "Style")
DRAFT_TEXT, FINAL_TEXT = "Cities should ban cars.", "Cities should tax cars."


def submit_form(client, path, containing, **values):
    response = load_form(client, path, containing=containing).submit(client, **values)
    assert response.status_code == 302, get_response_text(response)
    run_jobs()
    return response.url


def build_review_values(level, comment):
    return {f"level-{index}": level for index in range(4)} | {"comment-0": comment}


def create_task(client, course, **values):
    submit_form(
        client, build_url("task-create", course.pk), 'name="title"', group_size=3, outside=1, **values
    )
    return Task.objects.get(title=values["title"])


def open_task(client, task):
    submit_form(client, build_url("task", task.pk), build_url("task-open", task.pk))
    submit_form(client, build_url("allocation", task.pk), build_url("allocation-propose", task.pk))
    submit_form(client, build_url("allocation", task.pk), build_url("allocation-publish", task.pk))


def end_phase(client, task, route):
    submit_form(client, build_url("task", task.pk), build_url(route, task.pk))


def complete_actions(client, course, build_values):
    """Submit the form behind each entry of the to-do list until it is empty. Return the pages visited."""
    pages = []
    while urls := lxml.html.fromstring(client.get(build_url("my-course", course.pk)).text).xpath(
        "//*[contains(@class, 'action-card')]/a/@href"
    ):
        pages.append(page := client.get(urls[0]))
        form = parse_form(page, containing="data-storage-name")
        response = form.submit(client, **build_values(urls[0]))
        assert response.status_code == 302 and len(pages) < 6, get_response_text(response)
    return pages


@pytest.fixture
def learners(course):
    return make_learners(course, 6)


def test_writing_course_runs_from_exemplar_to_final_draft(course, instructor, assistant, learners):
    staff, marker = create_signed_in_client(instructor), create_signed_in_client(assistant)
    clients = [create_signed_in_client(learner) for learner in learners]

    # A feedback-only draft with an imported rubric and a required exemplar.
    options = dict.fromkeys(["release_on_close", "requires_exemplars", "has_self_assessment"], "on")
    draft = create_task(staff, course, title="First draft", kind="feedback", **options)
    editor = load_form(staff, build_url("rubric-import", draft.pk), containing='name="text"').submit(
        staff, text=RUBRIC
    )
    assert parse_form(editor, containing='id="rubric-editor"').submit(staff).status_code == 302
    exemplar_values = {
        "title": "Sample A",
        "text": "A sample.",
        **build_review_values(2, "The claim is clear."),
    }
    submit_form(staff, build_url("exemplar-create", draft.pk), 'name="title"', **exemplar_values)
    open_task(staff, draft)

    def get_draft_values(url):
        if url == build_url("my-report", draft.pk):
            return {"text": DRAFT_TEXT}
        is_peer_review = url.startswith("/reviews/")
        return build_review_values(1, "A ban is too blunt." if is_peer_review else "Only my own note.")

    for client in clients:
        assert any("Sample A" in page.text for page in complete_actions(client, course, get_draft_values))
    end_phase(staff, draft, "task-start-reviewing")
    for client in clients:
        complete_actions(client, course, get_draft_values)
    end_phase(staff, draft, "task-close")
    run_scheduler_tick()

    feedback = get_response_text(clients[0].get(build_url("my-task", draft.pk)))
    assert all(title in feedback for title in CRITERION_TITLES) and feedback.count("A ban is too blunt.") == 3
    assert "How was this calculated" not in feedback and "ppeal" not in feedback
    assert not any(learner.name in feedback for learner in learners)
    assert "Grade so far" not in get_response_text(clients[0].get(build_url("my-course", course.pk)))

    # The graded revision, with the draft's rubric and raters.
    final = create_task(staff, course, title="Final essay", kind="revision", revises=draft.pk)
    open_task(staff, final)
    for client in clients:
        (page,) = complete_actions(
            client, course, lambda url: {"text": FINAL_TEXT, "change_note": "A tax instead."}
        )
        assert DRAFT_TEXT in page.text and "A ban is too blunt." in page.text
    end_phase(staff, final, "task-start-reviewing")
    assert get_active_pairs(final) == get_active_pairs(draft)
    for client in clients:
        pages = complete_actions(client, course, lambda url: build_review_values(3, "Much more convincing."))
        assert len(pages) == 3 and "A tax instead." in pages[0].text and "too blunt" not in pages[0].text
    (comparison_url,) = lxml.html.fromstring(pages[0].text).xpath(
        "//a[contains(@href, '/comparison/')]/@href"
    )
    assert "<del>ban</del><ins>tax</ins>" in clients[-1].get(comparison_url).text
    end_phase(staff, final, "task-close")

    # The assistant marks one report, which calibrates the others, and the instructor releases.
    assert build_url("marking", final.pk) in staff.get(build_url("course", course.pk)).text
    marking_url = submit_form(marker, build_url("marking", final.pk), "Start marking")
    marking_page = marker.get(marking_url).text
    assert "A tax instead." in marking_page and not any(learner.name in marking_page for learner in learners)
    submit_form(marker, marking_url, "data-storage-name", **build_review_values(2, "Name the tax rate."))
    submit_form(staff, build_url("marks", final.pk), build_url("release-marks", course.pk))

    marked_index = learners.index(final.reviews.get(purpose="staff").report.author)
    result = get_response_text(clients[marked_index].get(build_url("my-task", final.pk)))
    assert "75" in result and "Name the tax rate." in result and "Much more convincing." in result
    ranking = staff.get(build_url("export-ranking", course.pk, 2, "csv")).content.decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(ranking)))
    assert "First draft" not in ranking and len(rows) == len(learners)
    assert all(75 <= float(row["grade"]) == float(row["Final essay: points"]) < 100 for row in rows)
