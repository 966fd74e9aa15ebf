"""A course on a running server, background submissions to it, and its invariants after a fault."""

import io
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from assessment.models import Job, ReportVersion, Review, ReviewRevision, Task
from courses.models import Role
from tests.support import factories, pages
from tests.support.http_client import CONNECTION_ERRORS, HttpClient
from tests.support.processes import wait_until

LEARNER_COUNT = 12
MAX_SUBMISSION_COUNT = 2000


class LiveCourse:
    def __init__(self, port):
        self.port = port
        with transaction.atomic():
            self.course = factories.make_course()
            self.instructors = [factories.make_member(self.course, Role.INSTRUCTOR) for _ in range(2)]
            self.learners = factories.make_learners(self.course, LEARNER_COUNT)
        self.instructor_client = self.create_client(self.instructors[0])

    def create_client(self, member):
        return HttpClient(self.port, session=pages.create_signed_in_client(member).cookies["sessionid"].value)

    @transaction.atomic
    def make_reviewing_task(self):
        """Create a task whose reviews are all submitted and can still be revised."""
        # With no events due, the scheduler does not compete with the test for the task's lock.
        return factories.make_rated_task(
            self.course, self.learners, state=Task.State.REVIEWING, events_processed_until=timezone.now()
        )

    @transaction.atomic
    def make_open_task(self):
        return factories.make_task(self.course, events_processed_until=timezone.now())

    def post_action(self, route, task, *, client=None):
        response = (client or self.instructor_client).post(reverse(route, args=[task.pk]))
        assert response.status == 302, response.text

    def wait_for_job(self, kind, status):
        return wait_until(self.course.jobs.filter(kind=kind, status=status).first, f"a {status} {kind} job")

    def wait_for_jobs(self):
        wait_until(
            lambda: not self.course.jobs.filter(status__in=Job.ACTIVE_STATUSES).exists(), "the jobs to finish"
        )
        assert [job.error for job in self.course.jobs.exclude(status=Job.Status.DONE)] == []

    def assert_marked_once(self, task):
        """Assert one analysis run and one marksheet, computed from exactly the stored reviews."""
        wait_until(task.marksheets.exists, "the marks")
        self.wait_for_jobs()
        marks = task.marksheets.get().marks.all()
        assert len(marks) == self.course.analysis_runs.get().estimates.count() == LEARNER_COUNT
        used_scores = {
            review: score for mark in marks for review, score, *_ in mark.report_mark_or_empty.ratings
        }
        assert used_scores == dict(
            task.reviews.filter(status=Review.Status.SUBMITTED).values_list("pk", "score")
        )

    def assert_allocated_once(self, task):
        """Assert one group per learner, and for each report its group's raters plus two outside raters."""
        learners = set(self.course.members.learners().values_list("pk", flat=True))
        groups = dict(task.group_memberships.values_list("member", "group"))
        group_sizes = Counter(groups.values())
        pairs = list(task.reviews.values_list("report__authors", "rater"))
        assert groups.keys() == learners == {rater for _, rater in pairs}
        assert Counter(author for author, _ in pairs) == {pk: group_sizes[groups[pk]] + 1 for pk in learners}


def make_named_file(name, content):
    file = io.BytesIO(content)
    file.name = name
    return file


def try_submit_form(client, path, fields):
    """Load the page at `path` and submit its form. Return whether the server acknowledged it."""
    with suppress(*CONNECTION_ERRORS):
        response = client.post(path, client.get(path).hidden_fields | fields)
        return response.status == 302 and response.headers["Location"] in (path, f"{path}receipt/")
    return False


class SubmissionTraffic:
    """Submission loops. `reviews` and `reports` collect the texts that the server acknowledged."""

    def __init__(self):
        self.reviews, self.reports = [], []
        self.stop_event = threading.Event()

    def revise_review(self, client, review):
        path = reverse("review", args=[review.token])
        for number in range(MAX_SUBMISSION_COUNT):
            comment = f"Private remark {review.token} {number}"
            if try_submit_form(client, path, {"level-0": 1 + number % 5, "comment": comment}):
                self.reviews.append(comment)
            if self.stop_event.wait(0.1):
                return

    def replace_report(self, client, task):
        path = reverse("my-report", args=[task.pk])
        for number in range(MAX_SUBMISSION_COUNT):
            text = f"Private essay {id(client)} {number}"
            if try_submit_form(
                client, path, {"text": text, "file": make_named_file("essay.txt", text.encode())}
            ):
                self.reports.append(text)
            if self.stop_event.wait(0.3):
                return

    def wait_for_more_reviews(self):
        target_count = len(self.reviews) + 5
        wait_until(lambda: len(self.reviews) >= target_count, "more reviews to be submitted")


@contextmanager
def run_background_submissions(live_course, task, *, upload_directory):
    """Revise reviews of `task` and submit reports in threads, then assert that nothing was lost."""
    traffic, open_task = SubmissionTraffic(), live_course.make_open_task()
    with ThreadPoolExecutor(6) as pool:
        try:
            futures = [
                pool.submit(traffic.revise_review, live_course.create_client(review.rater), review)
                for review in task.reviews.order_by("pk")[:4]
            ] + [
                pool.submit(traffic.replace_report, live_course.create_client(learner), open_task)
                for learner in live_course.learners[:2]
            ]
            wait_until(lambda: traffic.reports and traffic.reviews, "the first submissions")
            yield traffic
        finally:
            traffic.stop_event.set()
    for future in futures:
        future.result()

    stored = list(ReviewRevision.objects.filter(review__task=task).values_list("comment", flat=True))
    assert [comment for comment in traffic.reviews if stored.count(comment) != 1] == []
    versions = ReportVersion.objects.filter(report__task=open_task)
    assert set(traffic.reports) <= {version.text for version in versions}
    for version in versions:
        assert (upload_directory / version.files.get().original.name).read_text() == version.text
