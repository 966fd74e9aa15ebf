"""Forms for uploading a roster, mapping its columns and confirming its import."""

import re
from collections.abc import Sequence
from typing import Any

from django import forms
from django.conf import settings
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from courses.exceptions import ActionError
from courses.formats.roster_columns import ROSTER_FIELD_TITLES
from courses.formats.rosters import IgnoreReason
from courses.forms.fields import PresenceField
from courses.selectors.rosters import RosterImportPlan
from courses.services.rosters import MAX_EMAIL_DOMAIN_LENGTH
from courses.services.uploads import select_roster_upload

ROSTER_COLUMN_LABELS = {
    "name": _("Full name"),
    "given_name": _("First name"),
    "family_name": _("Last name"),
    "email": _("E-mail address"),
    "student_id": _("Student id"),
    "username": _("LMS username"),
    "lms_id": _("Canvas id"),
    "section": _("Section"),
    "team": _("Team"),
    "role": _("Role"),
    "status": _("Enrolment status"),
}
IGNORE_REASON_LABELS = {
    IgnoreReason.ROLE: _("Not a learner"),
    IgnoreReason.STATUS: _("Not enrolled"),
    IgnoreReason.DUPLICATE: _("Repeats an earlier row"),
    IgnoreReason.NO_PERSON: _("Not a person"),
    IgnoreReason.ABOVE_HEADER: _("Above the header"),
}


class EmailDomainForm(forms.Form):
    domain = forms.CharField(
        label=_("E-mail domain (optional)"),
        max_length=MAX_EMAIL_DOMAIN_LENGTH,
        required=False,
        help_text=_("For lists with usernames but no addresses: example.edu turns ada into ada@example.edu."),
    )


class RosterUploadForm(EmailDomainForm):
    text = forms.CharField(
        label=_("Paste a list"),
        required=False,
        strip=False,
        widget=forms.Textarea({"rows": 7}),
        help_text=_("E-mail addresses, with or without names, or rows copied from a spreadsheet."),
    )
    file = forms.FileField(
        label=_("Or choose a file"),
        required=False,
        help_text=_(
            "CSV, XLSX or ODS. Exports from Canvas, Moodle, Blackboard and Brightspace work as they are."
        ),
    )
    field_order = ["text", "file", "domain"]

    def clean(self) -> None:
        if not self.errors:
            try:
                self.upload = select_roster_upload(
                    text=self.cleaned_data["text"], file=self.cleaned_data["file"]
                )
            except ActionError as error:
                raise forms.ValidationError(str(error)) from error


class RosterColumnsForm(EmailDomainForm):
    """Renders the choice of a column for each roster field. `RosterPreviewQueryForm` reads it."""

    def __init__(self, *, header: Sequence[str], initial: dict[str, Any]) -> None:
        super().__init__(initial=initial)
        choices = [("", _("Not in this list")), *((title, title) for title in header)]
        for name, label in ROSTER_COLUMN_LABELS.items():
            self.fields[name] = forms.ChoiceField(label=label, choices=choices, required=False)
        self.order_fields(list(ROSTER_COLUMN_LABELS))


class RosterPreviewQueryForm(forms.Form):
    """How to read an upload. The values stay unmodified, since `read_roster` validates them."""

    domain = forms.Field(required=False)
    # Show the column selection even if the columns were recognised.
    choose = PresenceField()

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        self.fields.update({name: forms.Field(required=False) for name in ROSTER_FIELD_TITLES})

    def clean_domain(self) -> str:
        return self.cleaned_data["domain"] or ""

    def clean(self) -> None:
        # An empty title disables a field, while a missing one leaves it to automatic detection.
        self.cleaned_data["mapping"] = {
            name: title for name in ROSTER_FIELD_TITLES if (title := self.cleaned_data[name]) is not None
        }


class RosterImportOptionsForm(forms.Form):
    """Renders the options that apply to `plan`. `RosterImportForm` reads them."""

    def __init__(self, *, plan: RosterImportPlan, initial: dict[str, bool]) -> None:
        super().__init__(initial=initial)
        absent_count, withdrawn_count, unconfirmed_count = (
            len(plan.absent),
            len(plan.withdrawn),
            len(plan.unconfirmed),
        )
        options = {
            "withdraw_absent": (
                absent_count,
                ngettext(
                    "Withdraw the %(n)s learner who is not in this list",
                    "Withdraw the %(n)s learners who are not in this list",
                    absent_count,
                ),
            ),
            "return_withdrawn": (
                withdrawn_count,
                ngettext(
                    "Bring back %(n)s withdrawn learner",
                    "Bring back %(n)s withdrawn learners",
                    withdrawn_count,
                ),
            ),
            "confirm_joiners": (
                unconfirmed_count,
                ngettext(
                    "Confirm that the %(n)s learner who joined by code is the person in this list",
                    "Confirm that the %(n)s learners who joined by code are the people in this list",
                    unconfirmed_count,
                ),
            ),
        }
        for name, (count, label) in options.items():
            if count:
                self.fields[name] = forms.BooleanField(label=label % {"n": count}, required=False)
        if settings.MAIL_ENABLED:
            label = str(_("Mail the invitations now"))
            self.fields["send_mail"] = forms.BooleanField(label=label, required=False, initial=True)


class RosterImportForm(forms.Form):
    """Confirms an import. The cleaned data are keyword arguments of `import_roster`."""

    previewed = forms.CharField(required=False)
    withdraw_ids = forms.Field(required=False, widget=forms.MultipleHiddenInput)
    withdraw_absent = PresenceField()
    return_withdrawn = PresenceField()
    confirm_joiners = PresenceField()
    send_mail = PresenceField()

    def clean_withdraw_ids(self) -> set[int]:
        # The page's script joins the ids into one value, because Django limits the number of fields.
        return set(map(int, re.findall("[0-9]{1,18}", ",".join(self.cleaned_data["withdraw_ids"]))))
