"""One course under test, and what the test knows about it."""

import re
from collections import Counter, defaultdict
from datetime import timedelta
from itertools import count
from random import Random

from django.utils import timezone

from assessment.jobs.runner import run_job
from assessment.models import Job, Task
from courses.models import Role
from tests.stateful.ledger import Ledger
from tests.support import factories
from tests.support.api import ApiTestClient

# Every name, address and student id of a learner matches this, with the learner's number as the group.
IDENTITY_PATTERN = re.compile(r"quillon(\d\d)", re.IGNORECASE)
# A job may refuse its input, such as too few learners for the settings. Any other failure is a fault.
REFUSABLE_JOB_KINDS = {"propose"}
MAX_JOBS_PER_STEP = 50


class SimulatedTerm:
    def __init__(self, random, clock, statistics: Counter):
        self.clock, self.statistics, self.ledger = clock, statistics, Ledger()
        self.course = factories.make_course(credit_weight=random.choice([0, 20, 20]))
        self.markers = [
            factories.make_member(self.course, role) for role in (Role.INSTRUCTOR, Role.ASSISTANT)
        ]
        self.instructor = self.markers[0].user
        # The comment of each staff review's acknowledged draft, by review id.
        self.staff_drafts = {}
        self.staff_api_client = ApiTestClient(self.instructor)
        self.has_teams, self.has_sections = random.random() < 0.3, random.random() < 0.3
        self.text_numbers = count(1)
        # By member id.
        self.identities, self.api_clients = {}, {}
        self.erased_ids = set()
        # The content of each acknowledged upload, by report version id.
        self.uploads = {}
        # The ids of the consenting authors, by the token of the excellent report.
        self.consents = {}
        # What each learner last saw of their released results: see `invariants.results`.
        self.learner_views = {}
        # The ledger's inputs at each task's latest release, by task id and then by member id.
        self.released_inputs = {}
        # By (review id, revision number).
        self.criterion_comments = {}
        # The comparison and vote totals that each rater has seen, by (task id, member id, field name).
        self.rater_views = {}
        # By review id, the revision number at each voiding that has not been undone.
        self.voided_revisions = defaultdict(list)
        self.recomputed_task_ids, self.kept_review_ids = set(), set()
        # What undoing each import must restore, by its id.
        self.imports = {}
        # A review form that is open in a browser tab, with the values that it showed.
        self.open_review_form = None
        # A release preview that the instructor has opened but not yet confirmed.
        self.open_preview = None
        for _ in range(random.randint(5, 9)):
            details = self.create_learner_details(random)
            self.register_learner(factories.make_roster_entry(self.course, **details))

    def create_learner_details(self, random):
        identity = f"quillon{len(self.identities):02}"
        return {
            "name": f"Ann {identity.title()}",
            "email": f"{identity}@example.org",
            "student_id": f"id-{identity}",
            "team": random.choice(["", "Red", "Green", "Blue"]) if self.has_teams else "",
            "section": random.choice(["Lab A", "Lab B"]) if self.has_sections else "",
        }

    def register_learner(self, member):
        member.user = factories.make_user(name=member.name, email=member.email)
        member.save(update_fields=["user"])
        self.identities[member.pk] = IDENTITY_PATTERN.search(member.email)[0]
        self.api_clients[member.pk] = ApiTestClient(member)

    def get_learners(self):
        return self.course.members.filter(role=Role.LEARNER, withdrawn_at=None)

    def get_tasks(self, *states, **criteria):
        return Task.objects.filter(state__in=states or Task.State.values, **criteria)

    def forget_task(self, task_id):
        self.ledger.forget_rows(Task, id=task_id)
        for model in list(self.ledger.entries):
            self.ledger.forget_rows(model, task_id=task_id)

    def create_text(self, prefix):
        """Return a text that occurs nowhere else in the term."""
        return f"{prefix} {next(self.text_numbers)}."

    def get_future_time(self, **offset):
        return timezone.now() + timedelta(**offset)

    def create_step_random(self, purpose):
        """Return a generator for an invariant that samples. The frozen clock differs in every step."""
        return Random(f"{purpose} {timezone.now()}")

    def run_jobs(self):
        for _ in range(MAX_JOBS_PER_STEP):
            job = Job.objects.filter(status=Job.Status.QUEUED).order_by("pk").first()
            if job is None:
                return
            run_job(job.pk)
            job.refresh_from_db()
            is_refused = job.kind in REFUSABLE_JOB_KINDS and "Unexpected error" not in job.error
            assert job.status == Job.Status.DONE or is_refused, f"Job {job.kind} is {job.status}: {job.error}"
            self.statistics[f"job {job.kind}: {job.status}"] += 1
        raise AssertionError(f"Jobs still queue other jobs after {MAX_JOBS_PER_STEP} runs.")
