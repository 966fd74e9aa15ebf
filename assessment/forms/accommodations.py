"""Forms for a learner's extension and excusal."""

from typing import Any

from django import forms
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from assessment.forms.fields import DeadlineField
from assessment.models import Task, TaskAccommodation
from assessment.selectors.deadlines import DEADLINE_FIELDS, compute_deadlines, get_deadline_version_values
from assessment.services.accommodations import MAX_ACCOMMODATION_REASON_LENGTH
from courses.forms.fields import VersionField
from courses.utils.versions import compute_version


class ExtensionForm(forms.Form):
    def __init__(self, data: Any = None, *, task: Task, accommodation: TaskAccommodation) -> None:
        super().__init__(data, initial={name: getattr(accommodation, name) for name in DEADLINE_FIELDS})
        for name in DEADLINE_FIELDS:
            label = capfirst(TaskAccommodation._meta.get_field(name).verbose_name)  # type: ignore[union-attr]
            self.fields[name] = DeadlineField(task.course, label=label, required=False)
        if task.is_staff_only:
            del self.fields["review_by"]
        self.fields["reason"] = build_reason_field()
        stored_values = get_deadline_version_values(compute_deadlines(task, accommodation))
        self.fields["version"] = VersionField(initial=compute_version(stored_values))


def build_reason_field() -> forms.CharField:
    return forms.CharField(
        label=_("Reason (optional)"),
        required=False,
        max_length=MAX_ACCOMMODATION_REASON_LENGTH,
        help_text=_("Kept in the log, for staff only."),
    )


class ExcusalForm(forms.Form):
    excused = forms.BooleanField(required=False, widget=forms.HiddenInput)
    reason = build_reason_field()
