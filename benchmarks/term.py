"""A course in mid-term, written straight to the database so that a large one is quick to set up."""

from dataclasses import dataclass
from datetime import timedelta
from uuid import uuid4

import numpy as np
from django.utils import timezone

from assessment.models import Allocation, Answer, ReportVersion, Review, ReviewRevision, Task
from assessment.services.allocations.proposals import publish_allocation, request_allocation
from assessment.services.authorships import get_or_create_report_ids
from assessment.services.marks import invalidate_marks
from assessment.services.task_states import open_task, start_reviewing
from assessment.services.tasks import create_task
from courses.db.bulk import insert_rows
from courses.models import Course, Member, Role, User
from optimizer.simulation.classes import draw_class, draw_pairs, draw_ratings
from tests.support.factories import make_course, make_member, make_user, run_jobs
from tests.support.results import release_all_marks

TASK_COUNT = 5
RATINGS_PER_REPORT = 5
COMMENT = "The claim is clear, but the second source does not say what the report says it does. " * 3


@dataclass(frozen=True)
class BenchmarkTerm:
    course: Course
    instructor: Member
    released: Task
    in_review: Task
    upcoming: Task


def build_term(learner_count: int, *, seed: int) -> BenchmarkTerm:
    """Four released tasks, a fifth with nine tenths of its reviews in, and a sixth that is open."""
    rng = np.random.default_rng(seed)
    truth = draw_class(rng, learner_count=learner_count, task_count=TASK_COUNT, report_spread=0.7)
    course = make_course(credit_weight=10)
    instructor = make_member(course, Role.INSTRUCTOR, user=make_user(is_admin=True))
    users = User.objects.bulk_create(
        User(email=f"{course.pk}.{number}@example.edu", name=f"Learner {number}")
        for number in range(learner_count)
    )
    members = Member.objects.bulk_create(
        Member(course=course, user=user, name=user.name, email=user.email, student_id=str(user.pk))
        for user in users
    )
    member_ids = np.array([member.pk for member in members])

    def make_open_task(number: int) -> Task:
        submit_by = timezone.now() + timedelta(days=7 + number)
        task = create_task(
            course=course,
            title=f"Task {number + 1}",
            actor=None,
            submit_by=submit_by,
            review_by=submit_by + timedelta(7),
        )
        open_task(task=task, actor=None)
        report_ids = insert_submitted_reports(task, member_ids)
        insert_rows(ReportVersion, {"report_id": report_ids.tolist()}, number=1, text=COMMENT * 5)
        return task

    def insert_reviews(
        task: Task, number: int, author: np.ndarray, rater: np.ndarray, kinds: list[str]
    ) -> None:
        score = draw_ratings(rng, truth, task=number, author=author, rater=rater).score
        is_submitted = (rng.random(score.size) < 0.9).tolist()
        report_ids = get_or_create_report_ids(task, member_ids.tolist())
        columns = {
            "report_id": [report_ids[author_id] for author_id in member_ids[author].tolist()],
            "rater_id": member_ids[rater].tolist(),
            "kind": kinds,
            "token": [uuid4() for _ in kinds],
            "status": ["submitted" if done else "assigned" for done in is_submitted],
            "score": [
                value if done else None for value, done in zip(score.tolist(), is_submitted, strict=True)
            ],
        }
        insert_rows(Review, columns, task=task, comment=COMMENT)
        submitted_reviews = task.reviews.filter(status="submitted")
        submitted_reviews.update(revision=1)
        reviews, scores = zip(*submitted_reviews.values_list("pk", "score"), strict=True)
        columns = {"review_id": reviews, "score": scores}
        insert_rows(ReviewRevision, columns, number=1, rubric=task.rubrics.latest(), comment=COMMENT)
        revisions = ReviewRevision.objects.filter(review__task=task).values_list("pk", "score")
        revision_ids, scores = zip(*revisions, strict=True)
        columns = {"revision_id": revision_ids, "level": [int(value) for value in scores]}
        insert_rows(Answer, columns, criterion=task.criteria.get())

    for number in range(TASK_COUNT - 1):
        released = make_open_task(number)
        author, rater = draw_pairs(rng, learner_count=learner_count, ratings_per_report=RATINGS_PER_REPORT)
        insert_reviews(released, number, author, rater, ["outside"] * author.size)
        Allocation.objects.create(task=released, is_optimised=False, published_at=timezone.now())
        released.state = Task.State.CLOSED
        released.save()
        invalidate_marks(released)
    release_all_marks(instructor)

    in_review = make_open_task(TASK_COUNT - 1)
    request_allocation(task=in_review, actor=None)
    run_jobs()
    publish_allocation(task=in_review, actor=None)
    start_reviewing(task=in_review, actor=None)
    run_jobs()
    author, rater, kinds = zip(
        *in_review.reviews.values_list("report__authors", "rater", "kind"), strict=True
    )
    in_review.reviews.all().only("pk").delete()
    insert_reviews(
        in_review,
        TASK_COUNT - 1,
        member_ids.searchsorted(author),
        member_ids.searchsorted(rater),
        list(kinds),
    )
    return BenchmarkTerm(course, instructor, released, in_review, upcoming=make_open_task(TASK_COUNT))


def insert_submitted_reports(task: Task, author_ids: np.ndarray) -> np.ndarray:
    """Return the id of each author's report. The reports have no versions."""
    report_ids = get_or_create_report_ids(task, author_ids.tolist())
    task.reports.update(submitted_at=timezone.now())
    return np.array([report_ids[author_id] for author_id in author_ids.tolist()])
