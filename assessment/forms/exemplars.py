"""The staff's form for an exemplar. `assessment.services.exemplars` validates its values."""

from django import forms

from assessment.forms.fields import RawTextField
from assessment.forms.reviews import ReviewForm
from courses.forms.fields import PresenceField


class ExemplarForm(ReviewForm):
    title = RawTextField()
    text = RawTextField()
    file = forms.FileField(required=False, allow_empty_file=True)
    keep_file = PresenceField()
