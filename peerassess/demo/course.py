"""Simulating the demo's term through the same services and jobs as a real one."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np
from django.apps import apps
from django.db.models import DateTimeField, F, Model
from django.utils import timezone

from assessment.jobs.runner import run_job
from assessment.jobs.scheduler import process_task_deadlines
from assessment.models import Job, Review, Task
from assessment.selectors.releases import get_releasable_marksheets
from assessment.services.accommodations import set_excused
from assessment.services.allocations.proposals import publish_allocation, request_allocation
from assessment.services.appeals import create_appeal
from assessment.services.releases import release_marks
from assessment.services.reports import submit_report
from assessment.services.reviews import submit_review
from assessment.services.task_states import open_task
from assessment.services.tasks import create_task
from courses.models import AuditEntry, Member, User
from courses.services.accounts import create_account
from courses.services.courses import create_course
from optimizer.simulation.classes import SimulatedClass
from peerassess.demo.learners import (
    COMMENTS_BY_LEVEL,
    build_report_text,
    generate_demo_class,
    sample_rating_level,
)

INSTRUCTOR_EMAIL = "instructor@demo.invalid"
LEARNER_EMAIL = "learner01@demo.invalid"
LEARNER_COUNT = 60
TASK_TITLES = [
    "Summary of a paper",
    "Argument essay",
    "Reply to an objection",
    "Literature review",
    "Final essay",
]
TASK_INSTRUCTIONS = (
    "Write 600 to 800 words. Raters look for a **clear claim**, evidence for it, and a fair objection."
)
WEEK = timedelta(days=7)


@dataclass(frozen=True)
class DemoContext:
    instructor: User
    learners: list[Member]
    simulated_class: SimulatedClass
    rng: np.random.Generator


def create_demo_course(*, password: str) -> None:
    """Three finished tasks, one in review and one upcoming."""
    instructor = create_account(email=INSTRUCTOR_EMAIL, name="Demo instructor", password=password)
    User.objects.filter(pk=instructor.pk).update(is_admin=True)
    instructor.refresh_from_db()
    course = create_course(actor=instructor, title="Academic writing", time_zone="UTC", is_simulated=True)
    learners = []
    for number in range(1, LEARNER_COUNT + 1):
        name, email = f"Learner {number:02}", f"learner{number:02}@demo.invalid"
        user = create_account(email=email, name=name, password=password if email == LEARNER_EMAIL else None)
        learners.append(course.members.create(user=user, name=name, email=email, student_id=f"{number:06}"))
    rng = np.random.default_rng(1)
    context = DemoContext(
        instructor, learners, generate_demo_class(rng, learners=LEARNER_COUNT, tasks=len(TASK_TITLES)), rng
    )

    tonight = timezone.now().replace(hour=23, minute=59, second=0, microsecond=0)
    tasks = [
        create_task(
            course=course,
            title=title,
            actor=instructor,
            instructions=TASK_INSTRUCTIONS,
            submit_by=tonight + timedelta(days=5) + 2 * task_index * WEEK,
            review_by=tonight + timedelta(days=12) + 2 * task_index * WEEK,
        )
        for task_index, title in enumerate(TASK_TITLES)
    ]
    request_allocation(task=tasks[0], actor=instructor)
    set_excused(task=tasks[1], member=learners[30], excused=True, actor=instructor, reason="Illness")
    for task_index, task in enumerate(tasks[:3]):
        _simulate_task(context, task, task_index, skip_probability=0.05)
        _advance_time(WEEK)
        release_marks(course, marksheet_ids=[get_releasable_marksheets(course).get().pk], actor=instructor)
    create_appeal(
        task=tasks[2], author=learners[12], text="One rating is far below the others. Could you look?"
    )
    _simulate_task(context, tasks[3], 3, skip_probability=0.4)
    open_task(task=tasks[4], actor=instructor)


def _simulate_task(context: DemoContext, task: Task, task_index: int, *, skip_probability: float) -> None:
    open_task(task=task, actor=context.instructor)
    _run_queued_jobs()
    publish_allocation(task=task, actor=context.instructor)
    # The learner whom visitors sign in as always submits, and has reviews left to do in the last task.
    demo_learner = context.learners[0]
    excused_ids = set(task.accommodations.filter(excused=True).values_list("member", flat=True))
    for learner in context.learners:
        if learner == demo_learner or (learner.pk not in excused_ids and context.rng.random() > 0.02):
            submit_report(task=task, author=learner, text=build_report_text(task.title))
    _advance_time(WEEK)
    index_by_id = {learner.pk: index for index, learner in enumerate(context.learners)}
    for review in (
        task.reviews.peer()
        .filter(status=Review.Status.ASSIGNED)
        .annotate_author_id()
        .order_by("author_id", "rater")
    ):
        is_skipped = (
            task_index == 3 if review.rater_id == demo_learner.pk else context.rng.random() < skip_probability
        )
        if not is_skipped:
            author, rater = index_by_id[review.author_id], index_by_id[review.rater_id]
            level = sample_rating_level(
                context.rng, context.simulated_class, task=task_index, author=author, rater=rater
            )
            submit_review(review=review, levels=[level], comment=COMMENTS_BY_LEVEL[level])


def _advance_time(duration: timedelta) -> None:
    """Move every stored timestamp back by `duration`. The database contains only the demo."""
    models: list[type[Model]] = [*apps.get_app_config("assessment").get_models(), AuditEntry]
    for model in models:
        field_names = [field.name for field in model._meta.fields if isinstance(field, DateTimeField)]
        if field_names:
            model._base_manager.update(**{name: F(name) - duration for name in field_names})
    process_task_deadlines()
    _run_queued_jobs()


def _run_queued_jobs() -> None:
    while job := Job.objects.filter(status=Job.Status.QUEUED).order_by("pk").first():
        run_job(job.pk)
    if failed_job := Job.objects.filter(status=Job.Status.FAILED).first():
        raise RuntimeError(f"The demo could not be built. {failed_job.title}: {failed_job.error}")
