"""Rewriting a PDF from its catalog, without metadata, scripts, attachments or unreferenced objects."""

import io
import re
import time
import zlib
from collections.abc import Iterator
from typing import Any

from pypdf import PdfReader, apply_configuration
from pypdf.errors import LimitReachedError
from pypdf.generic import (
    ArrayObject,
    ByteStringObject,
    DictionaryObject,
    IndirectObject,
    NameObject,
    NullObject,
    PdfObject,
    StreamObject,
    TextStringObject,
)

from assessment.anonymization.base import (
    AnonymizationContext,
    UploadRejectedError,
    has_local_path,
)
from assessment.anonymization.color_profiles import anonymize_color_profile
from assessment.anonymization.identifiers import (
    PLACEHOLDER_NAME,
    compile_identifier_pattern,
    redact_home_directories,
)
from assessment.anonymization.images import strip_jpeg_2000_metadata, strip_jpeg_metadata
from assessment.messages.cleaning import (
    CLEANING_ANNOTATIONS_KEPT,
    CLEANING_ATTACHMENTS_REMOVED,
    CLEANING_TEXT_TRUNCATED,
)

_COMPLEXITY_LIMIT_MESSAGE = "The PDF has more parts than the limit allows. Print it to a new PDF."

MAX_STREAM_TOKEN_COUNT = 200_000
MAX_STREAM_SIZE = 10_000_000


def _parse_pdf_names(text: str) -> frozenset[str]:
    return frozenset(f"/{name}" for name in text.split())


_ALLOWED_CATALOG_KEYS = _parse_pdf_names(
    "Type Version Pages PageLabels PageLayout Names Dests Outlines OCProperties AcroForm "
    "StructTreeRoot MarkInfo Lang"
)
_REMOVED_KEYS = _parse_pdf_names(
    "Metadata PieceInfo LastModified SpiderInfo CreatorInfo User Author Creator Producer "
    "CreationDate ModDate Thumb OPI AF EF AA JS JavaScript EmbeddedFiles XFA SigFlags"
)
_REMOVED_ANNOTATION_KEYS = _parse_pdf_names("T M NM Subj")
# The keys of these dictionaries are arbitrary resource names, so `_REMOVED_KEYS` does not apply.
_NAME_TABLE_KEYS = _parse_pdf_names(
    "Font XObject ExtGState ColorSpace Pattern Shading Properties CharProcs Dests RoleMap ClassMap"
)
_MEDIA_SUBTYPES = _parse_pdf_names("FileAttachment Sound Movie Screen RichMedia 3D")
_UNSAFE_ACTION_TYPES = _parse_pdf_names(
    "JavaScript Launch GoToR GoToE SubmitForm ImportData Rendition RichMediaExecute"
)


def anonymize_pdf(data: bytes, context: AnonymizationContext) -> bytes:
    try:
        # A long tagged document exceeds pypdf's default.
        with apply_configuration(array_maximum_element_count=context.limits.max_pdf_array_length):
            return _rewrite_document(PdfReader(io.BytesIO(data)), context)
    except LimitReachedError:
        raise UploadRejectedError(_COMPLEXITY_LIMIT_MESSAGE) from None


def _rewrite_document(reader: PdfReader, context: AnonymizationContext) -> bytes:
    if reader.is_encrypted and not reader.decrypt(""):
        raise UploadRejectedError("The PDF has a password. Save it without one.")
    _check_limits(reader, context)
    catalog: Any = reader.root_object
    if "/Collection" in catalog or catalog.get("/NeedsRendering") == True:  # noqa: E712 (pypdf's own boolean)
        raise UploadRejectedError("It is a PDF portfolio or an interactive form. Print it to a plain PDF.")
    if "/Names" in catalog and "/EmbeddedFiles" in catalog["/Names"]:
        context.add_note(CLEANING_ATTACHMENTS_REMOVED())
    identifier_pattern = compile_identifier_pattern([*context.identifiers, *_get_author_names(reader)])
    _collect_page_text(reader, context)
    return _serialize_pdf(_PdfObjectCopier(context, identifier_pattern).iter_objects(catalog))


def _get_author_names(reader: PdfReader) -> list[str]:
    """The /Author property may spell the name differently from the roster."""
    try:
        author = reader.metadata.author if reader.metadata else None
    except Exception:  # The properties are not copied, so damage to them is no reason to refuse the file.
        return []
    # A single word is more often a default such as "Admin" than a name.
    return [author] if isinstance(author, str) and " " in author.strip() and len(author) <= 254 else []


