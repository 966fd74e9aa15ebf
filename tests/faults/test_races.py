from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from datetime import timedelta
from functools import partial
from types import SimpleNamespace

import pytest
from django.db import connection, transaction
from django.urls import reverse
from django.utils import timezone

from assessment.models import AnalysisRun, ReviewRevision
from assessment.services.accommodations import set_excused
from assessment.services.imports import RatingsReadOptions, import_staff_marks, request_ratings_import
from assessment.services.marks import invalidate_marks
from assessment.services.reviews import submit_review
from assessment.services.task_states import close_task
from assessment.services.tasks import delete_task
from courses.models import Role, TableUpload
from courses.services.members import add_member, withdraw_member
from peerassess.lti.models import Platform
from peerassess.lti.services.members import enrol_lms_user
from peerassess.privacy.erasure import erase_personal_data
from peerassess.privacy.subjects import DataSubject
from tests.faults.database_faults import hold_table_lock
from tests.support import factories
from tests.support.live_course import run_background_submissions, try_submit_form
from tests.support.processes import wait_until


def count_lock_waiters():
    with connection.cursor() as cursor:
        cursor.execute("SELECT count(DISTINCT pid) FROM pg_locks WHERE NOT granted")
        return cursor.fetchone()[0]


def call_with_own_connection(action, *args, **kwargs):
    with closing(connection):
        return action(*args, **kwargs)


@contextmanager
def queue_at_task_lock(task):
    """Hold the task's lock, and yield a function that queues a request on it. All proceed on exit."""
    requests = []

    def start_request(request, *args, **kwargs):
        requests.append(pool.submit(request, *args, **kwargs))
        wait_until(lambda: count_lock_waiters() >= len(requests), "the request to reach the task")
        return requests[-1]

    with ThreadPoolExecutor() as pool, transaction.atomic():
        task.acquire_lock()
        yield start_request
    for request in requests:
        request.result()


def post_concurrently(live_course, route, task):
    clients = [live_course.create_client(instructor) for instructor in live_course.instructors]
    with queue_at_task_lock(task) as start_request:
        for client in clients:
            start_request(live_course.post_action, route, task, client=client)


def test_two_instructors_close_at_once(live_course):
    task = live_course.make_reviewing_task()
    post_concurrently(live_course, "task-close", task)
    live_course.assert_marked_once(task)
    assert live_course.course.jobs.filter(kind="mark").count() == 1
    assert live_course.course.audit_entries.filter(message__code="task.closed").count() == 1


def test_two_instructors_publish_at_once(live_course):
    task = live_course.make_open_task()
    live_course.post_action("allocation-propose", task)
    live_course.wait_for_jobs()
    post_concurrently(live_course, "allocation-publish", task)
    live_course.assert_allocated_once(task)
    assert live_course.course.audit_entries.filter(message__code="allocation.published").count() == 1


def test_a_review_just_before_the_close_counts_and_one_just_after_is_refused(live_course):
    task = live_course.make_reviewing_task()
    early, late = (
        (
            live_course.create_client(review.rater),
            f"/reviews/{review.token}/",
            {"level-0": 5, "comment": comment},
        )
        for review, comment in zip(task.reviews.filter(score__lt=5), ["Early.", "Late."], strict=False)
    )
    with queue_at_task_lock(task) as start_request:
        first = start_request(try_submit_form, *early)
        start_request(live_course.post_action, "task-close", task)
        second = start_request(try_submit_form, *late)
    live_course.assert_marked_once(task)
    stored = set(ReviewRevision.objects.filter(review__task=task).values_list("comment", flat=True))
    assert (first.result(), second.result()) == ("Early." in stored, "Late." in stored) == (True, False)


