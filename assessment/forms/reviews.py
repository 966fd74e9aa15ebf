"""Forms for writing and declining a review, and for voting on its comment.

`ReviewForm` and `DeclineReviewForm` only parse: the services validate their values.
Templates write their inputs as plain HTML, because rendering a widget costs one template per input.
"""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.utils.text import slugify
from django.utils.translation import gettext_lazy as _

from assessment.forms.fields import LenientIntegerField, RawTextField
from assessment.models.reviews import EDITOR_ID_LENGTH
from assessment.selectors.rubrics import CriterionAnswer
from assessment.services.review_content import ReviewInput
from assessment.services.rubric_rules import MAX_CRITERION_COUNT
from courses.forms.errors import get_cleaned_data
from courses.forms.fields import VersionField

_ANSWER_INPUT_NAMES = [
    (f"criterion-{index}", f"level-{index}", f"comment-{index}") for index in range(MAX_CRITERION_COUNT)
]
_VOTES = {"yes": True, "no": False, "none": None}
_VOTE_ERROR_MESSAGE = _("Choose whether the comment was helpful.")


class AnswersInput(forms.Widget):
    """Reads `criterion-N`, `level-N` and `comment-N`. A browser omits a radio group without a selection."""

    def value_from_datadict(self, data: Mapping[str, Any], files: Any, name: str) -> list[list[Any]]:
        rows = [[data.get(key) for key in keys] for keys in _ANSWER_INPUT_NAMES]
        while rows and not any(rows[-1]):
            rows.pop()
        return rows


class AnswersField(forms.Field):
    """Cleans to the `answers` of a `ReviewInput`, or to its `levels` for a page served by release 0.1.0."""

    widget = AnswersInput
    integer_field = LenientIntegerField()

    def to_python(self, rows: Any) -> ReviewInput:
        parse = self.integer_field.clean
        answers = [
            CriterionAnswer(criterion_id, parse(level), comment or "")
            for posted_id, level, comment in rows
            if (criterion_id := parse(posted_id)) is not None
        ]
        return {"answers": answers} if answers else {"levels": [parse(row[1]) for row in rows]}


class ReviewForm(forms.Form):
    """Posted both by the autosave and by the submit button, for a review of any purpose."""

    answers = AnswersField(required=False)
    comment = RawTextField()
    # The state that the page was rendered from. See `ReviewInput`.
    revision = LenientIntegerField(default=0)
    seen = RawTextField(empty_value=None)
    rubric_version = LenientIntegerField()
    version = VersionField()
    editor_id = RawTextField()

    def clean_editor_id(self) -> str:
        # Unicode normalization can lengthen the text, so truncate it again.
        return slugify(self.cleaned_data["editor_id"][:EDITOR_ID_LENGTH])[:EDITOR_ID_LENGTH]

    def get_review_input(self) -> ReviewInput:
        values = get_cleaned_data(self)
        return values["answers"] | {
            "comment": values["comment"],
            "revision": values["revision"],
            "report_key": values["seen"],
            "rubric_version": values["rubric_version"],
            "expected_version": values["version"],
            "editor_id": values["editor_id"],
        }


class DeclineReviewForm(forms.Form):
    reason = RawTextField()
    note = RawTextField()


class CommentVoteForm(forms.Form):
    helpful = forms.TypedChoiceField(
        choices=[(value, value) for value in _VOTES],
        coerce=_VOTES.get,
        error_messages={"required": _VOTE_ERROR_MESSAGE, "invalid_choice": _VOTE_ERROR_MESSAGE},
    )
