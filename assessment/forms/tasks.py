"""Forms for editing, copying and changing the state of a task, and for copying a course."""

from copy import copy
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from assessment.forms.fields import DeadlineField
from assessment.forms.task_kinds import (
    KIND_FIELDS,
    TASK_KINDS,
    TaskKind,
    get_available_kind_names,
    get_kind_name,
)
from assessment.models import Task
from assessment.models.tasks import MAX_TASK_TITLE_LENGTH
from assessment.selectors.deadlines import DEADLINE_FIELDS
from assessment.selectors.revising_tasks import get_revisable_tasks
from assessment.selectors.tasks import EDITABLE_TASK_FIELDS, IMPORTED_TASK_FIELDS, get_task_version_values
from assessment.services.tasks import get_read_only_fields
from courses.forms.fields import VersionField
from courses.models import Course
from courses.models.courses import MAX_COURSE_TITLE_LENGTH
from courses.utils.versions import compute_version

TASK_HELP_TEXTS: dict[str, Any] = {
    "instructions": _("What learners should submit. You can use Markdown."),
    "reviewer_instructions": _("Shown above the review form. You can use Markdown."),
    "has_self_assessment": _("On the same rubric. It is shown beside the feedback, and changes no mark."),
    "accepts_late": _("Until reviews are due or, if staff mark alone, until you close the task."),
    "release_on_close": _("It waits if a report has no review."),
    "revises": _("Authors start from their report and feedback in that task, and raters see what changed."),
    "revision_raters": _("With the same raters, the draft's groups and number of raters apply."),
    "weight": _("A task of weight 2 counts twice as much as one of weight 1."),
    "lowest_points": _("Points rise evenly from here to 100%. On five stars, 20 means stars ÷ 5."),
    "mark_method": _(
        "With any other method than the recommended one, raters are chosen without regard to severity."
    ),
    "allocation_method": _("The first task is random, unless learners have rated its exemplars."),
    "requires_exemplars": _("Add sample reports on the task’s Exemplars tab."),
    "group_size": _("Everyone rates everyone else in their group. 1 means no groups."),
    "outside": _("Raters from other groups. They let marks be compared between groups."),
    "max_outside": _("A higher limit lets reliable raters do more, and leaves room for late reports."),
    "equal_workload": _(
        "Members of smaller groups then do more outside reviews, whatever the limit on outside reviews."
    ),
    "within_section": _("Marks of different sections then share no rater, so they compare less well."),
    "teams": _("Teams and sections come from the People page."),
}
TASK_LABELS: dict[str, Any] = {
    "accepts_late": _("Accept late reports"),
    "revises": _("Earlier task to revise"),
}
WORKLOAD_FIELDS = (
    "group_size",
    "outside",
    "max_outside",
    "teams",
    "equal_workload",
    "revises",
    "revision_raters",
)
TASK_FIELDSETS: dict[str, tuple[str, ...]] = {
    "kind": ("revises", "revision_raters", "release_on_close"),
    "basics": ("title", "instructions", *DEADLINE_FIELDS, "accepts_late"),
    "reviews": (
        "reviewer_instructions",
        "has_self_assessment",
        "requires_exemplars",
    ),
    "marks": ("weight", "lowest_points", "mark_method"),
    "raters": (
        "group_size",
        "outside",
        "max_outside",
        "allocation_method",
        "teams",
        "within_section",
        "equal_workload",
    ),
}


