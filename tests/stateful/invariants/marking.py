"""No marker's draft is lost, and learners see the staff feedback of the latest release."""

from assessment.models import Review, ReviewRevision
from assessment.selectors.anonymized import get_feedback
from tests.stateful.registry import register_invariant


@register_invariant
def check_staff_drafts(term, snapshot):
    reviews = Review.objects.filter(pk__in=term.staff_drafts).exclude(report__authors__in=term.erased_ids)
    for review in reviews:
        assert review.draft["comment"] == term.staff_drafts[review.pk], review.pk


@register_invariant
def check_staff_feedback(term, snapshot):
    for task in term.get_tasks(pk__in=snapshot.changed_task_ids & term.released_inputs.keys()):
        for member in (
            term.get_learners().filter(reports__task=task, reports__reviews__purpose="staff").distinct()
        ):
            if feedback := get_feedback(task, member):
                staff_mark = term.released_inputs[task.pk][member.pk].staff_mark or {}
                revision = ReviewRevision.objects.filter(pk=staff_mark.get("revision_id")).first()
                assert feedback.staff_comment == (revision.comment if revision else ""), (task.pk, member.pk)
