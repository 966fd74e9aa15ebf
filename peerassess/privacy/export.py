"""Exporting a person's data, except what is confidential from learners.

The export omits the other party of a review, the course's audit log, ranks, estimates and flags.
"""

import json
import shutil
import zipfile
from pathlib import PurePath
from typing import IO

from allauth.socialaccount.models import SocialAccount
from django.core.serializers.json import DjangoJSONEncoder
from django.db.models import Model, Q, QuerySet

from assessment.anonymization.tokens import compute_report_label
from assessment.api.learner_results import FeedbackSerializer, LearnerGradeSerializer
from assessment.api.rater_feedback import RaterFeedbackSerializer
from assessment.api.review_content import ReviewContentSerializer, get_draft_values, get_revision_values
from assessment.models import Appeal, ExcellentReport, ReportFile, ReportVersion, Review, ReviewRevision, Task
from assessment.selectors.anonymized import get_feedback, get_reviews_visible_to_raters
from assessment.selectors.answers import get_revision_content
from assessment.selectors.appeals import get_learner_appeals
from assessment.selectors.rater_feedback import get_rater_feedback
from assessment.selectors.reports import get_report_versions
from assessment.selectors.rubrics import get_criteria
from assessment.selectors.self_assessments import get_self_reviews
from courses.messages.members import MEMBER_EXPORTED
from courses.models import AuditEntry, Member, User
from courses.services.audit import record_audit_entry
from peerassess.lti.claims import JsonObject
from peerassess.privacy.groupings import serialize_task_memberships
from peerassess.privacy.lti import serialize_lms_identities, serialize_lms_membership
from peerassess.privacy.subjects import DataSubject


