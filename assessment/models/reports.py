import uuid
from functools import cached_property
from pathlib import PurePath

from django.db import models
from django.utils import timezone

from assessment.models.tasks import Task
from courses.models import Member
from courses.utils.stored_messages import render_message


class ReportQuerySet(models.QuerySet["Report"]):
    def submitted(self) -> "ReportQuerySet":
        return self.filter(submitted_at__isnull=False)


class Report(models.Model):
    """What raters review. It exists from the first review, staff mark or appeal on, even if unsubmitted."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="reports")
    authors: "models.ManyToManyField[Member, Authorship]" = models.ManyToManyField(
        Member, through="Authorship", related_name="reports"
    )
    # Null until the first version. In an imported task, which has no versions, until the first rating.
    submitted_at = models.DateTimeField(null=True)

    objects = ReportQuerySet.as_manager()

    @cached_property
    def author(self) -> Member:
        """The only author. Raises `ValueError` for none or several. A list needs `build_author_prefetch`."""
        (authorship,) = self.authorships.all()
        return authorship.member


class AuthorshipQuerySet(models.QuerySet["Authorship"]):
    def submitted(self) -> "AuthorshipQuerySet":
        return self.filter(report__submitted_at__isnull=False)


class Authorship(models.Model):
    """One author of a report."""

    # The report's task, denormalized for the unique constraint. A trigger keeps them equal.
    task = models.ForeignKey(Task, models.CASCADE, related_name="authorships", db_index=False)
    report = models.ForeignKey(Report, models.CASCADE, related_name="authorships")
    member = models.ForeignKey(Member, models.CASCADE, related_name="authorships")

    objects = AuthorshipQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["task", "member"], name="one_report_per_member")]


def build_author_prefetch(lookup: str = "authorships") -> models.Prefetch:
    """Return the prefetch that loads `Report.author` for a whole queryset in one query."""
    return models.Prefetch(lookup, Authorship.objects.select_related("member"))


def neutral_path(file: "ReportFile", name: str) -> str:
    return f"reports/{uuid.uuid4().hex}{PurePath(name).suffix[:10]}"


class ReportVersion(models.Model):
    """One submission of a report. Immutable."""

    report = models.ForeignKey(Report, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    text = models.TextField(blank=True)
    # In a task that revises another: what the author changed since the draft. Raters read it.
    change_note = models.TextField(blank=True)
    sha256 = models.CharField(max_length=64)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        get_latest_by = "number"
        constraints = [models.UniqueConstraint(fields=["report", "number"], name="one_version_per_number")]


class ReportFile(models.Model):
    """One file of a version. Versions that carry a file over share its stored bytes."""

    version = models.ForeignKey(ReportVersion, models.CASCADE, related_name="files", db_index=False)
    # Counted from 1.
    position = models.PositiveSmallIntegerField()
    # As uploaded, for the author and staff only.
    original = models.FileField(upload_to=neutral_path)
    original_name = models.CharField(max_length=255)
    # The anonymized copy that raters receive.
    cleaned = models.FileField(upload_to=neutral_path)
    kind = models.CharField(max_length=16)
    content_type = models.CharField(max_length=100)
    # A list of `Message`. Release 0.1.0 stored sentences.
    cleaning_notes = models.JSONField(default=list, blank=True)
    # The author's names, ids and home directories that raters can still read in `cleaned`.
    identifying_strings = models.JSONField(default=list, blank=True)

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["version", "position"], name="one_file_per_position")]

    @property
    def cleaning_note_texts(self) -> list[str]:
        return [render_message(note) for note in self.cleaning_notes]
