"""A course with a task in each phase, and for each operation a request that succeeds in it."""

from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from types import SimpleNamespace

from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.utils import timezone
from drf_spectacular.generators import SchemaGenerator

from assessment.models import Appeal, Task
from assessment.selectors.anonymized import get_feedback, get_report_for_rater
from assessment.selectors.marks import get_latest_marksheet
from assessment.services.allocations.proposals import publish_allocation, request_allocation
from assessment.services.appeals import create_appeal
from assessment.services.excellent_reports import give_consent, invite_report
from assessment.services.marks import invalidate_marks
from assessment.services.report_files import ReportUpload, copy_report_files, save_report_version
from assessment.services.reports import submit_report
from assessment.services.task_states import start_reviewing
from courses.models import Role
from courses.selectors.invitations import build_invitation_link
from courses.services.members import add_member
from tests.support import factories
from tests.support.api import format_future_time
from tests.support.exemplars import make_exemplar
from tests.support.results import release_all_marks
from tests.support.rubrics import build_rubric_upload_data


@cache
def get_operations():
    """{id: (method, path, definition)}"""
    paths = SchemaGenerator().get_schema(public=True)["paths"]
    return {
        definition["operationId"]: (method.upper(), path, definition)
        for path, methods in paths.items()
        for method, definition in methods.items()
    }


@dataclass
class ExampleRequest:
    name: str
    person: object
    ids: dict
    # The query, for a GET.
    body: dict = field(default_factory=dict)

    @property
    def method(self):
        return get_operations()[self.name][0]

    @property
    def path(self):
        return get_operations()[self.name][1].format(**self.ids)

    def send(self, api):
        with roll_back_afterwards():
            return api.send(self.method, self.path, self.body or None)


@contextmanager
def roll_back_afterwards():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def _make_allocated_task(course, *, published):
    task = factories.make_task(course, group_size=3, outside=1, has_self_assessment=True)
    request_allocation(task=task, actor=None)
    factories.run_jobs()
    if published:
        publish_allocation(task=task, actor=None)
    return task


def make_example_course(size=9):
    course = factories.make_course()
    instructor = factories.make_member(
        course, Role.INSTRUCTOR, user=factories.make_user(can_create_courses=True)
    )
    learners = factories.make_learners(course, size)
    for learner in learners:
        learner.student_id, learner.username = f"student-{learner.pk}-id", f"user-{learner.pk}-name"
        learner.save()
    released = factories.make_rated_task(course, learners)
    invalidate_marks(released)
    release_all_marks(instructor)
    closed = factories.make_rated_task(course, learners)
    invalidate_marks(closed)
    for learner in learners[1:]:
        create_appeal(task=released, author=learner, text="Please look again.")
    reviewing = _make_allocated_task(course, published=True)
    for learner in learners[:-1]:
        upload = ReportUpload(f"{learner.name}.txt", b"An essay.")
        submit_report(task=reviewing, author=learner, text="See the file.", upload=upload)
    start_reviewing(task=reviewing, actor=None)
    factories.run_jobs()
    # Afterwards, so that the draft's raters do not affect the allocation.
    reviewing.revises = released
    reviewing.save(update_fields=["revises"])
    return SimpleNamespace(
        course=course,
        instructor=instructor,
        assistant=factories.make_member(course, Role.ASSISTANT),
        admin=factories.make_user(is_admin=True),
        outsider=factories.make_member(factories.make_course(), Role.INSTRUCTOR),
        invited=add_member(
            course, actor=instructor.user, name="Ida", email="ida@example.edu", role=Role.ASSISTANT
        ),
        learners=learners,
        released=released,
        closed=closed,
        reviewing=reviewing,
        proposed=_make_allocated_task(course, published=False),
        published=_make_allocated_task(course, published=True),
        draft=factories.make_task(course, Task.State.DRAFT),
    )


def _make_csv_upload(text):
    return SimpleUploadedFile("table.csv", text.encode())


def _add_file_to_released_report(example_course, author):
    released_version, version_with_file = (
        author.reports.get(task=task).versions.get()
        for task in (example_course.released, example_course.reviewing)
    )
    if not released_version.files.exists():
        save_report_version(released_version, copy_report_files(version_with_file))


