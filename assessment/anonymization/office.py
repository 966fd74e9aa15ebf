"""Anonymizing Office Open XML and OpenDocument archives part by part, and extracting their text."""

import html
import io
import re
import zipfile

from PIL import Image

from assessment.anonymization.base import AnonymizationContext, UploadRejectedError
from assessment.anonymization.color_profiles import anonymize_color_profile
from assessment.anonymization.images import anonymize_image, detect_image_format
from assessment.anonymization.office_xml import REMOVED_PART_PATTERN, anonymize_xml_part
from assessment.anonymization.pdf import anonymize_pdf
from assessment.messages.cleaning import CLEANING_MEDIA_UNCHECKED, CLEANING_TEXT_TRUNCATED

_OPEN_XML_TYPE_PREFIX = "application/vnd.openxmlformats-officedocument."
_OPEN_DOCUMENT_TYPE_PREFIX = "application/vnd.oasis.opendocument."
_MACRO_PART_PATTERN = re.compile(r"(?i)vbaProject\.bin$|^(?:Basic|Scripts)/.*[^/]$|/macrosheets/")
_PASSTHROUGH_PART_PATTERN = re.compile(r"(?i)^mimetype$|^layout-cache$|\.(?:odttf|fntdata|ttf|otf|bmp)$")
_EQUATION_SIGNATURES = (b"Equation.3", b"Equation.DSMT")
_MAX_NESTING_DEPTH = 3
_MAX_SEARCHED_PART_SIZE = 10_000_000

_VISIBLE_ATTRIBUTE = re.compile(
    r"(?:[\s:](?:descr|title|alt|tooltip|display|href|Target)|table:name"
    r'|<(?:\w+:)?sheet\b[^<>]*?\sname)="([^"<]*+)"'
)
# Formatting splits words into runs, so only these tags and the end of a non-run text separate words.
_SEPARATING_TAG = re.compile(
    r"</?(?:\w+:)?(?:p|h|si|is|s|tab|br|line-break|drawing|pict|instrText|frame|annotation|note)[\s/>]"
    r"|(?<!>)</(?!(?:\w+:)?(?:t|delText|span|a)>)"
)
_TAG = re.compile(r"<[^<>]*+>")

OFFICE_CONTENT_TYPES = {
    ".docx": _OPEN_XML_TYPE_PREFIX + "wordprocessingml.document",
    ".xlsx": _OPEN_XML_TYPE_PREFIX + "spreadsheetml.sheet",
    ".pptx": _OPEN_XML_TYPE_PREFIX + "presentationml.presentation",
    ".odt": _OPEN_DOCUMENT_TYPE_PREFIX + "text",
    ".ods": _OPEN_DOCUMENT_TYPE_PREFIX + "spreadsheet",
    ".odp": _OPEN_DOCUMENT_TYPE_PREFIX + "presentation",
}


def detect_office_extension(data: bytes) -> str | None:
    """Return the extension for the declared content type, or None for any other ZIP archive."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        declared = b""
        for name in {"mimetype", "[Content_Types].xml"} & set(archive.namelist()):
            with archive.open(name) as part:
                declared = part.read(1_000_000)
    for extension, content_type in OFFICE_CONTENT_TYPES.items():
        if declared.strip() == content_type.encode() or f"{content_type}.main+xml".encode() in declared:
            return extension
    return None


def anonymize_office_file(data: bytes, context: AnonymizationContext, *, depth: int = 0) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(file, "w") as target:
        parts = {part.filename: part for part in source.infolist()}
        context.add_unpacked_size(sum(part.file_size for part in parts.values()))
        if any(map(_MACRO_PART_PATTERN.search, parts)):
            raise UploadRejectedError("It contains macros. Save it without them, or export it as a PDF.")
        # OpenDocument requires `mimetype` first and uncompressed. Worksheets come last, so that their numbers
        # do not exhaust `max_readable_text_length` before the shared strings are searched.
        for name in sorted(parts, key=lambda name: (name != "mimetype", name.startswith("xl/worksheets/"))):
            if not REMOVED_PART_PATTERN.search(name):
                with source.open(name) as part:
                    # Read at most the declared size, which was checked against the limit above.
                    content = part.read(parts[name].file_size)
                is_stored = name == "mimetype" or detect_image_format(content)
                method = zipfile.ZIP_STORED if is_stored else zipfile.ZIP_DEFLATED
                target.writestr(zipfile.ZipInfo(name), _anonymize_part(name, content, context, depth), method)
    return file.getvalue()


def is_archive_encrypted(data: bytes) -> bool:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if any(part.flag_bits & 1 for part in archive.infolist()):
            return True
        if "META-INF/manifest.xml" not in archive.namelist():
            return False
        with archive.open("META-INF/manifest.xml") as manifest:
            return b":encryption-data" in manifest.read(1_000_000)


def _anonymize_part(name: str, content: bytes, context: AnonymizationContext, depth: int) -> bytes:
    if not content or _PASSTHROUGH_PART_PATTERN.search(name):
        return content
    if name.lower().endswith((".xml", ".rels", ".rdf", ".svg")):
        anonymized = anonymize_xml_part(name, content, context)
        _collect_part_text(anonymized, context)
        return anonymized
    if name.lower().endswith(".vml"):  # Often not well-formed.
        return re.sub(rb'(?i)\s(?:o:title|o:href|alt)="[^"]*"', b"", content)
    if detect_image_format(content):
        return anonymize_image(content, context)
    if content.startswith((b"II*\0", b"MM\0*")):
        return _anonymize_tiff(content, context)
    if content.startswith(b"%PDF-"):
        return anonymize_pdf(content, context)
    if content.startswith(b"PK\x03\x04"):
        context.add_archive_parts(content)
        if depth < _MAX_NESTING_DEPTH and detect_office_extension(content):
            return anonymize_office_file(content, context, depth=depth + 1)
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")) and not any(
        signature in content for signature in _EQUATION_SIGNATURES
    ):
        raise UploadRejectedError(
            "It embeds another file, from which names cannot be removed. Export it as a PDF."
        )
    context.add_note(CLEANING_MEDIA_UNCHECKED())
    return content


def _anonymize_tiff(content: bytes, context: AnonymizationContext) -> bytes:
    file = io.BytesIO()
    with Image.open(io.BytesIO(content), formats=["TIFF"]) as image:
        context.add_unpacked_size(4 * image.width * image.height)
        pixels = image.copy()
        pixels.info = {"icc_profile": anonymize_color_profile(image.info.get("icc_profile") or b"")}
        pixels.save(file, "TIFF", compression="tiff_lzw", dpi=image.info.get("dpi", (96, 96)))
    return file.getvalue()


def _collect_part_text(content: bytes, context: AnonymizationContext) -> None:
    """Uses regular expressions, because worksheets are too large to parse into a tree."""
    if len(content) > _MAX_SEARCHED_PART_SIZE:
        context.add_note(CLEANING_TEXT_TRUNCATED())
    xml = content[:_MAX_SEARCHED_PART_SIZE].decode(errors="ignore")
    text = " ".join(_TAG.sub("", _SEPARATING_TAG.sub(r" \g<0>", xml)).split())
    context.add_readable_text(html.unescape("\n".join([text, *_VISIBLE_ATTRIBUTE.findall(xml)])))
