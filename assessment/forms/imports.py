"""Forms for uploading, mapping and confirming an import."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from django import forms
from django.utils.translation import gettext_lazy as _

from assessment.formats.ratings import RatingsFile
from assessment.formats.tasks import Scale
from assessment.models import Task
from assessment.services.imports import MAX_DEFAULT_TASK_TITLE_LENGTH, RatingsReadOptions
from courses.forms.fields import VersionField
from courses.tabular import UnknownColumnsError

_COLUMN_FIELD_PREFIX = "column_"


class ImportUploadForm(forms.Form):
    file = forms.FileField(label=_("File"), help_text=_("CSV, TSV, XLSX or ODS, up to 50 MB."))


class ImportColumnsForm(forms.Form):
    """One select per field, with the file's column titles. `ColumnMappingForm` reads the submission."""

    def __init__(self, error: UnknownColumnsError) -> None:
        super().__init__()
        choices = [("", _("Not in the file")), *((title, title) for title in error.header)]
        for name in error.fields:
            self.fields[_COLUMN_FIELD_PREFIX + name] = forms.ChoiceField(
                label=name.capitalize(), choices=choices, required=False, initial=error.recognised.get(name)
            )


class ColumnMappingForm(forms.Form):
    """The `column_<field>` query parameters. The file's reader validates the fields and the titles."""

    def get_mapping(self) -> dict[str, str]:
        return {
            name.removeprefix(_COLUMN_FIELD_PREFIX): title
            for name, title in self.data.items()
            if name.startswith(_COLUMN_FIELD_PREFIX)
        }


class RatingsLayoutForm(forms.Form):
    wide = forms.BooleanField(label=_("The sheet has one column per rater"), required=False)
    task = forms.CharField(
        label=_("Title of the task, if no column names it"),
        required=False,
        max_length=MAX_DEFAULT_TASK_TITLE_LENGTH,
    )
    low = forms.FloatField(label=_("Lowest possible score, if it cannot be told"), required=False)
    high = forms.FloatField(label=_("Highest possible score"), required=False)

    def get_read_options(self, mapping: dict[str, str]) -> RatingsReadOptions:
        values = self.cleaned_data if self.is_valid() else {}
        low, high = values.get("low"), values.get("high")
        return RatingsReadOptions(
            mapping=mapping,
            wide=values.get("wide") or None,
            task=values.get("task") or None,
            scale=None if low is None or high is None else (low, high),
        )


class ConfirmImportForm(forms.Form):
    version = VersionField()


class ConfirmRatingsImportForm(ConfirmImportForm):
    """Has a `low_<n>` and a `high_<n>` field for each distinct scale of the file's tasks."""

    absent_is_missing = forms.TypedChoiceField(
        label=_("A learner with no ratings in a task"),
        choices=[
            ("no", _("Has no mark, and waits for staff")),
            ("yes", _("Did not hand in, and counts zero")),
        ],
        coerce={"no": False, "yes": True}.get,
        widget=forms.RadioSelect,
    )
    add_next_task = forms.BooleanField(
        label=_("Add a draft next task, and propose who should rate whom in it"), required=False, initial=True
    )

    def __init__(
        self,
        *args: Any,
        file: RatingsFile,
        existing_tasks: Mapping[str, Task],
        has_next_task: bool,
        version: str,
    ) -> None:
        super().__init__(*args)
        self.initial["version"] = version
        self._preselect_absence_rule(file, existing_tasks)
        if has_next_task:
            del self.fields["add_next_task"]
        scales = file.ratings.scales.copy()
        for index, title in enumerate(file.tasks):
            if title in existing_tasks:
                scales[index] = existing_tasks[title].scale_low, existing_tasks[title].scale_high
        distinct_scales, scale_indices = np.unique(scales, axis=0, return_inverse=True)
        self.scale_index_by_task = dict(zip(file.tasks, scale_indices.tolist(), strict=True))
        self.scale_indices = range(len(distinct_scales))
        for index, (low, high) in enumerate(distinct_scales.tolist()):
            titles = ", ".join(
                title for title, scale_index in self.scale_index_by_task.items() if scale_index == index
            )
            suffix = f" ({titles})" if len(distinct_scales) > 1 else ""
            for bound, label, initial_score in (
                ("low", _("Lowest possible score"), low),
                ("high", _("Highest possible score"), high),
            ):
                self.fields[f"{bound}_{index}"] = forms.FloatField(
                    label=f"{label}{suffix}", initial=f"{initial_score:.15g}"
                )
        self.order_fields([f"{bound}_{index}" for index in self.scale_indices for bound in ("low", "high")])

    def _preselect_absence_rule(self, file: RatingsFile, existing_tasks: Mapping[str, Task]) -> None:
        """Choose an initial value that leaves `absent_is_missing` of every existing task unchanged."""
        field: Any = self.fields["absent_is_missing"]
        rules = {title in existing_tasks and existing_tasks[title].absent_is_missing for title in file.tasks}
        if len(rules) == 1:
            field.initial = "yes" if rules.pop() else "no"
        else:
            keep_label = _("Is treated as before in each task, and waits for staff in a new one")
            field.choices, field.initial = [("keep", keep_label), *field.choices], "keep"

    def clean(self) -> dict[str, Any]:
        values = self.cleaned_data
        for index in self.scale_indices:
            if values.get(f"low_{index}", -np.inf) >= values.get(f"high_{index}", np.inf):
                self.add_error(f"high_{index}", _("The highest score must be above the lowest."))
        return values

    def get_scales(self) -> dict[str, Scale]:
        values = self.cleaned_data
        return {
            title: (values[f"low_{scale_index}"], values[f"high_{scale_index}"])
            for title, scale_index in self.scale_index_by_task.items()
        }
