"""Forms for listing, adding, editing and inviting members."""

from collections.abc import Collection

from django import forms
from django.utils.translation import gettext_lazy as _

from courses.exceptions import StaleWriteError
from courses.forms.fields import PresenceField, VersionField
from courses.forms.rosters import ROSTER_COLUMN_LABELS
from courses.models import Role
from courses.models.groupings import MAX_GROUPING_NAME_LENGTH
from courses.models.members import MAX_MEMBER_DETAIL_LENGTH
from courses.selectors.members import MEMBER_FILTERS
from courses.services.members import MEMBER_ACTIONS
from courses.utils.versions import check_version


class MemberFilterForm(forms.Form):
    show = forms.ChoiceField(choices=[(name, name) for name in MEMBER_FILTERS])


class NewMemberForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=MAX_MEMBER_DETAIL_LENGTH)
    email = forms.EmailField(label=_("E-mail address"), max_length=MAX_MEMBER_DETAIL_LENGTH)
    role = forms.ChoiceField(
        label=_("Role"),
        choices=[choice for choice in Role.choices if choice[0] != Role.RATER],
        initial=Role.ASSISTANT,
        widget=forms.RadioSelect,
        help_text=_(
            "Teaching assistants see everything, mark and answer appeals. "
            "Only instructors change the course and release marks."
        ),
    )


class MemberForm(forms.Form):
    name = forms.CharField(label=ROSTER_COLUMN_LABELS["name"], max_length=MAX_MEMBER_DETAIL_LENGTH)
    email = forms.EmailField(
        label=ROSTER_COLUMN_LABELS["email"], max_length=MAX_MEMBER_DETAIL_LENGTH, required=False
    )
    role = forms.ChoiceField(label=_("Role"), choices=Role.choices)
    student_id = forms.CharField(
        label=ROSTER_COLUMN_LABELS["student_id"], max_length=MAX_MEMBER_DETAIL_LENGTH, required=False
    )
    username = forms.CharField(
        label=ROSTER_COLUMN_LABELS["username"], max_length=MAX_MEMBER_DETAIL_LENGTH, required=False
    )
    section = forms.CharField(
        label=ROSTER_COLUMN_LABELS["section"], max_length=MAX_GROUPING_NAME_LENGTH, required=False
    )
    team = forms.CharField(
        label=ROSTER_COLUMN_LABELS["team"], max_length=MAX_GROUPING_NAME_LENGTH, required=False
    )


class VersionedMemberForm(MemberForm):
    version = VersionField()

    def clean(self) -> None:
        self._submitted_values = dict(self.cleaned_data)

    def refresh_unedited_fields(self, stored_details: dict[str, str]) -> None:
        """After an error, show the stored value of each unedited field, so that a retry keeps it."""
        submitted_details = {name: self._submitted_values[name] for name in stored_details}
        edited_names: Collection[str] = ()
        try:
            check_version(self._submitted_values["version"] or "", submitted_details)
        except StaleWriteError as error:
            edited_names = error.changed_values
        refreshed = {name: value for name, value in stored_details.items() if name not in edited_names}
        self.data = {**dict(self.data.items()), **refreshed}


class MemberActionForm(forms.Form):
    do = forms.ChoiceField(
        choices=[(name, name) for name in MEMBER_ACTIONS],
        error_messages=dict.fromkeys(
            ["required", "invalid_choice"], _("Nothing was changed: no button was pressed.")
        ),
    )


class InvitationDistributionForm(forms.Form):
    """Mails the invitation links if `mail` is set, and downloads them otherwise."""

    mail = PresenceField()
