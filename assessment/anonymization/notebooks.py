"""Jupyter notebooks without the metadata in which Colab, CoCalc and others record their users."""

import base64
import json
import re
from typing import Any

from assessment.anonymization.base import AnonymizationContext, UploadRejectedError
from assessment.anonymization.identifiers import redact_home_directories
from assessment.anonymization.images import anonymize_image, detect_image_format
from assessment.messages.cleaning import CLEANING_PICTURE_UNCHECKED

# An allowlist, since any editor may add keys of its own.
_ALLOWED_METADATA_KEYS = {"tags", "collapsed", "scrolled", "jupyter", "slideshow", "raw_mimetype", "format"}
_IMAGE_TYPES = {"image/png", "image/jpeg", "image/gif", "image/webp"}


def parse_notebook(text: bytes, context: AnonymizationContext) -> dict[str, Any] | None:
    """Return None if `text` is not a notebook."""
    if not (re.match(rb"\s*\{", text) and b'"nbformat"' in text):
        return None
    if sum(map(text.count, (b",", b"[", b"{"))) > context.limits.max_json_value_count:
        raise UploadRejectedError("The notebook is longer than the limit allows. Clear its largest outputs.")
    try:
        notebook = json.loads(text)
    except ValueError:
        return None
    return notebook if "nbformat" in notebook and notebook.keys() & {"cells", "worksheets"} else None


def anonymize_notebook(notebook: dict[str, Any], context: AnonymizationContext) -> bytes:
    anonymized = _anonymize_value(notebook, context, is_output=False)
    metadata = notebook.get("metadata") or {}
    # The kernel's name and display name are often those of a personal environment.
    language = metadata.get("language_info", {}).get("name") or metadata.get("kernelspec", {}).get("language")
    anonymized["metadata"] = {"language_info": {"name": language}} if language else {}
    # For an unpaired surrogate, backslashreplace writes the JSON escape sequence.
    return json.dumps(anonymized, ensure_ascii=False, indent=1).encode(errors="backslashreplace") + b"\n"


def _anonymize_value(value: Any, context: AnonymizationContext, *, is_output: bool) -> Any:
    if isinstance(value, str):
        # Tracebacks and warnings print the paths of installed packages.
        text = redact_home_directories(value) if is_output else value
        context.add_readable_text(text)
        return text
    if isinstance(value, list):
        return [_anonymize_value(item, context, is_output=is_output) for item in value]
    if not isinstance(value, dict):
        return value
    anonymized = {}
    has_metadata = bool(value.keys() & {"nbformat", "cells", "cell_type", "output_type"})
    for key, item in value.items():
        if key == "metadata" and has_metadata:
            item = {name: item[name] for name in item or () if name in _ALLOWED_METADATA_KEYS | _IMAGE_TYPES}
        if key in _IMAGE_TYPES and isinstance(item, str | list):
            anonymized[key] = _anonymize_encoded_image("".join(item), context)
        else:
            anonymized[key] = _anonymize_value(item, context, is_output=is_output or key == "outputs")
    return anonymized


def _anonymize_encoded_image(encoded: str, context: AnonymizationContext) -> str:
    try:
        image = base64.b64decode(encoded)
        if detect_image_format(image):
            return base64.b64encode(anonymize_image(image, context)).decode()
    except UploadRejectedError:
        raise
    except Exception:  # Pillow has no common base class for the errors of damaged images.
        pass
    context.add_note(CLEANING_PICTURE_UNCHECKED())
    return encoded
