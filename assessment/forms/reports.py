"""Forms for submitting a report and downloading its file."""

from typing import Any

from django import forms
from django.utils.translation import gettext as _

from assessment.forms.fields import LenientIntegerField, RawTextField
from courses.forms.fields import PresenceField


class ReportCheckForm(forms.Form):
    """What autosave.js posts before the submission, to get the warning about identifying text."""

    text = RawTextField()
    change_note = RawTextField()
    # The learner has seen that warning.
    warned = forms.BooleanField(required=False)


class ReportForm(ReportCheckForm):
    """`submit_report` validates the text and the file."""

    file = forms.FileField(required=False, allow_empty_file=True)
    keep_file = PresenceField()
    replaces = LenientIntegerField(default=0)
    allow_identifying_file = PresenceField()
    # A browser cannot refill a file input, so a rejected form carries the name of the file that it had.
    expected_file = RawTextField()
    without_file = PresenceField()

    def clean(self) -> dict[str, Any]:
        values = self.cleaned_data
        if file := values.get("file"):
            values["expected_file"] = file.name
        elif values["without_file"]:
            values["expected_file"] = ""
        elif values["expected_file"]:
            raise forms.ValidationError(_("Not handed in yet: the file is missing."))
        return values


class ReportFileForm(forms.Form):
    original = PresenceField()
    position = forms.IntegerField(min_value=1, required=False)

    def clean_position(self) -> int:
        return self.cleaned_data["position"] or 1