def _build_excellent_report_overrides(example_course):
    """The first learner's report is shown to the class, with a file."""
    author, reports = example_course.learners[0], example_course.released.reports
    invitation = invite_report(
        example_course.released,
        report_id=reports.get(authors=author).pk,
        actor=example_course.instructor.user,
    )
    give_consent(invitation, author=author, show_name=False)
    _add_file_to_released_report(example_course, author)
    ids = {"token": str(invitation.token)}
    return {
        "invite_excellent_report": ({"report": reports.get(authors=example_course.learners[1]).pk}, {}),
        "remove_excellent_report": ({}, ids),
        "read_excellent_report": ({}, ids),
        "download_excellent_report": ({}, ids),
        "give_consent": ({"show_name": True}, ids),
        "decline_consent": ({}, ids),
    }


def build_example_requests(example_course):
    """{operation id: Example}"""
    course, learner = example_course.course, example_course.learners[0]
    own_review = example_course.reviewing.reviews.filter(
        rater=learner, status="assigned", report__submitted_at__isnull=False
    )[0]
    _add_file_to_released_report(example_course, own_review.report.author)
    unstarted_review = example_course.proposed.reviews.filter(kind="outside")[0]
    group_by_member = dict(example_course.proposed.group_memberships.values_list("member", "group"))
    other_group_member_id = next(
        member_id
        for member_id in group_by_member
        if group_by_member[member_id] != group_by_member[learner.pk]
    )
    assigned_raters = example_course.proposed.reviews.filter(
        report__authors=unstarted_review.report.author
    ).values("rater")
    # The least loaded rater is below the cap. One at the cap would trade a review, which takes more queries.
    free_rater = min(
        course.members.learners()
        .exclude(pk__in=assigned_raters)
        .exclude(pk=unstarted_review.report.author.pk)
        .order_by("pk"),
        key=lambda member: unstarted_review.task.reviews.filter(rater=member, kind="outside").count(),
    )
    # A pair that none of the swaps below would bring together.
    withdrawn_member = factories.make_member(course, withdrawn_at=timezone.now())
    pair = course.blocked_pairs.create(first=learner, second=withdrawn_member)
    exemplar = make_exemplar(example_course.reviewing, upload=ReportUpload("sample.txt", b"A sample."))
    exemplar_answers = [{"criterion": exemplar.answers.get().criterion_id, "level": 2}]
    exemplar_values = {"title": "Sample B", "text": "A sample.", "answers": exemplar_answers}
    ids = {
        "exemplar_id": exemplar.pk,
        "course_id": course.pk,
        "task_id": example_course.released.pk,
        "member_id": learner.pk,
        "review_id": example_course.released.reviews.earliest("pk").pk,
        "job_id": course.jobs.earliest("pk").pk,
        "appeal_id": Appeal.objects.filter(report__task=example_course.released).earliest("pk").pk,
        "version_id": learner.reports.get(task=example_course.reviewing).versions.get().pk,
        "report_id": learner.reports.get(task=example_course.released).pk,
        "pair_id": pair.pk,
        "import_id": course.ratings_imports.create(completed_at=timezone.now()).pk,
        "number": 1,
        "token": str(own_review.token),
        "key": get_report_for_rater(own_review).key,
    }
    draft, proposed, published, reviewing, closed = (
        {"task_id": getattr(example_course, phase).pk}
        for phase in ("draft", "proposed", "published", "reviewing", "closed")
    )
    roster = {"text": "new@example.edu"}
    ratings = {
        "file": _make_csv_upload("task,author,rater,score\nQuiz,a,b,3\nQuiz,b,a,4\n"),
        "low": 1,
        "high": 5,
    }
    staff_marks = {
        "file": _make_csv_upload(f"task,author,score\n{example_course.closed.title},{learner.email},4\n")
    }
    empty_course = factories.make_course()
    factories.make_member(empty_course, Role.INSTRUCTOR, user=example_course.instructor.user)
    failed_import = course.jobs.create(kind="import", status="failed")
    # The body, and the ids that differ from the usual.
    overrides = {
        "accept_invitation": ({"link": build_invitation_link(example_course.invited.invitation)}, {}),
        "create_course": ({"title": "Physics", "time_zone": "Asia/Tokyo"}, {}),
        "change_course": ({"credit_weight": 10}, {}),
        "archive_course": ({}, {"course_id": empty_course.pk}),
        "delete_course": ({}, {"course_id": empty_course.pk}),
        "dismiss_job": ({}, {"job_id": failed_import.pk}),
        "copy_course": ({"title": "Next year"}, {}),
        "add_member": ({"name": "Al", "email": "al@example.edu", "role": "learner"}, {}),
        "change_member": ({"team": "Blue"}, {}),
        "change_place": ({"do": "withdraw"}, {}),
        "preview_roster": (roster, {}),
        "import_roster": (roster, {}),
        "create_task": ({"title": "Poem"}, {}),
        "change_task": ({"weight": 2}, draft),
        "delete_task": ({}, draft),
        "open_task": ({}, draft),
        "start_reviewing": ({}, published),
        "close_task": ({}, reviewing),
        "reopen_task": ({"review_by": format_future_time(3)}, closed),
        "set_rubric": (
            {"criteria": [{"title": "Style", "levels": [{"label": "No"}, {"label": "Yes"}]}]},
            draft,
        ),
        "list_rubric_sources": ({}, draft),
        "reuse_rubric": ({"task": reviewing["task_id"]}, draft),
        "preview_rubric": (build_rubric_upload_data(), draft),
        "export_rubric": ({}, draft),
        "create_exemplar": (exemplar_values, reviewing),
        "list_exemplars": ({}, reviewing),
        "update_exemplar": (exemplar_values, {}),
        "list_my_exemplars": ({}, reviewing),
        "submit_exemplar_attempt": ({"levels": [4]}, {}),
        "save_exemplar_draft": ({"levels": [None], "comment": "So far"}, {}),
        "set_extension": ({"submit_by": None, "review_by": format_future_time(30)}, reviewing),
        "set_excused": ({"excused": True}, reviewing),
        "remind_learners": ({}, reviewing),
        "reassign_reviews": ({"member": example_course.learners[-1].pk}, reviewing),
        "read_report": ({}, reviewing),
        "read_allocation": ({}, proposed),
        "list_seats": ({}, proposed),
        "form_allocation": ({}, proposed),
        "publish_allocation": ({}, proposed),
        "unpublish_allocation": ({}, published),
        "swap_learners": ({"first": learner.pk, "second": other_group_member_id}, proposed),
        "block_pair": ({"first": learner.pk, "second": example_course.learners[2].pk}, {}),
        "replace_rater": ({"rater": free_rater.pk}, {"review_id": unstarted_review.pk}),
        "void_review": ({"reason": "Copied."}, {}),
        "reopen_review": ({"until": format_future_time(1)}, {}),
        "hide_comment": ({"hidden": True}, {}),
        "recompute_marks": ({"wanted": True}, {}),
        "submit_staff_review": ({"levels": [4], "comment": "Clear."}, {}),
        "save_staff_draft": ({"levels": [None], "comment": "So far"}, {}),
        "set_staff_mark": ({"score": 4}, closed),
        "override_points": ({"points": 50, "reason": "Late."}, {}),
        "release_marks": ({"marksheets": [get_latest_marksheet(example_course.closed).pk]}, {}),
        "answer_appeal": ({"answer": "It stands."}, {}),
        "preview_ratings": (ratings, {}),
        "import_ratings": (ratings, {}),
        "preview_staff_marks": (staff_marks, {}),
        "import_staff_marks": (staff_marks, {}),
        "export_gradebook": ({"lms": "moodle", "accept_notices": True}, {}),
        "read_my_task": ({}, reviewing),
        "read_my_report": ({}, reviewing),
        "submit_report": ({"text": "My essay."}, published),
        "list_my_reviews": ({}, reviewing),
        "submit_review": ({"levels": [4], "comment": "Clear."}, {}),
        "save_draft": ({"levels": [None], "comment": "So far"}, {}),
        "read_my_self_assessment": ({}, reviewing),
        "submit_self_assessment": ({"levels": [4]}, reviewing),
        "save_self_assessment_draft": ({"levels": [4]}, reviewing),
        "decline_review": ({"reason": "conflict"}, {}),
        "vote_on_comment": (
            {"helpful": True},
            {"key": get_feedback(example_course.released, learner).comments[0].key},
        ),
        "set_rater_note": ({"text": "Be specific."}, {}),
        "make_appeal": ({"text": "Too low."}, {}),
        **_build_excellent_report_overrides(example_course),
    }
    users_by_operation = {
        "accept_invitation": example_course.outsider,
        "export_all_rankings": example_course.admin,
    }
    examples = {}
    for name, (_method, path, _definition) in get_operations().items():
        body, override_ids = overrides.get(name, ({}, {}))
        person = users_by_operation.get(name, learner if "/mine/" in path else example_course.instructor)
        path_ids = {key: value for key, value in (ids | override_ids).items() if f"{{{key}}}" in path}
        examples[name] = ExampleRequest(name, person, path_ids, body)
    return examples
