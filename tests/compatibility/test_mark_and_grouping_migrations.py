"""The migrations that split marks by report, and roster text into sections and teams."""

import pytest
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from assessment.models import Mark, ReportMark, Task
from assessment.selectors.memberships import get_task_groupings
from courses.models import Course, Section, SectionMembership, Team, TeamMembership
from courses.selectors.groupings import Grouping, TeamName, get_groupings
from courses.services.groupings import update_groupings

pytestmark = pytest.mark.django_db(transaction=True)

EARLIER_MIGRATIONS = [("assessment", "0015_report_files"), ("courses", "0006_audit_messages")]
LABELS = [("Lab A", "Team 1"), ("lab a", "team 1"), ("Honours und Lab A", "Team 1"), ("", ""), ("", "Owls")]
LABELS += [("Lab B", "Team 1")] * 3 + [("Design and Technology", "Owls"), ("Lab B", "Owls")]
REPORT_VALUES = {
    **{"mark": 3.1, "low": 2.2, "high": 4.3, "mean": 3.4, "median": 3.5, "adaptive": 3.6, "staff_score": 3.7},
    **{"calibration": -0.1, "check_priority": 0.9, "rating_count": 1, "ratings": [[7, 3.4, 3.2, 1.0]]},
    "review_revisions": {"7": 2},
}


def migrate_to_latest():
    executor = MigrationExecutor(connection)
    executor.migrate(executor.loader.graph.leaf_nodes())


@pytest.fixture
def create_row():
    for target in EARLIER_MIGRATIONS:
        apps = MigrationExecutor(connection).migrate([target]).apps
    yield lambda model_name, **fields: apps.get_model(model_name)._base_manager.create(**fields)
    migrate_to_latest()


def store_course(create_row):
    """Store a course with a released task, and return the ids of its learners."""
    course = create_row("courses.Course", title="Writing")
    create_row("courses.Member", course=course, name="Assistant", role="assistant", section="LAB A")
    learners = [
        create_row("courses.Member", course=course, name="Learner", section=section, team=team)
        for section, team in LABELS
    ]
    task = create_row("assessment.Task", course=course, title="Released", state="closed", is_imported=True)
    create_row("assessment.Allocation", task=task, is_optimised=False, published_at=timezone.now())
    draft = create_row("assessment.Task", course=course, title="Draft")
    create_row("assessment.Allocation", task=draft, is_optimised=False)
    run = create_row("assessment.AnalysisRun", course=course, inputs=b"")
    report = create_row("assessment.Report", task=task, submitted_at=timezone.now())
    create_row("assessment.Authorship", task=task, report=report, member=learners[0])
    for mark in 3.1, 3.9:
        rule = {"method": "mean", "lowest_points": 20, "weight": 1}
        marksheet = create_row(
            "assessment.Marksheet", task=task, task_revision=1, released_at=timezone.now(), **rule
        )
        for learner, values in (
            (
                learners[0],
                {"status": "peers", "points": 62, "analysis_run": run, **REPORT_VALUES, "mark": mark},
            ),
            # This learner's report was deleted after the release.
            (learners[1], {"status": "staff", "points": 80, "mark": 4, "staff_score": 4}),
            (learners[2], {"status": "missing", "points": 0}),
        ):
            create_row("assessment.Mark", marksheet=marksheet, member=learner, **values)
    return course.pk, [learner.pk for learner in learners]


def check_marks(course, learner_ids):
    def get_marks(learner_id):
        return Mark.objects.filter(member=learner_id).order_by("marksheet")

    rated_marks = ReportMark.objects.filter(author_marks__member=learner_ids[0]).order_by("marksheet")
    assert list(rated_marks.values(*REPORT_VALUES)) == [REPORT_VALUES, {**REPORT_VALUES, "mark": 3.9}]
    for mark in get_marks(learner_ids[0]):
        assert (mark.points, mark.report_mark.marksheet) == (62, mark.marksheet)
        assert mark.report_mark.analysis_run == course.analysis_runs.get()
    columns = "points", "report_mark__staff_score", "report_mark__report__authors"
    assert list(get_marks(learner_ids[1]).values_list(*columns)) == [(80, 4, learner_ids[1])] * 2
    assert list(get_marks(learner_ids[2]).values_list("points", "report_mark")) == [(0, None)] * 2


def check_groupings(course, learner_ids):
    assert [(member.section, member.team) for member in course.members.learners().order_by("pk")] == LABELS
    groupings = get_groupings(course.pk)
    assert [groupings[pk] for pk in learner_ids] == [
        *[Grouping(("Lab A",), TeamName("Team 1", "Lab A"))] * 2,
        Grouping(("Honours", "Lab A"), TeamName("Team 1", "Lab A")),
        Grouping((), None),
        Grouping((), TeamName("Owls")),
        *[Grouping(("Lab B",), TeamName("Team 1", "Lab B"))] * 3,
        Grouping(("Design and Technology",), TeamName("Owls")),
        Grouping(("Lab B",), TeamName("Owls")),
    ]
    assert get_task_groupings(Task.objects.get(course=course, title="Released")) == groupings
    assert not Task.objects.get(course=course, title="Draft").section_memberships.exists()


def dump_grouping_rows():
    return [
        list(model.objects.order_by("pk").values())
        for model in (Section, Team, SectionMembership, TeamMembership)
    ]


def test_marks_and_labels_are_split_without_loss(create_row):
    stored_courses = [store_course(create_row) for _ in range(2)]
    migrate_to_latest()
    migrated_rows = dump_grouping_rows()
    for course_id, learner_ids in stored_courses:
        course = Course.objects.get(pk=course_id)
        check_marks(course, learner_ids)
        check_groupings(course, learner_ids)
        update_groupings(course)
    assert dump_grouping_rows() == migrated_rows
