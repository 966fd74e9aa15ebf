"""Detecting the format of an uploaded file and anonymizing it."""

import logging
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace

from assessment.anonymization.base import (
    AnonymizationContext,
    AnonymizedFile,
    UploadLimits,
    UploadRejectedError,
)
from assessment.anonymization.identifiers import find_home_directories
from assessment.anonymization.images import anonymize_image, detect_image_format
from assessment.anonymization.notebooks import anonymize_notebook, parse_notebook
from assessment.anonymization.office import (
    OFFICE_CONTENT_TYPES,
    anonymize_office_file,
    detect_office_extension,
    is_archive_encrypted,
)
from assessment.anonymization.pdf import anonymize_pdf
from assessment.messages.cleaning import CLEANING_CONTENT_KEPT, CLEANING_SOURCE_SHOWN, CLEANING_TEXT_CONVERTED
from courses.tabular import TableError
from courses.tabular.decoding import convert_to_utf8
from courses.tabular.exceptions import quote_value
from courses.tabular.limits import MEGABYTE

logger = logging.getLogger(__name__)

DEFAULT_UPLOAD_LIMITS = UploadLimits()
MAX_UPLOAD_BYTES = DEFAULT_UPLOAD_LIMITS.max_size
ACCEPTED_FORMATS_TEXT = (
    "a PDF, a picture (JPEG, PNG, GIF, WebP), a DOCX, XLSX, PPTX, ODT, ODS or ODP file, or plain text"
)

_UNSUPPORTED_FORMAT_MESSAGE = "Names hidden in this type of file cannot be removed."
_ADVICE_BY_SIGNATURE = {
    rb"\xd0\xcf\x11\xe0": "It is an old Office file or has a password. Export it as a PDF.",
    rb"....ftyp(?:hei|mif|avi)|II\*\0|MM\0\*": (
        f"{_UNSUPPORTED_FORMAT_MESSAGE} Save the picture as a JPEG or PNG."
    ),
    rb"\{\\rtf|%!PS|MIME-Version:|<\?xml.{0,400}?(?:mso-application|<office:document)": (
        f"{_UNSUPPORTED_FORMAT_MESSAGE} Export it as a PDF."
    ),
}
_CONTROL_CHARACTERS = re.compile(rb"[\x00-\x06\x0e-\x19\x1c-\x1f]")


def anonymize_upload(
    data: bytes, *, name: str, identifiers: Iterable[str] = (), limits: UploadLimits = DEFAULT_UPLOAD_LIMITS
) -> AnonymizedFile:
    """The content alone decides the type; `name` is only for messages.

    `identifiers` are the author's name, address and ids. They are removed from bookmarks and similar labels,
    and reported in `identifying_strings` where they are part of the content.
    """
    context = AnonymizationContext(limits, tuple(identifiers))
    try:
        anonymized = _anonymize_file(data, context)
    except UploadRejectedError as error:
        raise UploadRejectedError(f"{quote_value(name)} was not accepted. {error}") from None
    except Exception as error:
        # The parsers raise arbitrary exceptions for damaged files, whose messages may quote the content.
        logger.info("An upload could not be anonymized: %s", type(error).__name__)
        cause = "It is damaged or incomplete. Open it, save or export it again, and upload the new file."
        raise UploadRejectedError(f"{quote_value(name)} was not accepted. {cause}") from error
    # NFKC expands the ligatures and composes the accents of typeset text.
    text = unicodedata.normalize("NFKC", "\n".join(context.readable_texts))
    # One character can expand to 18.
    text = text[: 2 * limits.max_readable_text_length]
    matches = [*context.identifier_pattern.findall(text), *find_home_directories(text)]
    return replace(
        anonymized,
        notes=(CLEANING_CONTENT_KEPT(), *context.notes),
        readable_text=text,
        identifying_strings=tuple(dict.fromkeys(" ".join(match.split()) for match in matches)),
    )


def _anonymize_file(data: bytes, context: AnonymizationContext) -> AnonymizedFile:
    if len(data) > context.limits.max_size:
        raise UploadRejectedError(
            f"It is larger than the limit of {context.limits.max_size / MEGABYTE:g} MB."
        )
    if not data.strip():
        raise UploadRejectedError("It is empty.")
    if image_format := detect_image_format(data):
        return AnonymizedFile(
            anonymize_image(data, context),
            ".jpg" if image_format == "jpeg" else f".{image_format}",
            f"image/{image_format}",
            "image",
        )
    if data.startswith(b"PK\x03\x04"):
        return _anonymize_archive(data, context)
    # Readers accept a PDF after up to a kilobyte of something else.
    if data.startswith(b"%PDF-") or (
        b"%PDF-" in data[:1024] and re.search(rb"startxref\s+\d+\s+%%EOF", data[-2048:])
    ):
        return AnonymizedFile(
            anonymize_pdf(data[data.index(b"%PDF-") :], context), ".pdf", "application/pdf", "pdf"
        )
    for signature, advice in _ADVICE_BY_SIGNATURE.items():
        if re.match(signature, data, re.DOTALL):
            raise UploadRejectedError(advice)
    return AnonymizedFile(_anonymize_text_file(data, context), ".txt", "text/plain; charset=utf-8", "text")


def _anonymize_archive(data: bytes, context: AnonymizationContext) -> AnonymizedFile:
    context.add_archive_parts(data)
    if is_archive_encrypted(data):
        raise UploadRejectedError("It has a password. Save it without one.")
    if not (extension := detect_office_extension(data)):
        raise UploadRejectedError(
            f"Archives and documents with macros cannot be made anonymous. Upload {ACCEPTED_FORMATS_TEXT}."
        )
    return AnonymizedFile(
        anonymize_office_file(data, context), extension, OFFICE_CONTENT_TYPES[extension], "download"
    )


def _anonymize_text_file(data: bytes, context: AnonymizationContext) -> bytes:
    try:
        text, notices = convert_to_utf8(data, name="The text")
    except TableError:
        text, notices = b"\0", []
    if _CONTROL_CHARACTERS.search(text):
        raise UploadRejectedError(f"{_UNSUPPORTED_FORMAT_MESSAGE} Upload {ACCEPTED_FORMATS_TEXT}.")
    if notices:
        context.add_note(CLEANING_TEXT_CONVERTED())
    if notebook := parse_notebook(text, context):
        return anonymize_notebook(notebook, context)
    context.add_readable_text(text.decode(errors="replace"))
    if re.search(rb"(?i)<(?:html|svg|!doctype)", text[:2000]):
        context.add_note(CLEANING_SOURCE_SHOWN())
    return text