def export_personal_data(subject: DataSubject, *, output_file: IO[bytes], actor: User) -> None:
    """Write a ZIP archive of data.json and the subject's submitted files to `output_file`."""
    files = ReportFile.objects.filter(version__report__authors__in=subject.memberships)
    data = {
        "account": subject.account and _serialize_account(subject.account),
        "courses": [_serialize_membership(member) for member in subject.memberships],
    }
    with zipfile.ZipFile(output_file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data.json", json.dumps(data, cls=DjangoJSONEncoder, ensure_ascii=False, indent=2))
        for file in files:
            with file.original.open() as upload, archive.open(_get_archive_path(file), "w") as entry:
                shutil.copyfileobj(upload, entry)
    for member in subject.memberships:
        record_audit_entry(member.course, MEMBER_EXPORTED(), actor=actor, member=member)


def _serialize_fields(row: Model, *excluded_names: str) -> JsonObject:
    """Serialise every field except keys and `excluded_names`, so that new fields are exported too."""
    fields = (field for field in row._meta.concrete_fields if not (field.is_relation or field.primary_key))
    renamed_keys = {"created_at": "at"} if isinstance(row, Appeal | ReportVersion | ReviewRevision) else {}
    names = (field.name for field in fields if field.name not in excluded_names)
    return {renamed_keys.get(name, name): getattr(row, name) for name in names}


def _serialize_account(account: User) -> JsonObject:
    return {
        **_serialize_fields(account, "password"),
        "single_sign_on": [
            _serialize_fields(social_account) for social_account in SocialAccount.objects.filter(user=account)
        ],
        "lms_users": serialize_lms_identities(account),
        "api_tokens": [_serialize_fields(token, "digest") for token in account.api_tokens.all()],
        "actions": _serialize_audit_entries(AuditEntry.objects.filter(actor=account)),
    }


def _serialize_membership(member: Member) -> JsonObject:
    course_grades = member.course_grades.select_related("release").order_by("release")
    return {
        "course": member.course.title,
        "roster": {**_serialize_fields(member), "section": member.section, "team": member.team},
        "lms": serialize_lms_membership(member),
        "tasks": [
            _serialize_task(task, member) for task in member.course.tasks.exclude(state=Task.State.DRAFT)
        ],
        "released_grades": LearnerGradeSerializer(course_grades, many=True).data,
        # Without the bodies, which may hold an invitation link.
        "mail": list(member.mail.order_by("pk").values("subject", "sent_at")),
    }


def _serialize_audit_entries(entries: QuerySet[AuditEntry]) -> list[JsonObject]:
    return [
        {"at": entry.created_at, "text": entry.text}
        for entry in entries.select_related("course").order_by("pk")
    ]


def _serialize_task(task: Task, member: Member) -> JsonObject:
    versions = get_report_versions(task.pk, member.pk).order_by("number")
    written_reviews = task.reviews.filter(
        Q(pk__in=get_reviews_visible_to_raters([member]))
        | Q(rater=member, kind=Review.Kind.IMPORTED)
        | Q(rater=member, purpose=Review.Purpose.STAFF)
    )
    self_review = get_self_reviews([member]).filter(task=task).first()
    feedback = get_feedback(task, member)
    rater_feedback = get_rater_feedback(task, member)
    accommodation = member.accommodations.filter(task=task).first()
    return {
        "task": task.title,
        "report_versions": [_serialize_report_version(version) for version in versions],
        # Ordered by random token: the row order would reveal which are group reviews.
        "reviews_written": [_serialize_review(review) for review in written_reviews.order_by("token")],
        "exemplar_attempts": [
            _serialize_review(attempt) | {"report": attempt.report.exemplar.title}
            for attempt in task.reviews.filter(rater=member, purpose=Review.Purpose.EXEMPLAR).order_by(
                "report"
            )
        ],
        "self_assessment": self_review and _serialize_review(self_review),
        "released_result": feedback and FeedbackSerializer(feedback).data,
        "reviewing_feedback": rater_feedback and RaterFeedbackSerializer(rater_feedback).data,
        "memberships": serialize_task_memberships(task, member),
        "arrangement": accommodation and _serialize_fields(accommodation),
        "excellent_report": _serialize_excellent_report(task, member),
        "appeals": [_serialize_fields(appeal) for appeal in get_learner_appeals(task, member)],
    }


def _serialize_excellent_report(task: Task, member: Member) -> JsonObject | None:
    invitation = ExcellentReport.objects.filter(report__task=task, report__authors=member).first()
    if invitation is None:
        return None
    consent = invitation.consents.filter(authorship__member=member).first()
    return {
        "version": invitation.version.number,
        "invited_at": invitation.created_at,
        "consent": consent and _serialize_fields(consent),
    }


def _get_archive_path(file: ReportFile) -> str:
    stem = str(file.version_id) if file.position == 1 else f"{file.version_id}-{file.position}"
    return f"files/{stem}{PurePath(file.original.name or '').suffix}"


def _serialize_report_file(file: ReportFile) -> JsonObject:
    fields = _serialize_fields(file, "original", "cleaned")
    return fields | {"cleaning_notes": file.cleaning_note_texts, "file": _get_archive_path(file)}


def _serialize_report_version(version: ReportVersion) -> JsonObject:
    files = [_serialize_report_file(file) for file in version.files.all()]
    # As in the API, the version repeats the fields of its first file.
    return {**_serialize_fields(version), **next(iter(files), {"file": None}), "files": files}


def _serialize_review(review: Review) -> JsonObject:
    draft = get_draft_values(review)
    revisions = review.revisions.select_related("rubric").prefetch_related("answers").order_by("number")
    return {
        "report": compute_report_label(review.token),
        **{name: getattr(review, name) for name in ("status", "score", "comment", "decline_reason")},
        "draft": draft and ReviewContentSerializer(draft).data,
        "revisions": [_serialize_revision(revision) for revision in revisions],
    }


def _serialize_revision(revision: ReviewRevision) -> JsonObject:
    content = ReviewContentSerializer(get_revision_values(revision, get_revision_content(revision))).data
    titles = {criterion.id: criterion.title for criterion in get_criteria(revision.rubric)}
    answers = [{**answer, "title": titles[answer["criterion"]]} for answer in content["answers"]]
    return {**_serialize_fields(revision), **content, "answers": answers}
