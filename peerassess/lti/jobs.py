"""Job handlers that fetch a roster from an LMS and send marks to it."""

import time

from assessment.jobs.runner import JobContext
from assessment.models import Job
from assessment.services.jobs import enqueue_job
from courses.utils.stored_messages import MessageError
from peerassess.lti.claims import LmsUser, parse_roster_user
from peerassess.lti.client import LmsClient, is_transient_error
from peerassess.lti.messages.exchanges import LMS_ROSTER_EMPTY, STEP_MEMBERS_FETCHED, STEP_SCORES_REMAINING
from peerassess.lti.selectors import get_learners_with_passback_state, get_link_for_job, get_previewed_release
from peerassess.lti.services.marks import get_or_create_line_item, send_learner_score
from peerassess.lti.services.rosters import store_roster

# After this time the job enqueues its continuation, so that mail on the same queue is not delayed.
PASSBACK_TIME_SLICE_SECONDS = 20
# A single failing score must not block the others. This many in a row indicate an outage.
MAX_CONSECUTIVE_FAILURE_COUNT = 3


def sync_roster(context: JobContext) -> None:
    """Store the roster only if every page arrives: a partial list would withdraw members."""
    link = get_link_for_job(context.job)
    # A user who first launches during the fetch may be missing from its pages.
    withdrawable_ids = set(link.memberships.values_list("pk", flat=True))
    lms_users: dict[str, LmsUser] = {}
    with LmsClient(link.platform) as client:
        for page in client.fetch_member_pages(link.members_url):
            lms_users |= {
                lms_user.subject: lms_user for lms_user in map(parse_roster_user, page) if lms_user.role
            }
            context.report_progress(0.5, STEP_MEMBERS_FETCHED(count=len(lms_users)))
    if not lms_users:
        raise MessageError(LMS_ROSTER_EMPTY())
    store_roster(
        link, lms_users, atomic=context.commit, withdrawable_ids=withdrawable_ids, **context.job.arguments
    )


def send_marks(context: JobContext) -> None:
    """Store each result immediately, so that a repeated job sends only the remaining scores."""
    job = context.job
    link, release = get_link_for_job(job), get_previewed_release(job.course, job.arguments["release"])
    with LmsClient(link.platform) as client:
        line_item = get_or_create_line_item(link, job.task, client)
        learners = get_learners_with_passback_state(link, release, job.task).order_by("pk")
        learner_count = learners.count()
        pending_learners = list(learners.filter(state__in=["due", "failed"], pk__gt=job.arguments["after"]))
        deadline, failure_count = time.monotonic() + PASSBACK_TIME_SLICE_SECONDS, job.arguments["misses"]
        for processed_count, learner in enumerate(pending_learners, start=1):
            error = send_learner_score(line_item, learner, client)
            if not (error and is_transient_error(error)):
                failure_count = 0
            # Earlier failures do not count, so that every retry makes progress.
            elif (
                learner.state == "due"
                and (failure_count := failure_count + 1) >= MAX_CONSECUTIVE_FAILURE_COUNT
            ):
                # A retry reuses these arguments, and must also cover the failures of earlier time slices.
                Job.objects.filter(pk=job.pk).update(arguments=job.arguments | {"after": 0, "misses": 0})
                raise error
            remaining_count = len(pending_learners) - processed_count
            context.report_progress(
                1 - remaining_count / learner_count, STEP_SCORES_REMAINING(left=remaining_count)
            )
            if remaining_count and time.monotonic() >= deadline:
                arguments = job.arguments | {"after": learner.pk, "misses": failure_count}
                with context.commit():
                    enqueue_job(job.kind, course=job.course, task=job.task, **arguments)
                return
