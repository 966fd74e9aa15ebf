import io
import json
import zipfile
from dataclasses import replace

import pytest
from click.testing import CliRunner
from django.core.files.storage import default_storage

from assessment.models import Exemplar, Report, ReportFile, Review, Task
from assessment.optimizer_inputs import load_first_attempts
from assessment.selectors.allocations.status import count_raters_by_workload, has_outdated_estimates
from assessment.selectors.dashboard import get_learner_task_status
from assessment.selectors.exemplar_attempts import get_attempt, get_comparison, get_displayed_work
from assessment.selectors.exemplars import get_exemplar_version_values, get_exemplars
from assessment.selectors.exports import build_ratings_archive
from assessment.selectors.marks import get_latest_analysis_run, get_latest_marksheet, get_released_marksheet
from assessment.selectors.progress import get_task_progress
from assessment.selectors.rubrics import RubricCriterion, get_criteria
from assessment.services.allocations.proposals import request_allocation
from assessment.services.courses import copy_course, delete_course
from assessment.services.exemplar_attempts import save_attempt_draft, submit_attempt
from assessment.services.exemplars import MAX_EXEMPLAR_COUNT, delete_exemplar, update_exemplar
from assessment.services.report_files import ReportUpload
from assessment.services.reviews import save_review_draft, submit_review
from assessment.services.rubrics import set_rubric
from assessment.services.task_states import close_task
from assessment.services.tasks import copy_task, delete_task, update_task
from courses.exceptions import ActionError, StaleWriteError
from courses.utils.versions import compute_version
from peerassess.cli import main
from peerassess.privacy.erasure import erase_personal_data
from peerassess.privacy.export import export_personal_data
from peerassess.privacy.subjects import DataSubject
from tests.support.api import ApiTestClient
from tests.support.exemplars import make_exemplar, rate_exemplar
from tests.support.factories import (
    add_rubric,
    build_answers,
    get_time_in_hours,
    make_assigned_review,
    make_rated_task,
    make_task,
    make_user,
    run_jobs,
)
from tests.support.files import make_pdf, parse_csv_rows
from tests.support.results import release_all_marks


@pytest.fixture
def open_task(course):
    return make_task(course)


def edit_exemplar(exemplar, *levels, **values):
    rating = {"answers": build_answers(exemplar.report.task, *levels)}
    values = {"title": "Sample A", "text": "A sample report.", **values}
    update_exemplar(exemplar=exemplar, actor=None, rating=rating, **values)


def edit_rubric(task, transform):
    set_rubric(task=task, criteria=transform(get_criteria(task.rubrics.latest())), actor=None)


@pytest.mark.parametrize(
    ("answer", "values", "message"),
    [
        (6, {}, "Choose one of the levels"),
        (None, {}, "Choose one of the levels"),
        (3, {"title": " "}, "Give the exemplar a title"),
        (3, {"title": "x" * 101}, "100"),
        (3, {"text": ""}, "text or choose a file"),
        (3, {"upload": ReportUpload("a.pdf", b"")}, "empty"),
    ],
)
def test_invalid_exemplar_is_refused(open_task, answer, values, message):
    with pytest.raises(ActionError, match=message):
        make_exemplar(open_task, answer, **values)
    assert not Report.objects.exists()


def test_exemplar_count_is_limited(open_task):
    for _ in range(MAX_EXEMPLAR_COUNT):
        make_exemplar(open_task)
    with pytest.raises(ActionError, match="at most 10"):
        make_exemplar(open_task)


def test_only_the_first_attempt_counts_and_unlocks_the_comparison(open_task, learners):
    exemplar, learner = make_exemplar(open_task), learners[0]
    save_attempt_draft(attempt=get_attempt(exemplar, learner), levels=[1])
    assert get_comparison(exemplar, get_attempt(exemplar, learner)) is None
    assert [rate_exemplar(exemplar, learner, level).number for level in (2, 2, 4)] == [1, 1, 2]
    comparison = get_comparison(exemplar, get_attempt(exemplar, learner))
    assert [(row.level_difference, row.staff.comment) for row in comparison.criteria] == [
        (0, "Staff reason.")
    ]
    assert load_first_attempts([open_task]).tolist() == [[exemplar.pk, open_task.pk, learner.pk, 2, 4]]


def test_attempts_from_two_tabs_share_one_review(open_task, learners):
    exemplar = make_exemplar(open_task)
    first, second = (get_attempt(exemplar, learners[0]) for _ in range(2))
    submit_attempt(attempt=first, levels=[2], revision=0)
    with pytest.raises(StaleWriteError):
        submit_attempt(attempt=second, levels=[3], revision=0)
    assert Review.objects.get().score == 2