class TaskForm(forms.Form):
    """Posts its initial values in hidden inputs, so that saving writes only the edited fields."""

    def __init__(self, data: Any = None, *, task: Task, initial: dict[str, Any] | None = None) -> None:
        field_names = IMPORTED_TASK_FIELDS if task.is_imported else EDITABLE_TASK_FIELDS
        super().__init__(
            data, initial={**{name: getattr(task, name) for name in field_names}, **(initial or {})}
        )
        self.fields = forms.fields_for_model(
            Task, field_names, exclude=KIND_FIELDS, help_texts=TASK_HELP_TEXTS, labels=TASK_LABELS
        )
        read_only_reasons = get_read_only_fields(task) if task.pk else {}
        for name, field in self.fields.items():
            if name in DEADLINE_FIELDS:
                # `update_task` requires `review_by` unless the task is or becomes staff-only.
                is_required = task.state != Task.State.DRAFT and name == "submit_by"
                field = self.fields[name] = DeadlineField(
                    task.course, label=field.label, required=is_required
                )
                # The page names the time zone once.
                field.help_text = field.help_text if name == "submit_by" else ""
            # A field of a collapsed fieldset may be omitted, and then keeps its value.
            field.required &= name in TASK_FIELDSETS["basics"]
            field.show_hidden_initial = bool(task.pk)
            # A posted read-only field comes from a stale page. `update_task` rejects it if it changed.
            if name in read_only_reasons and name not in self.data:
                field.disabled, field.help_text = True, read_only_reasons[name]
        if "instructions" in self.fields:
            self.fields["instructions"].widget.attrs["rows"] = 4
            self.fields["reviewer_instructions"].widget.attrs["rows"] = 3
        if task.pk:
            self.fields["version"] = VersionField(initial=compute_version(get_task_version_values(task)))
        self._prefilled_names = set(initial or {})
        self.kind_options: list[tuple[str, TaskKind]] = []
        if not task.is_imported:
            self._add_kind_field(task, read_only_reasons)

    def clean(self) -> dict[str, Any]:
        values = self.cleaned_data
        if values.get("kind") == "revision" and "revises" not in self.errors and not values.get("revises"):
            self.add_error("revises" if "revises" in self.fields else "kind", _("Choose the task to revise."))
        return values

    @property
    def selected_kind(self) -> str:
        return self["kind"].value() or self.initial["kind"]

    @property
    def initial_kind(self) -> str:
        """The kind that the page was first rendered with, which survives a refused submission."""
        return self.data.get(self["kind"].html_initial_name) or self.initial["kind"]

    @property
    def has_errors_by_fieldset(self) -> dict[str, bool]:
        """A service's refusal names no field, so it counts for each fieldset that was edited."""
        names = {*self.errors, *(self.changed_data if self.non_field_errors() else ())}
        return {fieldset: not names.isdisjoint(fields) for fieldset, fields in TASK_FIELDSETS.items()}

    @property
    def fieldsets(self) -> dict[str, list[forms.BoundField]]:
        return {
            fieldset: [self[name] for name in field_names if name in self.fields]
            for fieldset, field_names in TASK_FIELDSETS.items()
        }

    @property
    def changed_values(self) -> dict[str, Any]:
        """The edited fields and those prefilled through `initial`."""
        changed_names = {*self.changed_data, *self._prefilled_names}
        values = {
            name: value
            for name, value in self.cleaned_data.items()
            if name in changed_names - {"version", "kind"}
            and not self.fields[name].disabled
            and (value not in (None, "") or getattr(Task, name).field.blank)
        }
        if kind := TASK_KINDS.get(self.cleaned_data.get("kind", "")):
            # The page hides `revises` under a kind that excludes it, but still posts it.
            values |= {
                name: value
                for name, value in kind.settings.items()
                if "kind" in changed_names or name in values
            }
        return values

    def _add_kind_field(self, task: Task, read_only_reasons: dict[str, str]) -> None:
        self.initial["kind"] = get_kind_name(task)
        self.fields["kind"] = forms.ChoiceField(
            label=_("Kind of task"),
            choices=[(name, kind.label) for name, kind in TASK_KINDS.items()],
            required=False,
            show_hidden_initial=bool(task.pk),
        )
        revisable_tasks = get_revisable_tasks(task)
        can_revise = bool(task.revises_id) or revisable_tasks.exists()
        revises_field: Any = self.fields["revises"]
        revises_field.queryset, revises_field.empty_label = revisable_tasks, _("No earlier task")
        if not can_revise:
            del self.fields["revises"], self.fields["revision_raters"]
        names = get_available_kind_names(task, read_only_fields=read_only_reasons, can_revise=can_revise)
        self.kind_options = [
            (name, kind) for name, kind in TASK_KINDS.items() if name in (*names, self.selected_kind)
        ]


class WorkloadForm(forms.Form):
    """The unsaved settings that decide how many reviews each learner does."""

    def __init__(self, data: Any, *, task: Task) -> None:
        super().__init__(data)
        self.task = task
        self.fields = forms.fields_for_model(Task, WORKLOAD_FIELDS)
        for name in "group_size", "outside", "max_outside":
            self.fields[name].validators += getattr(Task, name).field.validators
        revises_field: Any = self.fields["revises"]
        revises_field.queryset = (
            Task.objects.none() if data.get("kind") == "graded" else task.course.tasks.all()
        )

    def build_task(self) -> Task:
        """Return a copy of the task with the valid settings, or the task itself if none were sent."""
        if "group_size" not in self.data:
            return self.task
        self.full_clean()
        task = copy(self.task)
        for name, value in {"revises": None, **self.cleaned_data}.items():
            setattr(task, name, value)
        return task


class EndPhaseForm(forms.Form):
    """The buttons that start reviewing or close a task before its deadline."""

    version = VersionField()


class ReopenTaskForm(forms.Form):
    def __init__(self, data: Any = None, *, task: Task) -> None:
        super().__init__(data)
        if task.is_staff_only:
            self.fields["submit_by"] = DeadlineField(task.course, label=_("Reports due"))
            return
        self.fields["review_by"] = DeadlineField(task.course, label=_("Reviews due"))
        self.fields["submit_by"] = DeadlineField(
            task.course,
            label=_("Reports due"),
            required=False,
            help_text=_("Only if learners should have more time for their reports too."),
        )


class CopyTaskForm(forms.Form):
    title = forms.CharField(label=_("Title of the copy"), max_length=MAX_TASK_TITLE_LENGTH)

    def __init__(self, data: Any = None, *, task: Task, courses: QuerySet[Course]) -> None:
        super().__init__(data, initial={"title": task.title, "course": task.course_id})
        self.fields["course"] = forms.ModelChoiceField(courses, label=_("Copy into"), empty_label=None)


class CopyCourseForm(forms.Form):
    title = forms.CharField(label=_("Title of the new course"), max_length=MAX_COURSE_TITLE_LENGTH)