def test_raters_do_not_wait_for_each_other_and_closing_waits_for_them(live_course):
    task = live_course.make_reviewing_task()
    slow, quick = task.reviews.filter(score__lt=5)[:2]
    client = live_course.create_client(quick.rater)
    with ThreadPoolExecutor() as pool, transaction.atomic():
        submit_review(review=slow, levels=[5])
        assert try_submit_form(client, f"/reviews/{quick.token}/", {"level-0": 5})
        close_future = pool.submit(live_course.post_action, "task-close", task)
        wait_until(count_lock_waiters, "closing to reach the task")
    close_future.result()
    live_course.assert_marked_once(task)
    assert set(task.reviews.filter(pk__in=[slow.pk, quick.pk]).values_list("score", flat=True)) == {5}


def test_one_review_submitted_from_two_windows_at_once_is_stored_once(live_course):
    review = live_course.make_reviewing_task().reviews.first()
    client, path = live_course.create_client(review.rater), f"/reviews/{review.token}/"
    form = client.get(path).hidden_fields | {"level-0": 1, "comment": "Second."}
    with ThreadPoolExecutor() as pool, transaction.atomic():
        submit_review(review=review, levels=[2], comment="First.")
        second = pool.submit(client.post, path, form)
        wait_until(count_lock_waiters, "the second window to reach the review")
    assert "from another window" in second.result().text
    assert review.revisions.latest().comment == "First."


def test_the_marks_hold_every_review_that_was_acknowledged_as_the_task_closed(stack, live_course):
    task = live_course.make_reviewing_task()
    with run_background_submissions(live_course, task, upload_directory=stack.data / "uploads") as traffic:
        traffic.wait_for_more_reviews()
        live_course.post_action("task-close", task)
        live_course.wait_for_jobs()
    live_course.assert_marked_once(task)


def test_the_roster_changes_during_a_solve(stack, live_course):
    task, actor = live_course.make_open_task(), live_course.instructors[0].user
    # The job reads the estimates after the roster.
    with hold_table_lock(stack, AnalysisRun, block_reads=True) as wait_for_read:
        live_course.post_action("allocation-propose", task)
        wait_for_read()
        withdraw_member(live_course.learners[0], actor=actor)
        add_member(live_course.course, actor=actor, name="A newcomer")
    live_course.wait_for_jobs()
    live_course.assert_allocated_once(task)


def make_task_with_reopened_review(live_course):
    task = factories.make_rated_task(live_course.course, live_course.learners)
    review = task.reviews.filter(score__lt=5).first()
    task.reviews.filter(pk=review.pk).update(reopened_until=timezone.now() + timedelta(days=1))
    return task, review


def add_learner(live_course, tasks):
    add_member(live_course.course, actor=live_course.instructors[0].user, name="A newcomer")


def upload_staff_marks(live_course, tasks):
    rows = ["task,author,score", *(f"{task.title},{live_course.learners[0].email},3" for task in tasks)]
    upload = TableUpload(course=live_course.course, name="marks.csv", data="\n".join(rows).encode())
    import_staff_marks(upload, mapping={}, actor=live_course.instructors[0].user)


@pytest.mark.parametrize("change", [add_learner, upload_staff_marks])
def test_a_change_to_several_closed_tasks_races_with_a_review_of_the_last(live_course, change):
    (first, _), (last, review) = (make_task_with_reopened_review(live_course) for _ in range(2))
    with ThreadPoolExecutor() as pool, transaction.atomic():
        last.acquire_shared_lock()
        change_future = pool.submit(call_with_own_connection, change, live_course, [first, last])
        wait_until(count_lock_waiters, "the change to reach the last task")
        submit_review(review=review, levels=[5])
    change_future.result()
    live_course.wait_for_jobs()
    ratings = last.marksheets.get().marks.get(member=review.report.author.pk).report_mark.ratings
    assert [review.pk, 5] in [rating[:2] for rating in ratings]


