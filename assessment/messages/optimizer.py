"""The optimizer's notices as stored messages."""

from typing import Any

from django.utils.translation import gettext_lazy, ngettext_lazy

from courses.utils.stored_messages import Message, MessageType
from optimizer.notices import NOTICE_TYPES, Notice

for _type in NOTICE_TYPES:
    MessageType(
        _type.code,
        ngettext_lazy(_type.template, _type.plural, "count")
        if _type.plural
        else gettext_lazy(_type.template),
    )


def encode_notices(value: Any) -> Any:
    """Return a copy of the JSON `value` in which each `Notice`, at any depth, is a `Message`."""
    match value:
        case Notice():
            return Message(code=value.code, parameters=encode_notices(value.parameters))
        case dict():
            return {key: encode_notices(item) for key, item in value.items()}
        case list() | tuple():
            return [encode_notices(item) for item in value]
    return value