def test_attempt_is_refused_after_a_replacement_a_deletion_or_the_closing(open_task, learners):
    exemplar, other = make_exemplar(open_task), make_exemplar(open_task)
    attempt = get_attempt(exemplar, learners[0])
    key = get_displayed_work(exemplar, attempt, file_url="").key
    edit_exemplar(exemplar, 4, text="Another report.")
    with pytest.raises(ActionError, match="The report has changed"):
        rate_exemplar(exemplar, learners[0], 3, report_key=key)
    delete_exemplar(exemplar=exemplar, actor=None)
    with pytest.raises(ActionError, match="withdrawn"):
        submit_attempt(attempt=attempt, levels=[3])
    with pytest.raises(ActionError, match="has been deleted"):
        delete_exemplar(exemplar=exemplar, actor=None)
    close_task(task=open_task, actor=None)
    with pytest.raises(ActionError, match="closed"):
        rate_exemplar(other, learners[0], 3)
    assert not Review.objects.exists()


def test_attempts_lock_the_work_but_not_the_staff_rating(open_task, learners, course):
    exemplar = make_exemplar(open_task)
    version = compute_version(get_exemplar_version_values(exemplar))
    rate_exemplar(exemplar, learners[0], 3)
    with pytest.raises(ActionError, match="cannot change"):
        edit_exemplar(exemplar, 4, text="Another report.")
    for _ in range(2):
        edit_exemplar(exemplar, 2, title="Sample B", expected_version=version)
    with pytest.raises(StaleWriteError):
        edit_exemplar(exemplar, 5, expected_version=version)
    assert Exemplar.objects.values_list("title", "staff_score").get() == ("Sample B", 2)
    assert course.audit_entries.filter(message__code="exemplar.updated").count() == 1


def test_required_exemplars_block_only_reviews_that_have_not_started(course, learners):
    review = make_assigned_review(course, learners[0], learners[1])
    task, exemplars = review.task, [make_exemplar(review.task) for _ in range(2)]
    started = Review.objects.create(task=task, report=review.report, rater=learners[2])
    save_review_draft(review=started, levels=[2])
    update_task(task=task, actor=None, requires_exemplars=True)
    submit_review(review=started, levels=[2])
    assert not get_learner_task_status(task, learners[2]).is_blocked_by_exemplars
    for exemplar in exemplars:
        for write in save_review_draft, submit_review:
            with pytest.raises(ActionError, match="exemplars before"):
                write(review=review, levels=[3])
        rate_exemplar(exemplar, learners[1], 1)
    assert submit_review(review=review, levels=[3]).number == 1


def test_api_lists_a_blocked_review_as_pending_but_not_writable(course, learners):
    task = make_assigned_review(course, learners[0], learners[1]).task
    exemplar, client = make_exemplar(task), ApiTestClient(learners[1])
    update_task(task=task, actor=None, requires_exemplars=True)
    (assignment,) = client.get_results(f"tasks/{task.pk}/mine/reviews/")
    assert (assignment["is_to_do"], assignment["can_write"]) == (True, False)
    rate_exemplar(exemplar, learners[1], 1)
    (assignment,) = client.get_results(f"tasks/{task.pk}/mine/reviews/")
    assert (assignment["is_to_do"], assignment["can_write"]) == (True, True)


def test_exemplar_that_is_added_during_reviewing_is_optional(course, learners):
    fields = {"requires_exemplars": True, "reviewing_started_at": get_time_in_hours(-1)}
    review = make_assigned_review(course, learners[0], learners[1], **fields)
    make_exemplar(review.task)
    titles = [action.title for action in get_learner_task_status(review.task, learners[1]).actions]
    assert "Practise on 1 exemplar (optional)" in titles
    assert submit_review(review=review, levels=[3]).number == 1


def test_rubric_edits_rescore_or_hide_an_exemplar(open_task, learners):
    add_rubric(open_task)
    exemplar = make_exemplar(open_task, (3, "Convincing."), 1)
    assert exemplar.staff_score == 4
    edit_rubric(open_task, lambda old: [old[1], replace(old[0], weight=1), RubricCriterion("Why?", ())])
    assert Exemplar.objects.get().staff_score == 3
    edit_rubric(open_task, lambda old: [replace(old[1], levels=old[1].levels[::-1])])
    assert list(exemplar.answers.values_list("level", "comment")) == [(None, "Convincing.")]
    assert get_learner_task_status(open_task, learners[0]).exemplars == ()
    assert get_exemplars(copy_task(task=open_task, actor=None)).get().staff_score is None
    edit_exemplar(exemplar, 1)
    rate_exemplar(exemplar, learners[0], 2)
    with pytest.raises(ActionError, match="started"):
        edit_rubric(open_task, lambda old: [replace(old[0], levels=old[0].levels[:2])])


