from django import forms
from django.utils.translation import gettext_lazy as _

from assessment.forms.moderation import VersionedForm


class RaterNoteForm(VersionedForm):
    text = forms.CharField(
        label=_("Note"),
        required=False,
        widget=forms.Textarea({"rows": 6}),
        help_text=_(
            "They see it once the task is released. Do not name an author or give their mark. "
            "Leave it empty to remove it."
        ),
    )
