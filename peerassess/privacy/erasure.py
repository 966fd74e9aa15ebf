"""Erasing a person. Their memberships stay, anonymised, with the ratings that other marks depend on."""

import logging

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from assessment.models import (
    Answer,
    ExcellentReport,
    Mark,
    MarkOverride,
    ReportFile,
    ReportVersion,
    Review,
    ReviewRevision,
    Task,
)
from assessment.selectors.reports import get_stored_file_names
from assessment.services.allocations.invalidation import cancel_reviews_of_erased_author
from assessment.services.marks import invalidate_marks
from courses.exceptions import ActionError
from courses.messages.members import MEMBER_ERASED
from courses.models import AuditEntry, Member, User
from courses.services.accounts import check_remaining_admin
from courses.services.audit import record_audit_entry
from courses.services.members import withdraw_member
from peerassess.privacy.groupings import erase_groupings
from peerassess.privacy.lti import erase_lms_data
from peerassess.privacy.subjects import DataSubject

logger = logging.getLogger(__name__)


@transaction.atomic
def erase_personal_data(subject: DataSubject, *, actor: User) -> None:
    if subject.account:
        check_remaining_admin(subject.account)
    erase_lms_data(subject)
    file_names = set()
    for member in subject.memberships.all():
        # Wait for concurrent submissions, which would otherwise escape the erasure.
        Task.acquire_course_locks(member.course)
        withdraw_member(member, actor=actor)
        file_names |= _erase_reports(member)
        _erase_free_text(member)
        _erase_member_details(member)
        erase_groupings(member)
        cancel_reviews_of_erased_author(member)
        record_audit_entry(member.course, MEMBER_ERASED(), actor=actor, member=member)
    if subject.account:
        logger.info("Account %s erased account %s.", actor.pk, subject.account.pk)
        User.objects.filter(pk=subject.account.pk).delete()
    # Last, but before the commit: if storage fails, the rows still reference the files for a retry.
    try:
        for name in file_names:
            default_storage.delete(name)
    except Exception as error:  # Each storage backend raises its own exception types.
        logger.exception("Could not delete an erased person's files.")
        raise ActionError(
            _("Their files could not all be deleted, so the erasure is not done. Try again.")
        ) from error


def _erase_reports(member: Member) -> set[str]:
    """Blank the report versions of `member`, and return the names of their stored files."""
    versions = ReportVersion.objects.filter(report__authors=member)
    files = ReportFile.objects.filter(version__in=versions)
    file_names = get_stored_file_names(files)
    files.delete()
    ExcellentReport.objects.filter(report__authors=member).delete()
    versions.update(text=_("This report has been erased."), change_note="", sha256="")
    return file_names


def _erase_free_text(member: Member) -> None:
    """Erase the text written by or about `member`."""
    reviews = Review.objects.filter(Q(report__in=member.authorships.values("report")) | Q(rater=member))
    Answer.objects.filter(revision__review__in=reviews).update(comment="")
    ReviewRevision.objects.filter(review__in=reviews).update(comment="")
    reviews.update(comment="", draft=None, decline_message=None)
    member.appeals.all().delete()
    member.marking_claims.all().delete()
    member.rater_notes.all().delete()
    member.vote_totals.all().delete()
    member.mail.all().delete()
    MarkOverride.objects.filter(author=member).update(reason="")
    Mark.objects.filter(member=member).update(override_reason="")
    # A running job may have read a reason and would store it again, so invalidate its marks.
    for task in Task.objects.filter(overrides__author=member):
        invalidate_marks(task)
    AuditEntry.objects.filter(member=member).update(reason="")


def _erase_member_details(member: Member) -> None:
    """Overwrite the row with a blank one, so that fields added to the model later are erased too."""
    Member(
        pk=member.pk,
        course=member.course,
        role=member.role,
        withdrawn_at=member.withdrawn_at,
        erased_at=member.erased_at or timezone.now(),
        name=_("Erased person"),
    ).save()
