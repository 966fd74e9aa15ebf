import io
import zipfile
from datetime import timedelta
from itertools import combinations_with_replacement

import pytest
from django.db.models import F

from assessment.models import Marksheet, RaterNote, Review, Task, VoteTotal
from assessment.selectors.anonymized import get_feedback
from assessment.selectors.rater_feedback import (
    MIN_UNDISCLOSED_RANGE,
    VOTE_COUNTING_PERIOD,
    compare_ratings,
    get_rater_feedback,
)
from assessment.services.moderation import set_staff_mark, void_review
from assessment.services.rater_notes import set_rater_note
from assessment.services.votes import vote_on_comment
from courses.exceptions import ActionError
from courses.services.members import withdraw_member
from peerassess.privacy.erasure import erase_personal_data
from peerassess.privacy.export import export_personal_data
from peerassess.privacy.subjects import DataSubject
from tests.support.criteria import get_review, make_criterion_task
from tests.support.factories import make_rated_task
from tests.support.pages import build_url, create_signed_in_client, get_response_text, load_form, parse_form
from tests.support.results import mark_and_release


@pytest.fixture
def task(course, learners):
    """Learner 0 is strict on the first criterion and generous on the second. Learner 5 has two reviews."""
    values = {(author, 0): [(1, "Unclear."), 3] for author in (1, 2, 3)}
    values |= {(author, 4): [3, 1] for author in (1, 2, 3)}
    values |= {(author, 5): [(3, "Clear."), 1] for author in (1, 2)}
    return make_criterion_task(course, learners, values)


@pytest.fixture
def release(task, instructor):
    return mark_and_release(instructor, task)


def get_page_text(member, task):
    return get_response_text(create_signed_in_client(member).get(build_url("my-task", task.pk)))


def cast_vote(task, author, rater, helpful):
    text = get_review(task, author, rater).revisions.get().answers.first().comment
    (key,) = (item.key for item in get_feedback(task, author).criteria[0].comments if item.text == text)
    vote_on_comment(task=task, author=author, key=key, helpful=helpful)


def end_vote_counting():
    Marksheet.objects.update(released_at=F("released_at") - VOTE_COUNTING_PERIOD - timedelta(seconds=1))
    for task in Task.objects.all():
        task.rubrics.update(created_at=F("created_at") - 2 * VOTE_COUNTING_PERIOD)


def test_the_comparison_appears_with_the_release(task, learners, instructor):
    assert get_rater_feedback(task, learners[0]) is None
    mark_and_release(instructor, task)
    expected = "Overall You rated about the same Argument You were stricter Sources You were more generous"
    assert expected in get_page_text(learners[0], task)
    assert get_rater_feedback(task, learners[1]) is None


def test_the_comparison_follows_staff_marks(task, learners, instructor):
    for author in learners[1:4]:
        set_staff_mark(task, author=author, score=1, actor=instructor.user)
    mark_and_release(instructor)
    feedback = get_rater_feedback(task, learners[4])
    assert (feedback.comparison, feedback.criteria[0].comparison) == ("higher", "higher")


def test_two_reviews_give_no_comparison_and_no_votes(task, learners, release):
    cast_vote(task, learners[1], learners[5], False)
    end_vote_counting()
    feedback = get_rater_feedback(task, learners[5])
    assert (feedback.comparison, feedback.criteria, feedback.votes) == (None, (), None)
    # The same sentence as for a rater with no votes.
    for rater in learners[5], learners[0]:
        assert "There are too few votes to show." in get_page_text(rater, task)


def test_reports_without_another_rating_are_not_compared(course, learners, instructor):
    task = make_criterion_task(course, learners, {(author, 0): [2, 2] for author in (1, 2, 3)})
    mark_and_release(instructor, task)
    assert get_rater_feedback(task, learners[0]).comparison is None


def test_later_releases_leave_nothing_to_subtract(task, learners, instructor, release):
    expected = get_rater_feedback(task, learners[0])
    set_staff_mark(task, author=learners[1], score=5, actor=instructor.user)
    void_review(get_review(task, learners[2], learners[0]), reason="Copied", actor=instructor.user)
    mark_and_release(instructor)
    assert get_rater_feedback(task, learners[0]) == expected


@pytest.mark.parametrize("review_count", [3, 4])
def test_no_comparison_confines_a_mark_to_less_than_half_the_scale(review_count):
    grid = [index / 12 for index in range(13)]
    for rating in grid:
        marks_by_result = {}
        for marks in combinations_with_replacement(grid, review_count):
            marks_by_result.setdefault(compare_ratings([rating] * review_count, marks), set()).update(marks)
        assert len(marks_by_result) > 1
        for result, marks in marks_by_result.items():
            # A threshold is exclusive, which costs one step of the grid.
            assert max(marks) - min(marks) >= MIN_UNDISCLOSED_RANGE - grid[1] - 1e-9, (rating, result)