def _check_limits(reader: PdfReader, context: AnonymizationContext) -> None:
    limits = context.limits
    complexity_error = UploadRejectedError(_COMPLEXITY_LIMIT_MESSAGE)
    if len(reader.xref_objStm) + sum(map(len, reader.xref.values())) > limits.max_pdf_object_count:
        raise complexity_error
    size = 0
    for number in {number for number, _ in reader.xref_objStm.values()}:
        stream = reader.get_object(number)
        size += len(stream.get_data()) if isinstance(stream, StreamObject) else 0
        if size > limits.max_pdf_object_stream_size:
            raise complexity_error
    tree: Any = reader.root_object["/Pages"]
    if ("/Count" in tree and tree["/Count"] > limits.max_page_count) or len(
        reader.pages
    ) > limits.max_page_count:
        raise UploadRejectedError(f"The PDF has more than the limit of {limits.max_page_count:,} pages.")
    if not reader.pages:
        raise UploadRejectedError("The PDF has no pages. Export it again.")


class _PdfObjectCopier:
    """Copies the objects reachable from the catalog. pypdf's writer drops layers and tags, or nothing."""

    def __init__(self, context: AnonymizationContext, identifier_pattern: re.Pattern[str]) -> None:
        self.context = context
        self.identifier_pattern = identifier_pattern
        self.queue: list[tuple[Any, str]] = []
        self.object_numbers: dict[int, int] = {}

    def iter_objects(self, catalog: DictionaryObject) -> Iterator[PdfObject]:
        """Yield the copies in order of their new object numbers. `queue` grows during the iteration."""
        self.queue.append((catalog, "/Root"))
        if reference := getattr(catalog, "indirect_reference", None):
            self.object_numbers[reference.idnum] = 1
        for source, key in self.queue:
            yield self._copy_object(source.get_object(), key)

    def _copy_object(self, source: Any, key: str) -> PdfObject:
        """`key` is the entry under which `source` was found."""
        if isinstance(source, IndirectObject):
            if source.idnum not in self.object_numbers:
                self.queue.append((source, key))
                self.object_numbers[source.idnum] = len(self.queue)
            return IndirectObject(self.object_numbers[source.idnum], 0, None)
        if isinstance(source, ArrayObject):
            return ArrayObject(
                self._copy_object(item, key)
                for item in source
                if not _should_remove_object(item, self.context)
            )
        if isinstance(source, TextStringObject):
            self.context.add_readable_text(source)
        if not isinstance(source, DictionaryObject):
            return NullObject() if source is None else source
        copy = StreamObject() if isinstance(source, StreamObject) else DictionaryObject()
        for entry, value in source.items():
            if _should_keep_entry(source, entry, parent=key) and not _should_remove_object(
                value, self.context
            ):
                if _is_label_entry(source, entry):
                    value = self._redact_label(source[entry])
                copy[entry] = self._copy_object(value, entry)
        if isinstance(source, StreamObject) and isinstance(copy, StreamObject):
            self._copy_stream_data(source, copy)
        return copy

    def _redact_label(self, label: Any) -> Any:
        # pypdf does not decode the UTF-8 strings of PDF 2.0.
        is_utf8 = label.original_bytes.startswith(b"\xef\xbb\xbf")
        text = label.original_bytes.decode("utf-8-sig", errors="replace") if is_utf8 else label
        if isinstance(text, bytes):
            text = text.decode("latin-1")
        redacted = self.identifier_pattern.sub(PLACEHOLDER_NAME, redact_home_directories(text))
        return label if redacted == text else TextStringObject(redacted)

    def _copy_stream_data(self, source: Any, copy: StreamObject) -> None:
        # /N is the number of color components of an ICC profile.
        if "/N" in source and (profile := self._anonymize_profile(source)):
            copy.set_data(zlib.compress(profile))
            copy[NameObject("/Filter")] = NameObject("/FlateDecode")
            copy.pop("/DecodeParms", None)
            return
        filters = _get_entry_as_list(source, "/Filter")
        if not filters or filters[-1] not in ("/DCTDecode", "/DCT", "/JPXDecode"):
            # The base class gives the bytes as they are stored, still compressed.
            copy.set_data(StreamObject.get_data(source))
            return
        image = source.get_data()
        self.context.add_unpacked_size(len(image))
        copy.set_data(
            strip_jpeg_2000_metadata(image)
            if filters[-1] == "/JPXDecode"
            else strip_jpeg_metadata(image, require_end_marker=False)
        )
        copy[NameObject("/Filter")] = filters[-1]
        copy.pop("/DecodeParms", None)
        if (parameters := _get_entry_as_list(source, "/DecodeParms")) and len(parameters) == len(filters):
            copy[NameObject("/DecodeParms")] = self._copy_object(parameters[-1], "/DecodeParms")

    def _anonymize_profile(self, source: Any) -> bytes:
        profile = source.get_data()
        self.context.add_unpacked_size(len(profile))
        return anonymize_color_profile(profile)


