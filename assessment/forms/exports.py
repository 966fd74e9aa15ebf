"""The options of gradebook and ratings exports."""

from django import forms
from django.utils.translation import gettext_lazy as _

from assessment.selectors.exports import MAX_GRADE_TITLE_LENGTH
from courses.forms.fields import PresenceField


class GradebookForm(forms.Form):
    lms = forms.ChoiceField(
        label=_("System"),
        choices=[(name.lower(), name) for name in ("Canvas", "Moodle", "Blackboard", "Brightspace")],
    )
    grade_title = forms.CharField(
        label=_("Title of the grade's column"),
        required=False,
        max_length=MAX_GRADE_TITLE_LENGTH,
        help_text=_("To fill a column that exists, paste its whole title from a gradebook download."),
    )
    with_tasks = forms.BooleanField(label=_("Add a column for each task"), required=False)
    with_provisional = forms.BooleanField(
        label=_("Include provisional grades"),
        required=False,
        help_text=_("They leave out a report that waits for a mark, but the LMS would show them as final."),
    )


class GradebookDownloadForm(forms.Form):
    """`download` confirms that the gradebook's notices were shown."""

    download = PresenceField()


class RatingsExportForm(forms.Form):
    named = PresenceField()
