"""An author's vote on a review's comments, and its rater's totals."""

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from assessment.anonymization.tokens import compute_comment_key
from assessment.models import Marksheet, Review, Task, VoteTotal
from assessment.selectors.marks import get_released_mark
from assessment.selectors.rater_feedback import get_first_released_marksheet, get_vote_counting_deadline
from assessment.selectors.released_reviews import get_commented_reviews
from courses.exceptions import ActionError
from courses.models import Member


@transaction.atomic
def vote_on_comment(*, task: Task, author: Member, key: str, helpful: bool | None) -> None:
    """`key` is a `FeedbackComment.key` from the author's feedback. `helpful=None` removes the vote."""
    # A concurrent release may replace the comment, and must then clear this vote.
    task.acquire_shared_lock()
    if mark := get_released_mark(task, author):
        for review, _comments in get_commented_reviews([mark.report_mark_or_empty]):
            if review.purpose == Review.Purpose.PEER and compute_comment_key(review.token) == key:
                review.helpful = helpful
                review.save(update_fields=["helpful"])
                _update_vote_total(task, mark.marksheet, review.rater_id)
                return
    raise ActionError(_("That comment is no longer shown."))


def _update_vote_total(task: Task, marksheet: Marksheet, rater_id: int) -> None:
    """Recount the votes on the rater's comments in `marksheet`, unless they can already see the total."""
    if timezone.now() >= get_vote_counting_deadline(get_first_released_marksheet(task) or marksheet):
        return
    # The row lock makes concurrent voters count one after the other.
    total, _is_created = VoteTotal.objects.select_for_update().get_or_create(task=task, rater_id=rater_id)
    # A withdrawn author cannot vote, and counting their review would expose the others' votes.
    reviews = task.reviews.peer().filter(rater=rater_id, report__authors__withdrawn_at=None)
    report_marks = marksheet.report_marks.filter(report__in=reviews.values("report"))
    votes = [
        review.helpful
        for review, _comments in get_commented_reviews(report_marks.select_related("staff_revision"))
        if review.rater_id == rater_id and review.purpose == Review.Purpose.PEER
    ]
    total.review_count = len(votes)
    total.helpful_count, total.unhelpful_count = votes.count(True), votes.count(False)
    total.save()
