"""Anonymizing a report's files and storing them durably."""

import hashlib
import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile
from django.db import OperationalError
from django.utils.translation import gettext as _

from assessment.anonymization.base import AnonymizedFile, UploadRejectedError
from assessment.anonymization.identifiers import MIN_IDENTIFIER_LENGTH
from assessment.anonymization.text import find_identifying_strings
from assessment.anonymization.uploads import MAX_UPLOAD_BYTES, anonymize_upload
from assessment.models import ReportFile, ReportVersion
from assessment.models.reports import neutral_path
from assessment.services.validation import normalize_text
from courses.exceptions import ActionError
from courses.models import Member

logger = logging.getLogger(__name__)

MAX_IDENTIFYING_STRING_COUNT = 10


@dataclass(frozen=True)
class ReportUpload:
    name: str
    data: bytes


def read_upload(file: UploadedFile | None) -> ReportUpload | None:
    # One byte over the limit is enough for `prepare_report_file` to reject the file.
    return ReportUpload(name=file.name or "", data=file.read(MAX_UPLOAD_BYTES + 1)) if file else None


def prepare_report_file(upload: ReportUpload, author: Member | None) -> tuple[ReportFile, dict[str, bytes]]:
    """Anonymize `upload`. Return its unsaved row, and the contents to store by storage name."""
    name = normalize_text(upload.name[-255:], max_length=255).replace("\n", " ")
    identifiers = (author.name, author.email, author.student_id, author.username) if author else ()
    try:
        anonymized = anonymize_upload(upload.data, name=name, identifiers=identifiers)
    except UploadRejectedError as error:
        raise ActionError(str(error)) from error
    file = ReportFile(
        original_name=name,
        kind=anonymized.kind,
        content_type=anonymized.content_type,
        cleaning_notes=list(anonymized.notes),
        identifying_strings=_find_identifying_strings_in_file(anonymized, author) if author else [],
    )
    original_path, cleaned_path = (neutral_path(file, f"report{anonymized.extension}") for _copy in range(2))
    file.original, file.cleaned = original_path, cleaned_path
    return file, {original_path: upload.data, cleaned_path: anonymized.data}


def copy_report_files(version: ReportVersion) -> list[ReportFile]:
    """Return unsaved rows for the stored files of `version`."""
    return [ReportFile(**values | {"id": None}) for values in version.files.values()]


def save_report_version(version: ReportVersion, files: Sequence[ReportFile]) -> None:
    version.save()
    for position, file in enumerate(files, start=1):
        file.version, file.position = version, position
    ReportFile.objects.bulk_create(files)


def read_original(file: ReportFile) -> bytes:
    with file.original.open() as stored_file:
        return stored_file.read()


def compute_content_hash(text: str, contents: Iterable[bytes]) -> str:
    digest = hashlib.sha256(text.encode())
    for content in contents:
        digest.update(b"\0")
        digest.update(content)
    return digest.hexdigest()


@contextmanager
def store_report_files(contents_by_name: dict[str, bytes], *, version: ReportVersion) -> Iterator[None]:
    """Write files under their unique names. They are deleted unless the block saves `version`."""
    try:
        try:
            for name, content in contents_by_name.items():
                _fsync_file(default_storage.save(name, ContentFile(content)))
        except Exception as error:  # Each storage backend raises its own exception types.
            raise _build_storage_error(error) from error
        try:
            yield
        except OperationalError as error:
            raise _build_storage_error(error) from error
    finally:
        _delete_orphaned_files(list(contents_by_name), version)


def _find_identifying_strings_in_file(anonymized: AnonymizedFile, author: Member) -> list[str]:
    """Merge the anonymizer's findings with those of the text check, which also finds a lone family name."""
    identifying_strings = list(anonymized.identifying_strings)
    for candidate in find_identifying_strings(anonymized.readable_text, author):
        is_short_number = candidate.isdigit() and len(candidate) < MIN_IDENTIFIER_LENGTH
        if not is_short_number and not any(
            candidate.casefold() in string.casefold() for string in identifying_strings
        ):
            identifying_strings.append(candidate)
    return identifying_strings[:MAX_IDENTIFYING_STRING_COUNT]


def _build_storage_error(error: Exception) -> ActionError:
    logger.error("Could not store a report: %r", error)
    return ActionError(
        _(
            "Your report was not handed in: the server’s storage is full or out of reach. "
            "Try again in a few minutes, and tell your instructor if it goes on."
        )
    )


def _fsync_file(name: str) -> None:
    try:
        path = Path(default_storage.path(name))
    except NotImplementedError:
        # Object storage is durable once `save` returns.
        return
    with path.open("rb+") as file:
        os.fsync(file.fileno())
    if os.name == "posix":
        directory_descriptor = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(directory_descriptor)
        finally:
            os.close(directory_descriptor)


def _delete_orphaned_files(names: list[str], version: ReportVersion) -> None:
    try:
        # A commit can succeed although its acknowledgement is lost, so query for the row.
        if names and not ReportFile.objects.filter(version=version.pk, original__in=names).exists():
            for name in names:
                default_storage.delete(name)
    except Exception:
        logger.exception("Could not delete the orphaned report files %s", names)
