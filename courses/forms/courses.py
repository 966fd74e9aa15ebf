"""Forms for creating a course and changing its settings."""

from django import forms
from django.utils.translation import gettext_lazy as _

from courses.forms.fields import PresenceField, VersionField
from courses.models.courses import MAX_COURSE_TITLE_LENGTH
from courses.selectors.courses import get_time_zones


class NewCourseForm(forms.Form):
    title = forms.CharField(label=_("Title"), max_length=MAX_COURSE_TITLE_LENGTH)
    time_zone = forms.ChoiceField(
        label=_("Time zone"),
        choices=lambda: [(zone, zone.replace("_", " ")) for zone in sorted(get_time_zones())],
        help_text=_("Every deadline is set and shown in this zone."),
    )


class CourseForm(NewCourseForm):
    credit_weight = forms.IntegerField(
        label=_("Share of the grade for reviewing (%)"),
        min_value=0,
        max_value=100,
        help_text=_("The rest comes from the task marks. A change reaches learners with your next release."),
    )


class CourseSettingsForm(CourseForm):
    version = VersionField()


class JoinCodeActionForm(forms.Form):
    """Renews the join code, or removes it if `off` is set."""

    off = PresenceField()
    version = VersionField()
