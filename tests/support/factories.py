"""Factories that write rows directly to the database, and a synchronous job runner."""

import hashlib
from datetime import timedelta
from itertools import count

from django.db import transaction
from django.utils import timezone

from assessment.jobs.runner import run_job
from assessment.models import (
    Allocation,
    Answer,
    Job,
    Report,
    ReportVersion,
    Review,
    ReviewRevision,
    Task,
)
from assessment.selectors.rubrics import (
    CriterionAnswer,
    RubricCriterion,
    RubricLevel,
    get_criteria,
    get_default_criteria,
)
from assessment.services.authorships import get_or_create_report, get_or_create_report_ids
from assessment.services.criteria import create_rubric_version
from assessment.services.memberships import update_task_memberships
from courses.models import Course, Member, Role, User
from courses.services.groupings import build_roster_labels, save_roster_labels

PASSWORD = "correct horse battery"
_sequence = count(1)


def make_user(**fields):
    user = _build_user(**fields)
    user.save()
    return user


def _build_user(**fields):
    number = next(_sequence)
    user = User(**{"email": f"person{number}@example.edu", "name": f"Person {number:04}", **fields})
    user.set_password(PASSWORD)
    return user


def make_course(**fields):
    return Course.objects.create(**{"title": "Writing 101", "time_zone": "Europe/Berlin", **fields})


def make_member(course, role=Role.LEARNER, **fields):
    user = fields.pop("user", None) or make_user()
    return make_roster_entry(
        course, **{"user": user, "role": role, "name": user.name, "email": user.email, **fields}
    )


def make_roster_entry(course, *, section="", team="", **fields):
    """Create a member, by default without an account."""
    member = Member.objects.create(course=course, **fields)
    if section or team:
        set_labels(member, section=section, team=team)
    return member


@transaction.atomic
def set_labels(member, **labels):
    """Set `section` or `team` without queueing a repair."""
    stored_member = Member.objects.get(pk=member.pk)
    member.roster_labels = build_roster_labels(stored_member, **labels)
    save_roster_labels(stored_member.course, [member.roster_labels])


def make_learners(course, learner_count):
    users = User.objects.bulk_create(_build_user() for _ in range(learner_count))
    return Member.objects.bulk_create(
        Member(course=course, user=user, role=Role.LEARNER, name=user.name, email=user.email)
        for user in users
    )


def make_task(course, state=Task.State.OPEN, **fields):
    """Create a task with deadlines that match `state`, and an empty allocation once reviewing has begun."""
    days = {"reviewing": -1, "closed": -10}.get(state, 2)
    submit_by = timezone.now() + timedelta(days=days)
    defaults = {
        "title": f"Essay {next(_sequence)}",
        "submit_by": submit_by,
        "review_by": submit_by + timedelta(5),
    }
    task = Task.objects.create(course=course, state=state, **{**defaults, **fields})
    create_rubric_version(task, get_default_criteria())
    if state in (Task.State.REVIEWING, Task.State.CLOSED):
        Allocation.objects.create(task=task, is_optimised=False, published_at=submit_by)
        update_task_memberships(task)
    return task


def make_report(task, author, text="A report."):
    return _make_reports(task, [author], text)[0]


def _make_reports(task, authors, text="A report."):
    submitted_at, digest = task.submit_by - timedelta(hours=1), hashlib.sha256(text.encode()).hexdigest()
    report_ids = get_or_create_report_ids(task, [author.pk for author in authors])
    Report.objects.filter(pk__in=report_ids.values()).update(submitted_at=submitted_at)
    reports_by_id = Report.objects.in_bulk(report_ids.values())
    reports = [reports_by_id[report_ids[author.pk]] for author in authors]
    ReportVersion.objects.bulk_create(
        ReportVersion(report=report, number=1, text=text, sha256=digest, created_at=submitted_at)
        for report in reports
    )
    return reports


