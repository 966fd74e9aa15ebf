"""Staff reviews, claims, and tasks marked by staff alone."""

from assessment.models import MarkingClaim, Report, Review, StaffMark
from assessment.selectors.marking_queue import MarkingQueue
from assessment.selectors.rubrics import get_criteria, get_current_rubric
from assessment.services import staff_reviews, task_states, tasks
from tests.stateful.actions import learners
from tests.stateful.actions.tasks import MAX_TASK_COUNT
from tests.stateful.registry import NotApplicableError, choose_item, register_action


def _choose_levels(random, task):
    criteria = get_criteria(get_current_rubric(task))
    return [random.randint(1, len(criterion.levels)) for criterion in criteria if not criterion.is_question]


@register_action()
def create_staff_only_task(term, random):
    if term.get_tasks(is_staff_only=True).exists() or term.get_tasks().count() > MAX_TASK_COUNT:
        raise NotApplicableError
    task = tasks.create_task(
        course=term.course,
        title=term.create_text("Exam"),
        actor=term.instructor,
        is_staff_only=True,
        submit_by=term.get_future_time(hours=1),
        accepts_late=random.random() < 0.5,
    )
    task_states.open_task(task=task, actor=term.instructor)
    learners.submit_most_reports(term, random, task)


@register_action(weight=3)
def claim_next_report(term, random):
    task, marker = choose_item(random, term.get_tasks(is_imported=False)), random.choice(term.markers)
    other_claims = MarkingClaim.objects.filter(expires_at__gt=term.get_future_time()).exclude(marker=marker)
    reserved_ids = set(other_claims.values_list("report", flat=True))
    report = staff_reviews.claim_next_report(MarkingQueue(task), marker=marker)
    assert report is None or report.pk not in reserved_ids, "Two markers got the same report."


@register_action()
def take_over_report(term, random):
    report = choose_item(random, Report.objects.filter(reviews__purpose=Review.Purpose.STAFF).distinct())
    staff_reviews.claim_report(report, marker=random.choice(term.markers), take_over=True)


@register_action(weight=4)
def write_staff_review(term, random):
    """The review may be in a stale tab: its claim may have expired or been taken over."""
    review = choose_item(random, Review.objects.filter(purpose=Review.Purpose.STAFF))
    values = {"levels": _choose_levels(random, review.task), "comment": term.create_text("Staff feedback")}
    if random.random() < 0.3:
        staff_reviews.save_staff_draft(review=review, **values)
        term.staff_drafts[review.pk] = values["comment"]
        return
    revision = staff_reviews.submit_staff_review(review=review, **values)
    term.staff_drafts.pop(review.pk, None)
    lookup = {"task_id": review.task_id, "author_id": review.report.author.pk}
    term.ledger.record_row(StaffMark, lookup, score=revision.score, revision_id=revision.pk)
