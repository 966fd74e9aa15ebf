"""The stored rows as plain values, so that an oracle uses none of the application's queries."""

from collections import defaultdict
from types import SimpleNamespace

from django.db.models import F

from assessment import models
from courses.models import Course, Mail, Member

ACTIVE_STATUSES = {"assigned", "started", "submitted"}
REQUIRED_STATUSES = ACTIVE_STATUSES | {"expired", "voided"}
COURSE_MODELS = (Course, Member, models.BlockedPair)
# The path from a row to its task.
TASK_LOOKUPS = {
    models.Task: "pk",
    models.ReportVersion: "report__task",
    models.ReportFile: "version__report__task",
    models.ReviewRevision: "review__task",
    models.Answer: "criterion__task",
    models.Mark: "marksheet__task",
    models.ReportMark: "marksheet__task",
    **dict.fromkeys([models.TaskSectionMembership, models.TaskTeamMembership], "task"),
    **dict.fromkeys(
        [models.TaskAccommodation, models.Allocation, models.GroupMembership, models.Report, models.Review],
        "task",
    ),
    **dict.fromkeys([models.MarkOverride, models.Marksheet, models.RaterNote], "task"),
    **dict.fromkeys([models.Exemplar, models.StaffMark, models.MarkingClaim, models.Appeal], "report__task"),
}
# The ledger identifies reports, reviews and staff marks by task and author.
ANNOTATIONS = {
    models.Exemplar: {"task_id": F("report__task")},
    Member: {"section": F("roster_labels__section"), "team": F("roster_labels__team")},
    models.Report: {"author_id": F("authors")},
    models.Review: {"author_id": F("report__authors")},
    models.StaffMark: {"author_id": F("report__authors"), "task_id": F("report__task")},
}
OTHER_MODELS = (Mail, models.Release, models.Job)


class Snapshot:
    def __init__(self, previous=None):
        self.rows = {
            model: _load_rows(model, **ANNOTATIONS.get(model, {}))
            for model in (*COURSE_MODELS, *OTHER_MODELS)
        }
        self.rows_by_task = defaultdict(list)
        for model, lookup in TASK_LOOKUPS.items():
            self.rows[model] = _load_rows(model, owner_task_id=F(lookup), **ANNOTATIONS.get(model, {}))
            for row in self.rows[model]:
                self.rows_by_task[row.owner_task_id].append(row)
        authorless_ids = {report.id for report in self.rows[models.Report] if not report.author_id}
        exemplar_ids = {exemplar.report_id for exemplar in self.rows[models.Exemplar]}
        assert authorless_ids == exemplar_ids, "Exactly the exemplars have no author."
        # The ledger and the oracles mean peer reviews.
        reviews = self.rows[models.Review]
        self.rows[models.Review] = [review for review in reviews if review.purpose == "peer"]
        self.rows["other reviews"] = [review for review in reviews if review.purpose != "peer"]
        # The ledger and the oracles know a report from its submission on.
        self.rows[models.Report] = [report for report in self.rows[models.Report] if report.submitted_at]
        # A slow invariant can skip the other tasks: no row that their pages read has changed.
        is_same_course = previous and all(self.rows[model] == previous.rows[model] for model in COURSE_MODELS)
        self.changed_task_ids = {
            task_id
            for task_id, rows in self.rows_by_task.items()
            if not is_same_course or rows != previous.rows_by_task.get(task_id)
        }

    def filter_rows(self, model, **values):
        return [row for row in self.rows[model] if values.items() <= vars(row).items()]

    @property
    def has_queued_jobs(self):
        return bool(self.filter_rows(models.Job, status="queued"))

    def get_learner_ids(self):
        return {row.id for row in self.filter_rows(Member, role="learner", withdrawn_at=None)}

    def get_participant_ids(self, task_id):
        excusals = self.filter_rows(models.TaskAccommodation, task_id=task_id, excused=True)
        return self.get_learner_ids() - {row.member_id for row in excusals}

    def get_author_ids(self, task_id):
        return {row.author_id for row in self.filter_rows(models.Report, task_id=task_id)}


def _load_rows(model, **annotations):
    rows = model._default_manager.annotate(**annotations).order_by("pk").values()
    return [SimpleNamespace(**row) for row in rows]
