"""Inviting a report to be shown to the class, and consenting to it."""

from django import forms
from django.db.models import BigIntegerField


class InvitationForm(forms.Form):
    report = forms.IntegerField(min_value=1, max_value=BigIntegerField.MAX_BIGINT)


class ConsentForm(forms.Form):
    show_name = forms.BooleanField(required=False)
