"""Forms for previewing and creating a release."""

from django import forms

from courses.forms.fields import IdListField, PresenceField, VersionField


class NullStrippingCharField(forms.CharField):
    """Drop null characters, which `CharField` rejects."""

    def to_python(self, value: str | None) -> str | None:
        return super().to_python(value and value.replace("\0", ""))


class ReleasePreviewForm(forms.Form):
    """The query string names tasks, not marksheets, so that the URL stays valid when marks are recomputed."""

    task = IdListField()
    q = NullStrippingCharField(required=False)
    page = NullStrippingCharField(required=False)


class ReleaseForm(forms.Form):
    marksheet = IdListField()
    note = NullStrippingCharField(required=False)
    version = VersionField()
    show_ranking = PresenceField()
    without_staff_marks = PresenceField()
