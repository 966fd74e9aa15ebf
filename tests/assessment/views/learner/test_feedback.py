import pytest
from django.utils import timezone

from assessment.models import Appeal, CourseGrade, Review, Task, TaskAccommodation
from assessment.selectors.anonymized import get_feedback
from assessment.selectors.marks import get_released_mark
from assessment.services.appeals import MAX_APPEAL_COUNT, answer_appeal, create_appeal
from assessment.services.marks import invalidate_marks
from assessment.services.moderation import override_points, set_comment_hidden, set_staff_mark, void_review
from assessment.services.votes import vote_on_comment
from courses.exceptions import ActionError
from tests.support.factories import make_member, make_rated_task, make_report, run_jobs
from tests.support.pages import build_url, create_signed_in_client, get_response_text
from tests.support.results import mark_and_release


@pytest.fixture
def task(course, learners):
    return make_rated_task(course, learners)


@pytest.fixture
def author(learners):
    return learners[3]


@pytest.fixture
def release(task, instructor):
    return mark_and_release(instructor, task)


def get_task_page_text(member, task):
    return get_response_text(create_signed_in_client(member).get(build_url("my-task", task.pk)))


def test_nothing_shows_before_release(task, author):
    invalidate_marks(task)
    run_jobs()
    assert get_feedback(task, author) is None
    assert "Remark" not in get_task_page_text(author, task)
    with pytest.raises(ActionError, match="once your result has been released"):
        create_appeal(task=task, author=author, text="Too low")


def test_the_page_shows_the_stored_mark_and_a_sum_that_adds_up(task, author, release):
    mark, feedback, text = (
        get_released_mark(task, author),
        get_feedback(task, author),
        get_task_page_text(author, task),
    )
    assert sorted(feedback.ratings) == [2, 2, 3]
    assert round(feedback.average, 2) + feedback.adjustment == pytest.approx(round(mark.report_mark.mark, 2))
    assert f"Points{mark.points:.1f}%" in text
    assert f"between {mark.report_mark.low:.2f} and {mark.report_mark.high:.2f}" in text
    assert all(f"Remark {number}." in text for number in (1, 2, 3))


def test_hidden_and_voided_comments_go_at_once_but_released_ratings_stay(task, author, release, instructor):
    first, second, third = task.reviews.filter(report__authors=author)
    set_comment_hidden(first, hidden=True, actor=instructor.user)
    void_review(second, reason="Rude", actor=instructor.user)
    run_jobs()
    feedback = get_feedback(task, author)
    assert [comment.text for comment in feedback.comments] == [third.comment]
    assert len(feedback.ratings) == 3


def test_each_status_has_an_explanation(course, task, learners, instructor):
    missing, excused, waiting = (make_member(course) for _ in range(3))
    TaskAccommodation.objects.create(task=task, member=excused, excused=True)
    make_report(task, waiting)
    set_staff_mark(task, author=learners[0], score=4, actor=instructor.user)
    override_points(task, author=learners[1], points=55, reason="Two days late", actor=instructor.user)
    mark_and_release(instructor, task)
    assert "Points0.0% No report was handed in" in get_task_page_text(missing, task)
    assert "Your result You were excused" in get_task_page_text(excused, task)
    assert "Your result Your report has no ratings" in get_task_page_text(waiting, task)
    assert "Points80.0% Staff marked your report" in get_task_page_text(learners[0], task)
    assert "Mark, of 5 stars 4.00" in get_task_page_text(learners[0], task)
    assert "Points55.0% Your instructor set these points" in get_task_page_text(learners[1], task)
    assert "Two days late" in get_task_page_text(learners[1], task)
    assert "Adjustment" not in get_task_page_text(learners[0], task) + get_task_page_text(learners[1], task)


def test_a_changed_mark_says_what_it_was(task, author, learners, release, instructor):
    previous_points = get_released_mark(task, author).points
    override_points(task, author=author, points=99, reason="Appeal upheld", actor=instructor.user)
    run_jobs()
    assert "99.0%" not in get_task_page_text(author, task)
    changed = mark_and_release(instructor)
    override_points(task, author=learners[0], points=1, reason="Copied", actor=instructor.user)
    mark_and_release(instructor)
    assert f"Before that it was {previous_points:.1f}% (marked by peers)" in get_task_page_text(author, task)
    assert get_feedback(task, author).previous_result.changed_at == changed.created_at
    assert get_feedback(task, learners[5]).previous_result is None


def test_an_imported_task_keeps_its_own_scale(course, task, author, instructor):
    Review.objects.update(scale_low=0, scale_high=20, kind=Review.Kind.IMPORTED, comment="")
    Task.objects.update(
        is_imported=True, scale_low=0, scale_high=20, lowest_points=0, submit_by=None, review_by=None
    )
    task.refresh_from_db()
    mark_and_release(instructor, task)
    text = get_task_page_text(author, task)
    assert "Mark, from 0 to 20" in text
    assert "Your report" not in text
    assert "Your reviews" not in text
    assert task.title in get_response_text(
        create_signed_in_client(author).get(build_url("my-course", course.pk))
    )


def test_the_course_page_shows_the_grade_and_credit_but_no_rank(course, task, author, instructor):
    course.credit_weight = 20
    course.save()
    mark_and_release(instructor, task)
    course_grade = CourseGrade.objects.get(member=author)
    text = get_response_text(create_signed_in_client(author).get(build_url("my-course", course.pk)))
    assert f"Course grade{course_grade.grade:.1f}%" in text
    assert f"Credit for reviewing{course_grade.credit:.1f}%" in text
    assert "rank" not in text.lower()
    assert "ability" not in text.lower()


def test_a_vote_is_stored_and_can_be_taken_back(task, author, learners, release):
    comment = get_feedback(task, author).comments[0]
    review = task.reviews.get(report__authors=author, comment=comment.text)
    for choice, expected in ("yes", True), ("nonsense", True), ("no", False), ("none", None):
        create_signed_in_client(author).post(
            build_url("comment-vote", task.pk, comment.key), {"helpful": choice}
        )
        review.refresh_from_db()
        assert review.helpful is expected
    for voter, key in (learners[0], comment.key), (author, str(review.token)):
        with pytest.raises(ActionError):
            vote_on_comment(task=task, author=voter, key=key, helpful=True)


def test_an_appeal_is_made_once_and_its_answer_shown(task, author, release, instructor):
    def post_appeal(text):
        return get_response_text(
            create_signed_in_client(author).post(build_url("my-appeal", task.pk), {"text": text}, follow=True)
        )

    assert "Say what you would like" in post_appeal(" ")
    for _ in range(2):
        assert "Your appeal has been sent" in post_appeal("One rater misread it.")
    assert "And another thing" in post_appeal("And another thing")
    answer_appeal(Appeal.objects.get(), answer="The mark stands.", actor=instructor.user)
    assert "The mark stands." in get_task_page_text(author, task)


def test_appeals_are_limited(task, author, release):
    for number in range(MAX_APPEAL_COUNT):
        create_appeal(task=task, author=author, text=f"Appeal {number}")
        Appeal.objects.update(answered_at=timezone.now())
    with pytest.raises(ActionError, match="talk to your instructor"):
        create_appeal(task=task, author=author, text="Again")
