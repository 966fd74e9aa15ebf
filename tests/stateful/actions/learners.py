"""What learners do: reports, reviews, votes and appeals."""

import io
from contextlib import suppress
from datetime import timedelta

from PIL import Image, PngImagePlugin

from assessment.models import Answer, Appeal, Report, ReportVersion, Review, ReviewRevision, TaskAccommodation
from assessment.selectors import dashboard
from assessment.selectors import reviews as review_selectors
from assessment.selectors.answers import ReviewContent, serialize_content
from assessment.services import appeals, reports, reviews, votes
from assessment.services.accommodations import set_extension
from assessment.services.report_files import ReportUpload
from courses.exceptions import ActionError
from courses.utils.versions import compute_version
from tests.stateful.registry import NotApplicableError, choose_item, register_action
from tests.support.factories import build_answers


def get_review_lookup(review):
    return {"task_id": review.task_id, "author_id": review.report.author.pk, "rater_id": review.rater_id}


def _create_upload(identity, random):
    """An image that names its author in its file name and its metadata."""
    content, metadata = io.BytesIO(), PngImagePlugin.PngInfo()
    metadata.add_text("Author", identity)
    Image.new("L", (4, 4), random.randrange(256)).save(content, "png", pnginfo=metadata)
    return ReportUpload(name=f"{identity}.png", data=content.getvalue())


def _submit_report(term, random, task, author):
    text = term.create_text("Report")
    upload = _create_upload(term.identities[author.pk], random) if random.random() < 0.2 else None
    version = reports.submit_report(task=task, author=author, text=text, upload=upload)
    term.ledger.record_row(Report, {"task_id": task.pk, "author_id": author.pk}, id=version.report_id)
    term.ledger.record_row(ReportVersion, {"id": version.pk}, report_id=version.report_id, text=text)
    if upload:
        term.uploads[version.pk] = upload.data
    term.kept_review_ids -= set(
        task.reviews.peer().filter(report__authors=author).values_list("pk", flat=True)
    )
    if version.number > 1 and task.state == "reviewing":
        term.statistics["report replaced during reviewing"] += 1


def submit_most_reports(term, random, task):
    for author in term.get_learners().order_by("pk"):
        if random.random() < 0.85:
            with suppress(ActionError):
                _submit_report(term, random, task, author)


@register_action(weight=5)
def submit_report(term, random):
    """A first, late or replacing report. The task page must have said whether it would be accepted."""
    task = choose_item(random, term.get_tasks("open", "reviewing"))
    extended_learners = term.get_learners().filter(
        accommodations__task=task, accommodations__submit_by__isnull=False
    )
    late_learners = term.get_learners().exclude(pk__in=task.authorships.submitted().values("member"))
    author = choose_item(random, random.choice([extended_learners, late_learners]) or term.get_learners())
    announced_error = dashboard.get_learner_task_status(task, author).submission_error
    try:
        _submit_report(term, random, task, author)
    except ActionError as error:
        assert announced_error, f"The task page offered a submission that was refused: {error}"
        raise
    assert not announced_error


@register_action(weight=2)
def replace_reviewed_report(term, random):
    """The wrong file was submitted, so staff give an extension and the author replaces it."""
    reviewed = (
        Review.objects.peer()
        .filter(task__state="reviewing", report__authors__in=term.get_learners())
        .exclude(version=None)
    )
    review = choose_item(random, reviewed)
    task, author = review.task, review.report.author
    if dashboard.get_learner_task_status(task, author).deadlines.excused:
        raise NotApplicableError
    deadlines = {
        "submit_by": max(task.submit_by, term.get_future_time()) + timedelta(hours=2),
        "review_by": None,
    }
    set_extension(task=task, member=author, actor=term.instructor, **deadlines)
    term.ledger.record_row(TaskAccommodation, {"task_id": task.pk, "member_id": author.pk}, **deadlines)
    _submit_report(term, random, task, author)


def _submit_review(term, random, review):
    # Later learners write better reports, so that the marks differ.
    level = min(5, 1 + review.report.author.pk % 4 + random.randrange(3))
    comment = term.create_text("Comment") if random.random() < 0.8 else ""
    # Derived from `level`, so that a review is sometimes submitted again unchanged.
    criterion_comment = f"Reason {review.pk} for level {level}" if level % 2 else ""
    answers = build_answers(review.task, (level, criterion_comment))
    revision = reviews.submit_review(review=review, answers=answers, comment=comment)
    term.criterion_comments[review.pk, revision.number] = criterion_comment
    lookup = get_review_lookup(review)
    term.ledger.record_row(Review, lookup, id=review.pk, status="submitted", score=level, comment=comment)
    if term.ledger.get_values(Review, lookup).get("revision") != revision.number:
        term.ledger.record_row(Review, lookup, revision=revision.number, draft=None)
    revision_lookup = {"review_id": review.pk, "number": revision.number}
    term.ledger.record_row(ReviewRevision, revision_lookup, comment=comment)
    term.ledger.record_row(
        Answer, {"revision_id": revision.pk, "criterion_id": answers[0].criterion_id}, level=level
    )


