"""Removing names and local paths from the XML and formulas of office documents."""

import html
import re
from typing import Any
from xml.sax.saxutils import escape

from lxml import etree

from assessment.anonymization.base import AnonymizationContext, UploadRejectedError, has_local_path
from assessment.anonymization.identifiers import PLACEHOLDER_NAME, redact_home_directories
from assessment.messages.cleaning import CLEANING_TRACKED_CHANGES_KEPT

REMOVED_PART_PATTERN = re.compile(
    r"(?i)printerSettings\d*\.bin|_xmlsignatures/|signatures\.xml$|^/?\[trash\]/|__MACOSX|\.DS_Store"
    r"|docProps/thumbnail|Thumbnails/"
)

_CELL_PART_PATTERN = re.compile(
    r"xl/(?:worksheets/[^/]+|sharedStrings|calcChain|pivotCache/pivotCacheRecords\d*)\.xml"
)
_PRINTER_REFERENCE = re.compile(rb'(<(?:\w+:)?pageSetup\b[^<>]*?)\s\w+:id="[^"]*"')
_FORMULA_ELEMENTS = ("f", "formula", "formula1", "formula2", "definedName", "calculatedColumnFormula")
_FORMULA_ATTRIBUTES = re.compile(r"formula|expression|condition|.*cell-(?:range-)?address|fmla")
_CELL_LINK = re.compile(rb"<(?:\w+:)?(?:hyperlink|oleObject|webPublishItem)\s[^<>]*+>")
# Renderers choose their defaults, such as whether a chart's lines are smoothed, by the producing application.
_ALLOWED_PROPERTIES = {"Application", "AppVersion", "generator"}
_COMMENT_OR_CHANGE = re.compile(
    r"/main}(?:comment|cm|ins|del|moveFrom|moveTo|\w+PrChange|rcc|rrc)$|}threadedComment$"
    r"|(?::office:1.0|/office)}annotation$|:text:1.0}changed-region$"
    r"|:table:1.0}(?:cell-content-change|insertion|deletion)$"
)
_CLEARED_TAG_SUFFIXES = (
    "}coreProperties",
    "properties}Properties",
    "Properties}Properties",
    "}people",
    "}Tasks",
    ":office:1.0}meta",
    "/svg}metadata",
)
# A bound field would be refilled from the emptied properties, and lose the text that it shows.
_REMOVED_ELEMENTS = {
    "absPath",
    "dataBinding",
    "docVars",
    "rsids",
    "mailMerge",
    "fileSharing",
    "mentions",
    "printerSettings",
}
_PERSON_ATTRIBUTES = {"author", "creator", "initials", "userId", "userName", "refreshedBy", "ed"}
_PERSON_ELEMENTS = {"cmAuthor", "author", "person", "userInfo", "chgData", "customWorkbookView"}
_REMOVED_ATTRIBUTE_PATTERN = re.compile(r"rsid.*|dateUtc|docname|export-filename|absref|driveId|itemId")
_PERSON_TAG_SUFFIXES = ("/elements/1.1/}creator", "}creator-initials", "}sender-initials", "/main}author")
_PRIVATE_SETTING = re.compile(r"Printer(?:Name|Setup)|.*URL|.*Database.*|Rsid.*")
_IMAGE_FILE_NAME_PATTERN = re.compile(r"(?i)\.(?:jpe?g|png|gif|tiff?|bmp|heic|webp|svg|emf|pdf)$")
_PATH_ATTRIBUTES = {
    "href",
    "src",
    "url",
    "descr",
    "title",
    "alt",
    "name",
    "instr",
    "tooltip",
    "sourceFile",
    "odcFile",
    "connection",
    "resource",
    "about",
}
_WEB_URL_PREFIXES = ("http:", "https:", "mailto:", "#")

# A string literal, or a quoted workbook or sheet name. A quote inside either is doubled.
_QUOTED_TOKEN = re.compile(r""""(?:[^"]|"")*+"|'(?:[^']|'')*+'""")
# Only a formula with a path separator needs cleaning.
_CELL_FORMULA = re.compile(
    rf"(<(?:\w+:)?(?:{'|'.join(_FORMULA_ELEMENTS)})(?:\s[^<>]*+)?>)([^</\\]*+[/\\][^<]*+)".encode()
)


def anonymize_xml_part(name: str, content: bytes, context: AnonymizationContext) -> bytes:
    if _CELL_PART_PATTERN.fullmatch(name):
        return _anonymize_cells(content)
    if content.count(b"<") + content.count(b"=") // 2 > context.limits.max_xml_tag_count:
        raise UploadRejectedError("The document is longer than the limit allows. Export it as a PDF.")
    parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True)
    root = etree.fromstring(content, parser)
    # Besides a bibliography, these hold a file server's record of who owns and shares the file.
    if re.fullmatch(r"(?i)customXml/item\d*\.xml", name) and _get_local_name(root.tag) != "Sources":
        root.clear()
    person_names: set[str] = set()
    removed_elements, tags = [], set()
    for element in root.iter(etree.Element):
        tags.add(element.tag)
        if _should_remove_element(element):
            removed_elements.append(element)
        elif element.tag.endswith(_CLEARED_TAG_SUFFIXES):
            removed_elements.extend(
                child for child in element if _get_local_name(str(child.tag)) not in _ALLOWED_PROPERTIES
            )
        else:
            person_names |= _anonymize_element(element)
    for element in removed_elements:
        element.getparent().remove(element)
    if any(map(_COMMENT_OR_CHANGE.search, tags)):
        context.add_note(CLEANING_TRACKED_CHANGES_KEPT())
    if "comments" in name.lower():
        _redact_names_in_text(root, person_names)
    return etree.tostring(root, xml_declaration=True, encoding="UTF-8", standalone=True)


