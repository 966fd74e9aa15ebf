"""Staff's note to a rater, beside what that rater is told about their reviews."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from assessment.forms.rater_notes import RaterNoteForm
from assessment.permissions import get_learner_or_404, get_task_for_user
from assessment.selectors.rater_feedback import (
    get_rater_feedback,
    get_rater_note,
    get_rater_note_version_values,
)
from assessment.services.rater_notes import get_rater_note_error, set_rater_note
from courses.forms.errors import catch_action_errors
from courses.permissions import STAFF_ROLES
from courses.utils.http import get_post_data, require_get_or_post
from courses.utils.versions import compute_version


@require_get_or_post
def edit_rater_note_view(request: HttpRequest, task_id: int, member_id: int) -> HttpResponse:
    access, task = get_task_for_user(request.user, task_id, roles=STAFF_ROLES)
    rater = get_learner_or_404(task, member_id)
    values = get_rater_note_version_values(get_rater_note(task, rater))
    form = RaterNoteForm(get_post_data(request), initial={**values, "version": compute_version(values)})
    if form.is_valid():
        with catch_action_errors(form):
            text, version = form.cleaned_data["text"], form.cleaned_data["version"]
            set_rater_note(task, rater=rater, text=text, actor=access.user, expected_version=version)
            messages.success(request, _("The note is saved.") if text else _("The note is removed."))
            return redirect("rater-note", task.pk, rater.pk)
    context = {
        "access": access,
        "task": task,
        "rater": rater,
        "form": form,
        # An existing note can always be removed.
        "disabled_reason": "" if values["text"] or form.is_bound else get_rater_note_error(task, rater),
        "rater_feedback": get_rater_feedback(task, rater),
    }
    return render(request, "staff/raters/note.html", context)