def _get_entry_as_list(source: Any, key: str) -> list[Any]:
    if key not in source:
        return []
    return [item.get_object() for item in source[key]] if isinstance(source[key], list) else [source[key]]


def _serialize_pdf(objects: Iterator[PdfObject]) -> bytes:
    file = io.BytesIO()
    file.write(b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n")
    xref_entries = [b"0000000000 65535 f \n"]
    for number, content in enumerate(objects, start=1):
        xref_entries.append(b"%010d 00000 n \n" % file.tell())
        file.write(b"%d 0 obj\n" % number)
        content.write_to_stream(file)
        file.write(b"\nendobj\n")
    xref_offset = file.tell()
    file.write(b"xref\n0 %d\n%s" % (len(xref_entries), b"".join(xref_entries)))
    file.write(
        b"trailer\n<< /Size %d /Root 1 0 R >>\nstartxref\n%d\n%%%%EOF\n" % (len(xref_entries), xref_offset)
    )
    return file.getvalue()


def _should_keep_entry(dictionary: DictionaryObject, key: str, *, parent: str) -> bool:
    if parent == "/Root":
        return key in _ALLOWED_CATALOG_KEYS
    if parent in _NAME_TABLE_KEYS and "/Type" not in dictionary:
        return key != "/Metadata"
    # pdfTeX records the path and the properties of every PDF that it includes.
    if key in _REMOVED_KEYS or key.startswith(("/PTEX", "/AAPL:AKExtras", "/AAPL:Keywords")):
        return False
    if key in _REMOVED_ANNOTATION_KEYS and "/Rect" in dictionary:
        # A form field's /T is the field's name, and a comment's is its author.
        return _get_entry_text(dictionary, "/Subtype") == "/Widget"
    return not (key in ("/Alt", "/T") and has_local_path(_get_entry_text(dictionary, key)))


def _is_label_entry(dictionary: DictionaryObject, key: str) -> bool:
    """Whether the entry is text that no page draws: a bookmark, a layer's name, or a tag's description."""
    is_label_key = key in ("/Title", "/Alt", "/Name") or (key == "/T" and "/S" in dictionary)
    return is_label_key and isinstance(dictionary[key], TextStringObject | ByteStringObject)


def _should_remove_object(value: Any, context: AnonymizationContext) -> bool:
    source = value.get_object() if value is not None else None
    if not isinstance(source, DictionaryObject):
        return False
    subtype = _get_entry_text(source, "/Subtype")
    is_signature = "/ByteRange" in source or _get_entry_text(source, "/FT") == "/Sig"
    if (
        is_signature
        or subtype in _MEDIA_SUBTYPES
        or _get_entry_text(source, "/Type") in ("/Filespec", "/EmbeddedFile")
    ):
        context.add_note(CLEANING_ATTACHMENTS_REMOVED())
        return True
    if "/Rect" in source and subtype in ("/Text", "/FreeText", "/Stamp", "/Widget"):
        context.add_note(CLEANING_ANNOTATIONS_KEPT())
    uri = _get_entry_text(source, "/URI").strip().lower()
    is_web = uri.startswith(("http:", "https:", "mailto:"))
    is_unsafe_link = not is_web and (has_local_path(uri) or uri.startswith(("javascript:", "data:")))
    return is_unsafe_link or _get_entry_text(source, "/S") in _UNSAFE_ACTION_TYPES


def _get_entry_text(dictionary: DictionaryObject, key: str) -> str:
    value: Any = dictionary[key] if key in dictionary else None  # noqa: SIM401 (get() leaves references unresolved)
    return value.decode("latin-1") if isinstance(value, bytes) else value if isinstance(value, str) else ""


def _collect_page_text(reader: PdfReader, context: AnonymizationContext) -> None:
    def check_budget(*_operation: object) -> None:
        if time.thread_time() >= context.text_extraction_deadline:
            raise TimeoutError

    # Names are most likely on the first and the last page.
    last_index = len(reader.pages) - 1
    with apply_configuration(
        stream_parsing_work_maximum_count=MAX_STREAM_TOKEN_COUNT, zlib_maximum_output_length=MAX_STREAM_SIZE
    ):
        for index in dict.fromkeys([0, last_index, *range(last_index)]):
            try:
                check_budget()
                context.add_readable_text(
                    reader.pages[index].extract_text(visitor_operand_before=check_budget)
                )
            except Exception:  # A viewer can draw many pages whose text pypdf fails to extract.
                context.add_note(CLEANING_TEXT_TRUNCATED())
