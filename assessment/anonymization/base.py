"""The limits, context, result and error types that all file anonymizers share."""

import re
import time
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from assessment.anonymization.identifiers import compile_identifier_pattern
from assessment.messages.cleaning import CLEANING_TEXT_TRUNCATED
from courses.tabular.limits import MEGABYTE
from courses.utils.stored_messages import Message

_LOCAL_PATH_PATTERN = re.compile(
    r"(?i)^file:|\b[a-z]:[\\/]|\\\\\w|(?<![\w.])/(?:users|home)/|\.\./(?:users|home)/|:users:"
)


class UploadRejectedError(ValueError):
    """The message is shown to the learner. It gives the cause and says what to upload instead."""


@dataclass(frozen=True)
class AnonymizedFile:
    """`extension` starts with a dot. `notes` tell the author what was removed or could not be checked."""

    data: bytes
    extension: str
    content_type: str
    kind: Literal["pdf", "image", "text", "download"]
    notes: tuple[Message, ...] = ()
    # The text that raters can read in `data`, and the identifiers and home directories found in it.
    readable_text: str = ""
    identifying_strings: tuple[str, ...] = ()


@dataclass(frozen=True)
class UploadLimits:
    max_size: int = 50 * MEGABYTE
    max_unpacked_size: int = 200 * MEGABYTE
    max_part_count: int = 5_000
    max_xml_tag_count: int = 1_500_000
    max_page_count: int = 1_000
    max_pdf_object_count: int = 200_000
    max_pdf_object_stream_size: int = 20 * MEGABYTE
    max_pdf_array_length: int = 1_000_000
    max_pixel_count: int = 80_000_000
    max_json_value_count: int = 3_000_000
    # Exceeding either of these truncates the search for identifiers and adds a note. The file is accepted.
    max_readable_text_length: int = 2_000_000
    text_extraction_cpu_seconds: float = 2.0


@dataclass
class AnonymizationContext:
    """The state of one upload's anonymization, shared with the files embedded in it."""

    limits: UploadLimits
    # The author's name, address and ids.
    identifiers: tuple[str, ...] = ()
    unpacked_size: int = 0
    part_count: int = 0
    notes: list[Message] = field(default_factory=list)
    readable_texts: list[str] = field(default_factory=list)
    readable_text_length: int = 0

    @cached_property
    def identifier_pattern(self) -> re.Pattern[str]:
        return compile_identifier_pattern(self.identifiers)

    @cached_property
    def text_extraction_deadline(self) -> float:
        """A `time.thread_time()` value, fixed at the first extraction so that embedded PDFs share it."""
        return time.thread_time() + self.limits.text_extraction_cpu_seconds

    def add_readable_text(self, text: str) -> None:
        remaining_length = self.limits.max_readable_text_length - self.readable_text_length
        if len(text) > remaining_length:
            self.add_note(CLEANING_TEXT_TRUNCATED())
        if text := text[:remaining_length]:
            self.readable_texts.append(text)
            self.readable_text_length += len(text)

    def add_note(self, note: Message) -> None:
        if note not in self.notes:
            self.notes.append(note)

    def add_archive_parts(self, archive: bytes) -> None:
        # Count central directory signatures, since opening an archive allocates an object per entry.
        self.part_count += archive.count(b"PK\x01\x02")
        if self.part_count > self.limits.max_part_count:
            raise UploadRejectedError(
                f"It has more than the limit of {self.limits.max_part_count:,} parts. Upload a PDF."
            )

    def add_unpacked_size(self, size: int) -> None:
        self.unpacked_size += size
        if self.unpacked_size > self.limits.max_unpacked_size:
            limit = self.limits.max_unpacked_size / MEGABYTE
            raise UploadRejectedError(f"It unpacks to more than the limit of {limit:g} MB. Make it smaller.")


def has_local_path(text: str) -> bool:
    """Whether `text` contains a local file path, which usually includes a user name."""
    return bool(_LOCAL_PATH_PATTERN.search(text))
