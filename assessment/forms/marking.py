"""The buttons of the marking pages."""

from django import forms

from assessment.forms.fields import LenientIntegerField
from courses.forms.fields import VersionField


class MarkingNavigationForm(forms.Form):
    """Report ids: `current` is the report being left. Without `target`, the next free report is opened."""

    current = LenientIntegerField()
    target = LenientIntegerField()


class TakeOverForm(forms.Form):
    """`take_over` is the version of the claim and the staff mark that the marker agreed to replace."""

    take_over = VersionField()