def unsubmit_report(task, author):
    """Delete the versions of a report, and keep its reviews."""
    reports = task.reports.filter(authors=author)
    ReportVersion.objects.filter(report__in=reports).delete()
    reports.update(submitted_at=None)


def make_review(task, *, author, rater, score=None, comment="", **fields):
    """Create a review, which is submitted if `score` is given."""
    report = get_or_create_report(task, author)
    review = _build_review(task, report=report, rater=rater, score=score, comment=comment, **fields)
    review.save()
    if score is not None:
        _make_first_revisions(task, [review])
    return review


def _build_review(task, *, score, comment, **fields):
    review = Review(task=task, **{"kind": Review.Kind.OUTSIDE, **fields})
    if score is not None:
        review.status, review.revision, review.submitted_at = Review.Status.SUBMITTED, 1, timezone.now()
        review.score, review.comment = score, comment
    return review


def _make_first_revisions(task, reviews):
    """Give each criterion the level nearest to the review's score."""
    rubric = task.rubrics.latest()
    criteria = get_criteria(rubric)
    revisions = ReviewRevision.objects.bulk_create(
        ReviewRevision(review=review, number=1, rubric=rubric, score=review.score, comment=review.comment)
        for review in reviews
    )
    Answer.objects.bulk_create(
        Answer(
            revision=revision, criterion_id=criterion.id, level=_get_nearest_level(criterion, revision.score)
        )
        for revision in revisions
        for criterion in criteria
    )


def _get_nearest_level(criterion, score):
    distances = [abs(1 + 4 * fraction - score) for fraction in criterion.level_fractions]
    return 1 + distances.index(min(distances)) if distances else None


def make_rated_task(course, learners, *, state=Task.State.CLOSED, rater_count=3, **fields):
    """Create reports, each rated by the next `rater_count` learners. Scores increase with the index."""
    task = make_task(course, state, **fields)
    reports = _make_reports(task, learners)
    reviews = Review.objects.bulk_create(
        _build_review(
            task,
            report=report,
            rater=learners[(index + offset) % len(learners)],
            score=min(5, 1 + 4 * index // len(learners) + (index + offset) % 2),
            comment=f"Remark {offset}.",
        )
        for index, report in enumerate(reports)
        for offset in range(1, rater_count + 1)
    )
    _make_first_revisions(task, reviews)
    return task


def run_jobs():
    """Run queued jobs synchronously until none is left. A failed job fails the test."""
    while job := Job.objects.filter(status=Job.Status.QUEUED).order_by("pk").first():
        run_job(job.pk)
        job.refresh_from_db()
        assert job.status == Job.Status.DONE, job.error


def get_time_in_hours(hours):
    return timezone.now() + timedelta(hours=hours)


def make_assigned_review(course, author, rater, text="A report.", **task_fields):
    task = make_task(course, Task.State.REVIEWING, **task_fields)
    make_report(task, author, text)
    return make_review(task, author=author, rater=rater)


def add_rubric(task, criteria=None):
    """Add an unvalidated rubric version. The default has criteria of three and two levels, weighted 3:1."""
    argument = (
        RubricLevel("Weak", "The claim is missing, or nothing supports it."),
        RubricLevel("Sound", "A clear claim with some evidence."),
        RubricLevel("Strong", "A clear claim, good evidence and an answer to objections."),
    )
    criteria = criteria or [
        RubricCriterion("Argument", argument, 3),
        RubricCriterion("Sources", (RubricLevel("Absent"), RubricLevel("Cited"))),
    ]
    return create_rubric_version(task, criteria, version=task.rubrics.count() + 1)


def build_answers(task, *values):
    """Return answers to the current rubric's first criteria. Each value is a level or (level, comment)."""
    return [
        CriterionAnswer(criterion.id, *(value if isinstance(value, tuple) else (value,)))
        for criterion, value in zip(get_criteria(task.rubrics.latest()), values, strict=False)
    ]