def _anonymize_cells(content: bytes) -> bytes:
    """Uses regular expressions, because worksheets are too large to parse into a tree."""

    def replace_formula(match: re.Match[bytes]) -> bytes:
        formula = html.unescape(match[2].decode())
        anonymized = anonymize_formula(formula)
        return match[0] if anonymized == formula else match[1] + escape(anonymized).encode()

    content = _CELL_FORMULA.sub(replace_formula, _PRINTER_REFERENCE.sub(rb"\1", content))
    return _CELL_LINK.sub(lambda match: redact_home_directories(match[0].decode()).encode(), content)


def _get_local_name(name: str) -> str:
    return name.rpartition("}")[2]


def _should_remove_element(element: Any) -> bool:
    tag = _get_local_name(element.tag)
    if tag in ("Relationship", "Override", "file-entry"):
        return element.get("TargetMode") != "External" and any(
            map(REMOVED_PART_PATTERN.search, element.attrib.values())
        )
    if tag == "config-item":
        return any(map(_PRIVATE_SETTING.fullmatch, element.attrib.values()))
    return tag in _REMOVED_ELEMENTS


def _anonymize_element(element: Any) -> set[str]:
    """Anonymize `element` in place, and return the personal names that were replaced."""
    tag, person_names = _get_local_name(element.tag), set()
    for key, value in element.items():
        attribute = _get_local_name(key)
        if attribute in _PERSON_ATTRIBUTES or (
            tag in _PERSON_ELEMENTS and attribute in ("name", "displayName")
        ):
            if attribute != "initials":
                person_names.add(value)
            element.set(key, PLACEHOLDER_NAME)
        elif attribute == "providerId":
            element.set(key, "None")
        elif attribute == "clId":
            element.set(key, "{00000000-0000-0000-0000-000000000000}")
        elif _REMOVED_ATTRIBUTE_PATTERN.fullmatch(attribute):
            del element.attrib[key]
        elif attribute in ("descr", "title", "alt", "name") and _IMAGE_FILE_NAME_PATTERN.search(value):
            element.set(key, "Picture")
        # OpenDocument names the cached copy of a linked sheet as formulas do: 'URL'#Sheet1.
        elif _FORMULA_ATTRIBUTES.fullmatch(attribute) or (attribute == "name" and "'#" in value):
            element.set(key, anonymize_formula(value))
        elif _is_private_link(element, attribute, value):
            element.set(key, "removed")
        elif attribute not in ("Target", "href") and has_local_path(value):
            element.set(key, redact_home_directories(value))
    text = element.text or ""
    # Excel ties a threaded comment to its note through an "author" of the form tc={id}.
    if element.tag.endswith(_PERSON_TAG_SUFFIXES) and not text.startswith("tc="):
        person_names.add(text)
        element.text = PLACEHOLDER_NAME
    elif tag in _FORMULA_ELEMENTS and text:
        element.text = anonymize_formula(text)
    elif tag in ("instrText", "delInstrText", "desc", "title") and has_local_path(text):
        element.text = re.sub(r'"[^"]*"?|\S*[\\/:]\S*[\\/:]\S*', '"removed"', text) if "nstr" in tag else ""
    return person_names


def _is_private_link(element: Any, attribute: str, value: str) -> bool:
    if attribute == "Target":
        # The URL of a template or a linked workbook contains its owner's cloud directory.
        is_content = element.get("Type", "").endswith(("/hyperlink", "/image", "/video", "/media"))
        return element.get("TargetMode") == "External" and not (
            is_content and value.lower().startswith(_WEB_URL_PREFIXES)
        )
    if attribute not in _PATH_ATTRIBUTES or value.lower().startswith(_WEB_URL_PREFIXES):
        return False
    return has_local_path(value) or (attribute == "href" and value.startswith("../../"))


def _redact_names_in_text(root: Any, person_names: set[str]) -> None:
    """Excel starts each note with its author's name, and comments mention one another's authors."""
    if names := sorted((re.escape(name) for name in person_names if name.strip()), key=len, reverse=True)[
        :200
    ]:
        pattern = re.compile(rf"(?<!\w)(?:{'|'.join(names)})(?!\w)")
        for element in root.iter("{*}t"):
            element.text = pattern.sub(PLACEHOLDER_NAME, element.text or "")


def anonymize_formula(formula: str) -> str:
    """Reduce 'C:\\Users\\ann\\[data.xlsx]Sheet1'!A1 to '[data.xlsx]Sheet1'!A1. Cached values are kept."""
    return _QUOTED_TOKEN.sub(_anonymize_formula_token, formula)


def _anonymize_formula_token(match: re.Match[str]) -> str:
    token = match[0]
    if token.startswith('"'):
        return redact_home_directories(token)
    # A sheet name cannot contain a path separator.
    separator_index = max(token.rfind("/"), token.rfind("\\"))
    return token if separator_index < 0 else "'" + token[separator_index + 1 :]
