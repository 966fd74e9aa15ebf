"""The rubric editor, a formset of criteria that each have a formset of levels, and the import form.

The editor's forms only parse, because `set_rubric` validates the rubric and the buttons must work on an
incomplete one.
"""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from assessment.forms.fields import LenientFloatField, LenientIntegerField, RawTextField
from assessment.forms.rubric_actions import EditorButton, build_criterion_buttons, build_level_buttons
from assessment.selectors.rubric_points import compute_criterion_worths, has_level_points
from assessment.selectors.rubrics import RubricCriterion, RubricLevel, serialize_criteria
from assessment.services.rubric_rules import (
    MAX_CRITERION_COUNT,
    MAX_CRITERION_TITLE_LENGTH,
    MAX_DESCRIPTION_LENGTH,
    MAX_LEVEL_COUNT,
    MAX_LEVEL_LABEL_LENGTH,
    MAX_LEVEL_POINTS,
    MAX_REQUIRED_COMMENT_LENGTH,
)


class DescriptionField(RawTextField):
    def __init__(self, *, placeholder: Any) -> None:
        attrs = {"rows": 2, "maxlength": MAX_DESCRIPTION_LENGTH, "placeholder": placeholder}
        super().__init__(strip=True, widget=forms.Textarea(attrs))

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


class IndexedFormSet(forms.BaseFormSet):
    """Passes each form its `index`, and cleans a blank form like any other."""

    default_error_messages = {
        "missing_management_form": _("Nothing was saved: this page was out of date. Edit the rubric again.")
    }

    def get_form_kwargs(self, index: int | None) -> dict[str, Any]:
        return {**super().get_form_kwargs(index), "index": index or 0, "empty_permitted": False}

    @property
    def can_add_form(self) -> bool:
        return len(self) < self.max_num

    def get_cleaned_rows(self) -> list[dict[str, Any]]:
        """Return `cleaned_data`, or raise the first error as a `ValidationError` for the parent form."""
        if not self.is_valid():
            form_errors = (error for form in self for error in form.non_field_errors())
            raise forms.ValidationError([*self.non_form_errors(), *form_errors][:1])
        return self.cleaned_data


class LevelForm(forms.Form):
    label = RawTextField(
        strip=True,
        widget=forms.TextInput(
            {"maxlength": MAX_LEVEL_LABEL_LENGTH, "required": True, "placeholder": _("Level name")}
        ),
    )
    points = LenientFloatField(
        widget=forms.NumberInput({"min": 0, "max": MAX_LEVEL_POINTS, "step": 0.01, "required": True})
    )
    description = DescriptionField(placeholder=_("Work at this level…"))
    buttons: Sequence[EditorButton] = ()

    def __init__(self, *, index: int, **options: Any) -> None:
        super().__init__(**options)
        for name, aria_label in (
            ("label", _("Name of level %(number)s")),
            ("points", _("Points of level %(number)s")),
            ("description", _("Description of level %(number)s")),
        ):
            self.fields[name].widget.attrs["aria-label"] = aria_label % {"number": index + 1}


LevelFormSet = forms.formset_factory(
    LevelForm, formset=IndexedFormSet, extra=0, max_num=MAX_LEVEL_COUNT, absolute_max=MAX_LEVEL_COUNT
)


class CriterionForm(forms.Form):
    id = LenientIntegerField(widget=forms.HiddenInput)
    title = RawTextField(
        strip=True, widget=forms.TextInput({"maxlength": MAX_CRITERION_TITLE_LENGTH, "required": True})
    )
    description = DescriptionField(placeholder=_("Guidance (optional)"))
    weight = LenientFloatField(
        label=_("Weight"), default=0.0, widget=forms.NumberInput({"min": 0, "required": True})
    )
    min_comment_length = LenientIntegerField(
        label=_("Min. comment length"),
        default=0,
        widget=forms.NumberInput({"min": 0, "max": MAX_REQUIRED_COMMENT_LENGTH}),
    )
    buttons: Sequence[EditorButton] = ()

    def __init__(self, *, index: int, **options: Any) -> None:
        super().__init__(**options)
        self.level_formset: Any = LevelFormSet(
            options.get("data"), prefix=self.add_prefix("levels"), initial=self.initial.get("levels")
        )
        values = {"number": index + 1}
        self.fields["title"].label = _("Criterion %(number)s") % values
        self.fields["description"].widget.attrs["aria-label"] = (
            _("Guidance for criterion %(number)s") % values
        )

    def clean(self) -> dict[str, Any]:
        levels = tuple(RubricLevel(**row) for row in self.level_formset.get_cleaned_rows())
        return {**self.cleaned_data, "levels": levels}


CriterionFormSet = forms.formset_factory(
    CriterionForm,
    formset=IndexedFormSet,
    extra=0,
    max_num=MAX_CRITERION_COUNT,
    absolute_max=MAX_CRITERION_COUNT,
)


class RubricForm(forms.Form):
    """`cleaned_data["criteria"]` is a list of `RubricCriterion`, which may be invalid."""

    # The rubric version that the editor started from. No rubric has version 0, so the default is stale.
    version = LenientIntegerField(default=0, widget=forms.HiddenInput)
    # The value of the button that was pressed, or "" to save. See `apply_editor_action`.
    button = RawTextField()

    def __init__(
        self,
        data: Any = None,
        *,
        criteria: Sequence[RubricCriterion] = (),
        version: int | None = None,
        is_structure_locked: bool = False,
        focus: str = "",
    ) -> None:
        super().__init__(data, initial={"version": version})
        self.is_structure_locked, self.focus = is_structure_locked, focus
        self.has_points = has_level_points(criteria)
        self.criterion_formset: Any = CriterionFormSet(
            data, prefix="criteria", initial=serialize_criteria(criteria)
        )
        for index, worth in enumerate(compute_criterion_worths(criteria)):
            self.criterion_formset[index].worth = worth
            self._set_up_criterion_form(index)

    def clean(self) -> dict[str, Any]:
        criteria = [RubricCriterion(**row) for row in self.criterion_formset.get_cleaned_rows()]
        return {**self.cleaned_data, "criteria": criteria}

    def _set_up_criterion_form(self, index: int) -> None:
        form = self.criterion_formset[index]
        level_forms = form.level_formset.forms
        buttons = build_criterion_buttons(index, len(self.criterion_formset))
        if not self.is_structure_locked:
            form.buttons = buttons
            for level_index, level_form in enumerate(level_forms):
                level_form.buttons = build_level_buttons(index, level_index, len(level_forms))
        elif not level_forms and form.initial["id"] is None:
            # An unsaved question can still be removed.
            form.buttons = buttons[-1:]
        for row_form in form, *level_forms:
            for field in row_form:
                field.field.widget.attrs["autofocus"] = field.html_name == self.focus
                if field.name in ("weight", "points"):
                    field.field.widget.attrs["readonly"] = self.is_structure_locked


class RubricSourceForm(forms.Form):
    """The query parameter with the id of the task whose rubric the editor starts from."""

    source = LenientIntegerField(min_value=1, max_value=2**63 - 1)


class RubricImportForm(forms.Form):
    file = forms.FileField(label=_("File"), required=False, help_text=_("CSV, TSV, XLSX or ODS, up to 2 MB."))
    # Leading whitespace may be an empty top left cell.
    text = forms.CharField(
        label=_("Or paste the table"), required=False, strip=False, widget=forms.Textarea({"rows": 5})
    )