def submit_most_reviews(term, random, task):
    """A review that a learner's dashboard lists as to do must be accepted."""
    for rater in term.get_learners().order_by("pk"):
        tokens = [
            assignment.token
            for assignment in dashboard.get_learner_task_status(task, rater).reviews
            if assignment.is_pending
        ]
        for review in task.reviews.peer().filter(token__in=tokens).order_by("pk"):
            if random.random() < 0.8:
                try:
                    _submit_review(term, random, review)
                except ActionError as error:
                    raise AssertionError(f"Review {review.pk} was to do, but refused: {error}") from None


def _choose_review(term, random):
    """Mostly a review that its rater can write, and sometimes any, as from a stale browser tab."""
    reviews_of_learners = Review.objects.peer().filter(
        rater__in=term.get_learners(), task__state__in=["reviewing", "closed"], task__is_imported=False
    )
    reopened = reviews_of_learners.filter(reopened_until__gt=term.get_future_time())
    active_reviews = reviews_of_learners.filter(task__state="reviewing", status__in=Review.ACTIVE_STATUSES)
    return choose_item(
        random,
        reviews_of_learners
        if random.random() < 0.1
        else random.choice([reopened, active_reviews]) or reopened | active_reviews,
    )


@register_action(weight=6)
def submit_review(term, random):
    review = _choose_review(term, random)
    _submit_review(term, random, review)
    if review.task_id in term.released_inputs:
        term.statistics["review submitted after its release"] += 1


def _save_draft(term, random, review, **options):
    answers = build_answers(review.task, random.choice([None, 2, 4]))
    content = ReviewContent(tuple(answers), term.create_text("Draft"))
    reviews.save_review_draft(review=review, answers=answers, comment=content.comment, **options)
    draft = serialize_content(content)
    term.ledger.record_row(Review, get_review_lookup(review), id=review.pk, draft=draft)


def _get_acknowledged_content(term, review):
    values = term.ledger.get_values(Review, get_review_lookup(review)) or {}
    return values.get("revision"), values.get("draft")


@register_action(weight=5)
def save_draft(term, random):
    review = _choose_review(term, random)
    if term.open_review_form is None:
        # A second tab keeps showing the review, either as it was before this save or as it is after it.
        shows_new_draft = random.random() < 0.5
        if shows_new_draft:
            _save_draft(term, random, review)
        version = compute_version(review_selectors.get_draft_version_values(review))
        term.open_review_form = review.pk, version, _get_acknowledged_content(term, review)
        if shows_new_draft:
            return
    _save_draft(term, random, review)


@register_action(weight=2)
def save_draft_from_old_tab(term, random):
    if term.open_review_form is None:
        raise NotApplicableError
    (review_id, version, shown_content), term.open_review_form = term.open_review_form, None
    review = choose_item(random, Review.objects.peer().filter(pk=review_id))
    is_stale = _get_acknowledged_content(term, review) != shown_content
    _save_draft(term, random, review, expected_version=version)
    assert not is_stale, "A stale tab overwrote newer text."


@register_action(weight=3)
def decline_review(term, random):
    candidates = Review.objects.peer().filter(
        task__state="reviewing", status__in=Review.OPEN_STATUSES, rater__in=term.get_learners()
    )
    review = choose_item(random, candidates)
    reviews.decline_review(review=review, reason="conflict", note=f"I am {term.identities[review.rater_id]}.")
    term.ledger.record_row(Review, get_review_lookup(review), id=review.pk, status="declined")


def _choose_result(term, random):
    task = choose_item(random, term.get_tasks(pk__in=term.released_inputs))
    return task, choose_item(random, term.get_learners())


@register_action(weight=3)
def vote_on_comment(term, random):
    task, author = _choose_result(term, random)
    client, path = term.api_clients[author.pk], f"tasks/{task.pk}/mine/result/"
    # Sorted by text, because the keys and their order are random.
    result = client.send("GET", path).json()
    texts = {item["key"]: item["text"] for row in result.get("criteria", ()) for item in row["comments"]}
    comments = sorted(result.get("comments", ()), key=lambda item: item["text"] or texts[item["key"]])
    comment, is_helpful = choose_item(random, comments), random.choice([True, False, None])
    votes.vote_on_comment(task=task, author=author, key=comment["key"], helpful=is_helpful)
    assert comment | {"helpful": is_helpful} in client("GET", path)["comments"]


@register_action(weight=2)
def make_appeal(term, random):
    task, author = _choose_result(term, random)
    # The same text every time: an appeal after an answer is a new one, and a repetition before it is not.
    appeal = appeals.create_appeal(task=task, author=author, text="Please check my mark.")
    term.ledger.record_row(Appeal, {"id": appeal.pk}, author_id=author.pk, text=appeal.text, answered_at=None)