def test_copies_share_a_cleaned_file_until_the_last_is_deleted(
    open_task, learners, django_capture_on_commit_callbacks
):
    exemplar = make_exemplar(open_task, text="", upload=ReportUpload("a.pdf", make_pdf("Former Student")))
    rate_exemplar(exemplar, learners[0], 3)
    file = ReportFile.objects.get()
    with file.cleaned.open() as cleaned:
        assert b"Former Student" not in cleaned.read()
    course_copy = copy_course(course=open_task.course, title="Next year", actor=make_user(is_admin=True))
    task_copy = copy_task(task=open_task, actor=None)
    copy = get_exemplars(task_copy).get()
    assert (copy.staff_score, copy.answers.get().criterion.task, task_copy.reviews.count()) == (
        4,
        task_copy,
        0,
    )
    with django_capture_on_commit_callbacks(execute=True):
        delete_exemplar(exemplar=exemplar, actor=None)
        delete_task(task=task_copy, actor=None)
    assert default_storage.exists(file.cleaned.name)
    with django_capture_on_commit_callbacks(execute=True):
        delete_course(course_copy)
    assert not Report.objects.exists()
    assert not default_storage.exists(file.cleaned.name) and not default_storage.exists(file.original.name)


def test_attempts_change_only_corrections_and_the_archive_reproduces_them(
    course, instructor, learners, tmp_path
):
    task = make_rated_task(course, learners, state=Task.State.REVIEWING)
    progress = get_task_progress(task)
    exemplars = [make_exemplar(task, level) for level in (2, 4)]
    for index, learner in enumerate(learners):
        for exemplar, level in zip(exemplars, (2, 4), strict=True):
            rate_exemplar(exemplar, learner, level + (1 if index < 4 else -1))
    assert get_task_progress(task) == progress
    close_task(task=task, actor=None)
    release_all_marks(instructor)

    def list_results(marksheet):
        marks = marksheet.marks.order_by("member")
        return list(marks.values_list("required_review_count", "completed_review_count", "report_mark__mean"))

    def list_severities():
        estimates = get_latest_analysis_run(course).estimates.order_by("member")
        return list(estimates.values_list("severity_points", flat=True))

    released, severities = get_released_marksheet(task), list_severities()
    assert released.report_marks.count() == len(learners)
    assert {result[:2] for result in list_results(released)} == {(3, 3)}
    zipfile.ZipFile(io.BytesIO(build_ratings_archive(course.releases.get(), pseudonymous=True))).extractall(
        tmp_path
    )
    files = {name: str(tmp_path / f"analysis-1/{name}.csv") for name in ("ratings", "tasks", "exemplars")}
    options = ["--tasks", files["tasks"], "--exemplars", files["exemplars"], "--out", str(tmp_path / "again")]
    assert CliRunner().invoke(main, ["analyse", files["ratings"], *options]).exit_code == 0
    recomputed = sorted(
        float(row["mark"]) for row in parse_csv_rows((tmp_path / "again/marks.csv").read_bytes())
    )
    assert recomputed == pytest.approx(sorted(released.report_marks.values_list("mark", flat=True)), abs=1e-5)

    for exemplar in exemplars:
        delete_exemplar(exemplar=exemplar, actor=None)
    run_jobs()
    changes = [before - after for before, after in zip(severities, list_severities(), strict=True)]
    assert max(changes[:4]) < 0 < min(changes[4:])
    assert get_latest_marksheet(task) == released


def test_first_task_is_allocated_from_attempts_with_even_workloads(open_task, learners):
    exemplars = [make_exemplar(open_task, level) for level in (2, 4)]
    request_allocation(task=open_task, actor=None)
    run_jobs()
    assert not has_outdated_estimates(Task.objects.get().allocation, None)
    for index, learner in enumerate(learners[1:]):
        for exemplar, level in zip(exemplars, (2, 4), strict=True):
            rate_exemplar(exemplar, learner, level + index % 3 - 1)
    allocation = Task.objects.get().allocation
    assert allocation.summary["nothing_known"] and has_outdated_estimates(allocation, None)
    request_allocation(task=open_task, actor=None)
    run_jobs()
    allocation = Task.objects.get().allocation
    assert allocation.is_optimised and not allocation.notices and not has_outdated_estimates(allocation, None)
    assert count_raters_by_workload(open_task) == {5: 8}
    assert len(load_first_attempts([open_task])) == 14


def test_attempts_are_exported_and_erased(open_task, instructor, learners):
    exemplar, subject = make_exemplar(open_task), DataSubject.from_member(learners[0])
    rate_exemplar(exemplar, learners[0], 3, comment="My opinion.")
    archive = io.BytesIO()
    export_personal_data(subject, output_file=archive, actor=instructor.user)
    (task_data,) = json.loads(zipfile.ZipFile(archive).read("data.json"))["courses"][0]["tasks"]
    assert [(row["report"], row["comment"]) for row in task_data["exemplar_attempts"]] == [
        ("Sample A", "My opinion.")
    ]
    assert task_data["reviews_written"] == []
    erase_personal_data(subject, actor=instructor.user)
    assert Review.objects.values_list("comment", "revisions__comment").get() == ("", "")
