"""Tasks, their phases and the clock."""

from datetime import timedelta

from assessment.jobs.scheduler import process_task_deadlines
from assessment.models import Allocation, Job, Review, Task, TaskAccommodation
from assessment.selectors.allocations.validation import validate_allocation
from assessment.selectors.participants import get_participants
from assessment.services import accommodations, task_states, tasks
from tests.stateful.actions import allocations, learners, moderation, releases
from tests.stateful.registry import NotApplicableError, choose_item, register_action

MAX_TASK_COUNT = 4


@register_action(weight=22)
def advance_term(term, random):
    """Take the usual next step, so that random terms reach their releases."""
    if Job.objects.filter(status="queued").exists():
        term.run_jobs()
        return
    task = term.get_tasks("draft", "open", "reviewing").first()
    if term.get_tasks("closed").exclude(pk__in=term.released_inputs).exists() and random.random() < 0.7:
        try:
            moderation.keep_or_void_replaced_rating(term, random)
        except NotApplicableError:
            releases.release_marks(term, random)
    elif task is None:
        create_task(term, random)
    elif task.state == "draft":
        task_states.open_task(task=task, actor=term.instructor)
    elif task.state == "open":
        _advance_open_task(term, random, task)
    elif (
        task.reviews.peer().filter(status="submitted").count()
        < task.reviews.peer().filter(status__in=Review.OPEN_STATUSES).count()
    ):
        learners.submit_most_reviews(term, random, task)
    else:
        task_states.close_task(task=task, actor=term.instructor)


def _advance_open_task(term, random, task):
    allocation = Allocation.objects.filter(task=task).first()
    if task.is_staff_only:
        task_states.close_task(task=task, actor=term.instructor)
    elif allocation is None or allocation.published_at is None:
        allocations.form_or_publish_allocation(term, task)
    elif 2 * task.reports.submitted().count() < term.get_learners().count():
        learners.submit_most_reports(term, random, task)
    else:
        task_states.start_reviewing(task=task, actor=term.instructor)


@register_action()
def create_task(term, random):
    if term.get_tasks(is_imported=False).count() >= MAX_TASK_COUNT:
        raise NotApplicableError
    group_size = random.choice([1, 2, 3, 3])
    outside_count = random.randint(1, 2) if group_size < 3 else random.randint(0, 1)
    task = tasks.create_task(
        course=term.course,
        title=term.create_text("Essay"),
        actor=term.instructor,
        submit_by=term.get_future_time(days=7),
        review_by=term.get_future_time(days=14),
        group_size=group_size,
        outside=outside_count,
        max_outside=outside_count + random.randint(0, 2),
        allocation_method=random.choice(Task.AllocationMethod.values),
        mark_method=random.choice(["recommended", *Task.MarkMethod.values]),
        teams=random.choice(Task.TeamPolicy.values),
        within_section=term.has_sections and random.random() < 0.5,
        equal_workload=random.random() < 0.25,
        accepts_late=random.random() < 0.8,
    )
    allocations.form_or_publish_allocation(term, task)
    if random.random() < 0.8:
        task_states.open_task(task=task, actor=term.instructor)


@register_action(weight=2)
def change_grading(term, random):
    task = choose_item(random, term.get_tasks())
    name, values = random.choice(
        [("weight", [0, 1, 2, 5]), ("lowest_points", [0, 20, 50]), ("mark_method", Task.MarkMethod.values)]
    )
    fields = {name: random.choice(values)}
    tasks.update_task(task=task, actor=term.instructor, **fields)
    term.ledger.record_row(Task, {"id": task.pk}, **fields)


@register_action()
def close_task_early(term, random):
    task_states.close_task(
        task=choose_item(random, term.get_tasks("open", "reviewing")), actor=term.instructor
    )


@register_action(weight=3)
def reopen_task(term, random):
    task_states.reopen_task(
        task=choose_item(
            random, term.get_tasks("closed", is_imported=False).exclude(pk__in=term.released_inputs)
        ),
        submit_by=random.choice([None, term.get_future_time(days=1)]),
        review_by=term.get_future_time(days=4),
        actor=term.instructor,
    )


@register_action(weight=3)
def advance_clock(term, random):
    term.clock.shift(timedelta(hours=random.choice([1, 24, 90, 170])))
    process_task_deadlines()


@register_action(weight=3)
def extend_deadlines(term, random):
    task = choose_item(random, term.get_tasks(is_imported=False))
    member = choose_item(random, term.get_learners())
    deadlines = {
        name: random.choice([None, max(getattr(task, name), term.get_future_time()) + timedelta(days=days)])
        if getattr(task, name)
        else None
        for name, days in (("submit_by", 2), ("review_by", 4))
    }
    accommodations.set_extension(task=task, member=member, actor=term.instructor, **deadlines)
    lookup = {"task_id": task.pk, "member_id": member.pk}
    if any(deadlines.values()) or term.ledger.get_values(TaskAccommodation, lookup):
        term.ledger.record_row(TaskAccommodation, lookup, **deadlines)


def _set_excused(term, task, member, *, excused):
    accommodations.set_excused(task=task, member=member, excused=excused, actor=term.instructor)
    term.ledger.record_row(TaskAccommodation, {"task_id": task.pk, "member_id": member.pk}, excused=excused)


@register_action(weight=3)
def excuse_learner(term, random):
    task, member = choose_item(random, term.get_tasks()), choose_item(random, term.get_learners())
    _set_excused(term, task, member, excused=True)


@register_action(weight=2)
def end_excusal(term, random):
    accommodation = choose_item(
        random, TaskAccommodation.objects.filter(excused=True, member__in=term.get_learners())
    )
    _set_excused(term, accommodation.task, accommodation.member, excused=False)


@register_action(weight=2)
def excuse_learner_by_mistake(term, random):
    """Undoing an excusal at once leaves no substitute reviews behind."""
    task = choose_item(random, term.get_tasks("open", "reviewing", allocation__published_at__isnull=False))
    member = choose_item(random, get_participants(task))
    active_reviews = task.reviews.peer().filter(status__in=Review.ACTIVE_STATUSES)
    term.run_jobs()
    violations, review_count = validate_allocation(task), active_reviews.count()
    for is_excused in True, False:
        _set_excused(term, task, member, excused=is_excused)
        term.run_jobs()
    # The repair may also have filled a gap that was there before.
    assert violations or active_reviews.count() <= review_count, (task.pk, member.pk)