def test_ratings_are_imported_as_a_task_closes(live_course):
    task, actor = live_course.make_reviewing_task(), live_course.instructors[0].user
    upload = live_course.course.uploads.create(
        name="old.csv", data=b"task,author,rater,score\nOld,a,b,1\nOld,b,a,5"
    )
    request = partial(
        request_ratings_import,
        upload,
        read_options=RatingsReadOptions(),
        absent_is_missing=False,
        add_next_task=False,
        actor=actor,
    )
    with ThreadPoolExecutor() as pool, transaction.atomic():
        task.acquire_lock()
        import_future = pool.submit(call_with_own_connection, request)
        wait_until(count_lock_waiters, "the import to reach the task")
        close_task(task=task, actor=actor)
    import_future.result()
    live_course.wait_for_jobs()
    assert [course_task.marksheets.count() for course_task in live_course.course.tasks.all()] == [1, 1]


def test_a_task_is_deleted_as_its_groups_are_stored(stack, live_course):
    task, deadlock_count = live_course.make_open_task(), stack.postgres.output.count("deadlock detected")
    with ExitStack() as table_lock:
        wait_for_read = table_lock.enter_context(hold_table_lock(stack, AnalysisRun, block_reads=True))
        live_course.post_action("allocation-propose", task)
        wait_for_read()
        with transaction.atomic():
            task.acquire_lock()
            table_lock.close()
            wait_until(count_lock_waiters, "the job to reach the task")
            delete_task(task=task, actor=None)
    assert stack.postgres.output.count("deadlock detected") == deadlock_count


def test_two_instructors_delete_at_once(live_course):
    post_concurrently(live_course, "task-delete", live_course.make_open_task())
    assert live_course.course.audit_entries.filter(message__code="task.deleted").count() == 1


def test_erasure_waits_for_a_review_that_is_being_stored(live_course):
    task, review = make_task_with_reopened_review(live_course)
    invalidate_marks(task)
    live_course.wait_for_jobs()
    person, actor = DataSubject.from_member(review.rater), live_course.instructors[0].user
    with ThreadPoolExecutor() as pool, transaction.atomic():
        submit_review(review=review, levels=[5], comment="Regards, Quill.")
        erasure_future = pool.submit(call_with_own_connection, erase_personal_data, person, actor=actor)
        wait_until(count_lock_waiters, "the erasure to reach the review")
    erasure_future.result()
    live_course.wait_for_jobs()
    assert list(review.revisions.values_list("comment", flat=True)) == ["", ""]


def test_a_review_that_waited_for_its_raters_erasure_is_refused(live_course):
    review = live_course.make_reviewing_task().reviews.first()
    client, path = live_course.create_client(review.rater), reverse("review", args=[review.token])
    with queue_at_task_lock(review.task) as start_request:
        late = start_request(try_submit_form, client, path, {"level-0": 5, "comment": "Regards, Quill."})
        erase_personal_data(DataSubject.from_member(review.rater), actor=live_course.instructors[0].user)
    live_course.wait_for_jobs()
    assert not late.result()
    assert list(review.revisions.values_list("comment", flat=True)) == [""]


def test_a_first_launch_in_a_new_role_races_with_an_excusal(live_course):
    task, member, user = (
        live_course.make_open_task(),
        live_course.course.members.create(name="Ada"),
        factories.make_user(),
    )
    link = Platform.objects.create(name="LMS", issuer="https://lms.example.edu").links.create(
        course=live_course.course
    )
    link.memberships.create(subject="ada", member=member, role=Role.LEARNER)
    launch, person = SimpleNamespace(claims={}), SimpleNamespace(subject="ada", role=Role.ASSISTANT)
    with ThreadPoolExecutor() as pool, transaction.atomic():
        set_excused(task=task, member=member, excused=True, actor=None)
        launch_future = pool.submit(call_with_own_connection, enrol_lms_user, launch, link, person, user=user)
        wait_until(count_lock_waiters, "the launch to reach the task")
    assert (launch_future.result().user, launch_future.result().role) == (user, Role.ASSISTANT)
    assert task.accommodations.get().excused
