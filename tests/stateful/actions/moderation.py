"""What staff do about a mark, a review or an appeal."""

from django.utils import timezone

from assessment.models import Appeal, MarkOverride, Review, StaffMark
from assessment.selectors.moderation import get_undecided_ratings
from assessment.services import appeals, moderation
from tests.stateful.actions.learners import get_review_lookup
from tests.stateful.registry import choose_item, register_action


def _choose_report(term, random):
    task = choose_item(random, term.get_tasks("reviewing", "closed"))
    author = choose_item(random, term.get_learners())
    return task, author, {"task_id": task.pk, "author_id": author.pk}


@register_action(weight=3)
def set_staff_mark(term, random):
    task, author, lookup = _choose_report(term, random)
    score = random.choice([1, 2.5, 4, 5])
    moderation.set_staff_mark(task, author=author, score=score, actor=term.instructor)
    term.ledger.record_row(StaffMark, lookup, score=score)


@register_action()
def remove_staff_mark(term, random):
    report = choose_item(random, StaffMark.objects.all()).report
    moderation.set_staff_mark(report.task, author=report.author, score=None, actor=term.instructor)
    term.ledger.record_deletion(StaffMark, {"task_id": report.task_id, "author_id": report.author.pk})


@register_action(weight=2)
def override_points(term, random):
    task, author, lookup = _choose_report(term, random)
    values = {"points": random.choice([0, 55.5, 100]), "reason": term.create_text("Reason")}
    moderation.override_points(task, author=author, actor=term.instructor, **values)
    term.ledger.record_row(MarkOverride, lookup, **values)


@register_action()
def remove_override(term, random):
    override = choose_item(random, MarkOverride.objects.all())
    moderation.remove_override(override.task, author=override.author, actor=term.instructor)
    term.ledger.record_deletion(MarkOverride, {"task_id": override.task_id, "author_id": override.author_id})


def _void_review(term, review):
    moderation.void_review(
        review, reason=f"{term.identities[review.rater_id]} copied.", actor=term.instructor
    )
    term.ledger.record_row(Review, get_review_lookup(review), status="voided")
    term.voided_revisions[review.pk].append(review.revision)


@register_action(weight=3)
def void_review(term, random):
    _void_review(term, choose_item(random, Review.objects.peer().filter(status="submitted")))


@register_action(weight=6)
def keep_or_void_replaced_rating(term, random):
    tasks = term.get_tasks("closed")
    review = choose_item(
        random, [row for task in tasks for row in get_undecided_ratings(task).order_by("pk")]
    )
    if random.random() < 0.5:
        _void_review(term, review)
    else:
        moderation.keep_rating(review, actor=term.instructor)
        term.kept_review_ids.add(review.pk)


@register_action(weight=2)
def restore_review(term, random):
    review = choose_item(
        random, [row for row in Review.objects.peer().order_by("pk") if moderation.is_review_restorable(row)]
    )
    moderation.restore_review(review, actor=term.instructor)
    term.ledger.record_row(Review, get_review_lookup(review), status="submitted")
    term.voided_revisions[review.pk].pop()


@register_action(weight=4)
def reopen_review(term, random):
    reviews = Review.objects.peer().filter(task__state__in=["reviewing", "closed"], task__is_imported=False)
    voided_reviews = reviews.filter(status="voided") if random.random() < 0.4 else None
    review = choose_item(random, voided_reviews or reviews.filter(status__in=Review.REOPENABLE_STATUSES))
    was_voided = review.status == "voided"
    moderation.reopen_review(review, until=term.get_future_time(days=5), actor=term.instructor)
    if was_voided:
        # It is open again, so it may also be cancelled.
        del term.ledger.get_values(Review, get_review_lookup(review))["status"]


@register_action(weight=2)
def hide_or_show_comment(term, random):
    hidden_reviews = Review.objects.peer().filter(comment_hidden=True) if random.random() < 0.4 else None
    review = choose_item(random, hidden_reviews or Review.objects.peer().exclude(comment=""))
    is_hidden = not review.comment_hidden
    moderation.set_comment_hidden(review, hidden=is_hidden, actor=term.instructor)
    term.ledger.record_row(Review, get_review_lookup(review), comment_hidden=is_hidden)


@register_action(weight=2)
def answer_appeal(term, random):
    appeal, answer = choose_item(random, Appeal.objects.filter(answered_at=None)), term.create_text("Answer")
    appeals.answer_appeal(appeal, answer=answer, actor=term.instructor)
    term.ledger.record_row(Appeal, {"id": appeal.pk}, answer=answer, answered_at=timezone.now())
