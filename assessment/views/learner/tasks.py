"""A learner's task page, with its feedback, appeals and comment votes."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_POST

from assessment.forms.appeals import AppealForm
from assessment.forms.reviews import CommentVoteForm
from assessment.models import Task
from assessment.permissions import get_task_for_user
from assessment.selectors.anonymized import build_displayed_report, get_feedback
from assessment.selectors.appeals import get_learner_appeals
from assessment.selectors.dashboard import get_learner_task_status
from assessment.selectors.excellent_reports import get_excellent_reports_for_learner
from assessment.selectors.marks import get_points_rule
from assessment.selectors.rater_feedback import get_rater_feedback
from assessment.selectors.reports import latest_report_version_query
from assessment.selectors.rubrics import get_criteria
from assessment.services.appeals import create_appeal, get_appeal_error
from assessment.services.votes import vote_on_comment
from assessment.views.learner.draft_storage import get_draft_storage
from courses.exceptions import ActionError
from courses.forms.errors import get_cleaned_data
from courses.permissions import LEARNER_ROLES, CourseAccess


@require_GET
def show_learner_task_view(request: HttpRequest, task_id: int) -> HttpResponse:
    access, task = get_task_for_user(request.user, task_id, roles=LEARNER_ROLES)
    return _render_task_page(request, access, task)


@require_POST
def create_appeal_view(request: HttpRequest, task_id: int) -> HttpResponse:
    access, task = get_task_for_user(request.user, task_id, roles=LEARNER_ROLES)
    text = get_cleaned_data(AppealForm(request.POST))["text"]
    try:
        create_appeal(task=task, author=access.learner, text=text)
    except ActionError as error:
        return _render_task_page(request, access, task, error=str(error), appeal_text=text)
    messages.success(request, _("Your appeal has been sent. The answer will appear on this page."))
    return redirect("my-task", task.pk)


@require_POST
def vote_on_comment_view(request: HttpRequest, task_id: int, key: str) -> HttpResponse:
    access, task = get_task_for_user(request.user, task_id, roles=LEARNER_ROLES)
    values = get_cleaned_data(CommentVoteForm(request.POST))
    vote_on_comment(task=task, author=access.learner, key=key, helpful=values["helpful"])
    return redirect(reverse("my-task", args=[task.pk], fragment=f"comment-{key}"))


def _render_task_page(
    request: HttpRequest, access: CourseAccess, task: Task, **extra_context: Any
) -> HttpResponse:
    learner = access.learner
    feedback = get_feedback(task, learner)
    version = latest_report_version_query.first(task.pk, learner.pk) if feedback else None
    appeals = list(get_learner_appeals(task, learner))
    rubric = task.rubrics.order_by("version").last()
    criteria = get_criteria(rubric) if rubric else []
    total_weight = sum(criterion.score_weight for criterion in criteria)
    points_rule = feedback.rule if feedback else get_points_rule(task)
    context = {
        "access": access,
        "task": task,
        "task_status": get_learner_task_status(task, learner),
        "criteria": [(criterion, 100 * (criterion.score_weight / total_weight)) for criterion in criteria],
        "points_rule": points_rule if (feedback or task).is_graded else None,
        "feedback": feedback,
        "own_report": version
        and build_displayed_report(version, file_url=reverse("report-file", args=[version.pk])),
        "rater_feedback": get_rater_feedback(task, learner) if feedback else None,
        "appeals": appeals,
        "excellent_reports": get_excellent_reports_for_learner(task, learner),
        "appeal_disabled_reason": get_appeal_error(appeals),
        "draft_storage": get_draft_storage(learner, "appeal", task.pk, len(appeals)),
        "report_draft_storage": get_draft_storage(learner, "report", task.pk),
    }
    return render(request, "learner/task.html", context | extra_context)
