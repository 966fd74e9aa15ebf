"""A course with a row in most tables, for the tests of backups and personal data."""

from types import SimpleNamespace

from django.apps import apps
from django.db import models

from assessment.models import Answer, Task
from assessment.selectors.releases import get_releasable_marksheets
from assessment.services.appeals import create_appeal
from assessment.services.marks import invalidate_marks
from assessment.services.moderation import override_points
from assessment.services.releases import release_marks
from assessment.services.report_files import ReportUpload
from assessment.services.reports import submit_report
from courses.models import Role
from courses.utils.stored_messages import TEXT
from peerassess.api.tokens import create_token
from peerassess.lti.keys import get_public_key_set
from peerassess.lti.models import Launch, Platform
from tests.support import factories


def make_term():
    """Create the course. Every text by or about its first learner contains "Quill"."""
    course = factories.make_course()
    staff_user = factories.make_member(course, Role.INSTRUCTOR).user
    account = factories.make_user(name="Zoë Quill", email="quill@example.edu")
    quill = factories.make_member(course, user=account, student_id="quill-1", team="Quill's team")
    learners = [quill, *factories.make_learners(course, 7)]
    closed_task = factories.make_rated_task(course, learners)
    for review in closed_task.reviews.filter(models.Q(report__authors=quill) | models.Q(rater=quill)):
        review.comment = "Well done, Quill." if review.report.author == quill else "Regards, Quill."
        review.save()
        review.revisions.update(comment=review.comment)
        Answer.objects.filter(revision__review=review).update(comment="On this point, Quill.")
    factories.make_review(
        closed_task, author=quill, rater=quill, purpose="self", score=4, comment="I, Quill."
    )
    override_points(closed_task, author=quill, points=71.5, reason="Quill was ill.", actor=staff_user)
    invalidate_marks(closed_task)
    factories.run_jobs()
    release_marks(
        course,
        marksheet_ids=[marksheet.pk for marksheet in get_releasable_marksheets(course)],
        actor=staff_user,
    )
    create_appeal(task=closed_task, author=quill, text="Please look again. Quill")
    quill.mail.create(key="greeting", subject="Hello", body="Dear Quill")
    _connect_to_lms(quill, closed_task)
    create_token(account, name="Quill's script")

    open_task = factories.make_task(course, Task.State.OPEN)
    submit_report(
        task=open_task, author=quill, text="By Quill.", upload=ReportUpload("quill.txt", b"Quill's essay")
    )
    submit_report(task=open_task, author=quill, text="By Quill, again.", keep_file=True)
    submit_report(task=open_task, author=learners[1], upload=ReportUpload("other.txt", b"Another essay"))
    return SimpleNamespace(
        course=course, staff_user=staff_user, quill=quill, learners=learners, closed_task=closed_task
    )


def _connect_to_lms(quill, task):
    get_public_key_set()
    platform = Platform.objects.create(name="Canvas", issuer="https://lms.invalid", client_id="1")
    platform.identities.create(subject="quill-in-lms", user=quill.user)
    Launch.objects.create(nonce="abandoned", platform=platform, claims={"sub": "quill-in-lms"})
    conflicts = {"conflicts": ["Zoë Quill: Another LMS user has the same e-mail address."]}
    link = platform.links.create(
        course=quill.course, deployment_id="1", context_id="1", sync_result=conflicts
    )
    link.memberships.create(subject="quill-in-lms", member=quill, role=Role.LEARNER)
    line_item = link.line_items.create(task=task, url="https://lms.invalid/columns/1")
    line_item.scores.create(member=quill, points=71.5, error_message=TEXT(text="No user quill-in-lms."))


def dump_database_rows():
    """Return {model label: rows} for all models except those that Django populates itself."""
    return {
        model._meta.label: list(model._base_manager.order_by("pk").values())
        for model in apps.get_models(include_auto_created=True)
        if model._meta.app_label not in ("auth", "contenttypes", "sessions")
    }


def read_directory_files(directory):
    return {
        str(file.relative_to(directory)): file.read_bytes() for file in directory.rglob("*") if file.is_file()
    }