def test_an_imported_task_is_compared_overall(course, learners, instructor):
    task = make_rated_task(course, learners, mark_method="mean")
    task.reviews.update(score=5, kind=Review.Kind.IMPORTED)
    task.reviews.filter(rater=learners[0]).update(score=1)
    Task.objects.update(is_imported=True)
    task.refresh_from_db()
    mark_and_release(instructor, task)
    feedback = get_rater_feedback(task, learners[0])
    assert (feedback.comparison, feedback.criteria) == ("lower", ())
    assert get_feedback(task, learners[0]).criteria == ()


def test_vote_totals_appear_only_once_they_are_final(task, learners, release):
    for author, helpful in (1, False), (1, True), (2, False):
        cast_vote(task, learners[author], learners[0], helpful)
    assert get_rater_feedback(task, learners[0]).votes is None
    assert "Votes are counted until" in get_page_text(learners[0], task)
    end_vote_counting()
    cast_vote(task, learners[3], learners[0], True)
    cast_vote(task, learners[2], learners[0], None)
    assert "Helpful 1 of 3 reviews Not helpful 1 of 3 reviews" in get_page_text(learners[0], task)


@pytest.mark.parametrize("voter_count", [2, 3])
def test_a_unanimous_vote_is_not_disclosed(task, learners, release, voter_count):
    for author in learners[1 : 1 + voter_count]:
        cast_vote(task, author, learners[0], False)
    end_vote_counting()
    assert get_rater_feedback(task, learners[0]).votes.unhelpful_count == 2
    assert "Not helpful At least 2 of 3 reviews" in get_page_text(learners[0], task)


def test_a_withdrawn_author_does_not_count_as_a_possible_voter(task, learners, instructor, release):
    withdraw_member(learners[3], actor=instructor.user)
    cast_vote(task, learners[1], learners[0], False)
    end_vote_counting()
    assert get_rater_feedback(task, learners[0]).votes is None


def test_a_note_reaches_only_its_rater_after_the_release(course, task, learners, assistant, instructor):
    client, url = create_signed_in_client(assistant), build_url("rater-note", task.pk, learners[0].pk)
    form = load_form(client, url, containing="Save note")
    assert form.submit(client, text="Say <i>why</i>.").status_code == 302
    set_rater_note(task, rater=learners[0], text="Say <i>why</i>.", actor=assistant.user)
    assert course.audit_entries.filter(message__code="rater_note.saved").count() == 1
    assert "Note from staff" not in get_page_text(learners[0], task)
    mark_and_release(instructor, task)
    assert "Note from staff Say &lt;i&gt;why&lt;/i&gt;." in get_page_text(learners[0], task)
    assert "Note from staff" not in get_page_text(learners[4], task)
    load_form(client, url, containing="Save note").submit(client, text=" ")
    assert not RaterNote.objects.exists()


def test_a_stale_form_does_not_overwrite_a_note(task, learners, assistant, instructor):
    client = create_signed_in_client(assistant)
    form = load_form(client, build_url("rater-note", task.pk, learners[0].pk), containing="Save note")
    set_rater_note(task, rater=learners[0], text="First.", actor=instructor.user)
    response = form.submit(client, text="Second.")
    assert "Stored now: First." in get_response_text(response)
    assert RaterNote.objects.get().text == "First."
    parse_form(response, containing="Save note").submit(client)
    assert RaterNote.objects.get().text == "Second."


def test_invalid_notes_are_refused(task, learners, instructor):
    withdraw_member(learners[4], actor=instructor.user)
    for index, text, message in (0, "x" * 5001, "5,000"), (1, "Hi", "no reviews"), (4, "Hi", "enrolled"):
        with pytest.raises(ActionError, match=message):
            set_rater_note(task, rater=learners[index], text=text, actor=instructor.user)


def test_a_note_and_the_totals_are_exported_and_erased(task, learners, instructor, release):
    set_rater_note(task, rater=learners[0], text="Be specific.", actor=instructor.user)
    cast_vote(task, learners[1], learners[0], True)
    subject, file = DataSubject.from_member(learners[0]), io.BytesIO()
    export_personal_data(subject, output_file=file, actor=instructor.user)
    assert b"Be specific." in zipfile.ZipFile(file).read("data.json")
    erase_personal_data(subject, actor=instructor.user)
    assert not RaterNote.objects.exists()
    assert not VoteTotal.objects.exists()
