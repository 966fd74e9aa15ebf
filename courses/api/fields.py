"""Serializer fields."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from django.db.models import BigIntegerField
from django.utils.translation import gettext as _
from rest_framework import serializers

from courses.api.parsers import parse_json
from courses.utils.stored_messages import render_message
from courses.utils.versions import compute_version

MAX_ID = BigIntegerField.MAX_BIGINT


class IdField(serializers.IntegerField):
    def __init__(self, **options: Any) -> None:
        super().__init__(min_value=0, max_value=MAX_ID, **options)


class NumberField(serializers.FloatField):
    """Rejects booleans, which `float` would convert to 0 or 1."""

    def to_internal_value(self, data: Any) -> float:
        if isinstance(data, bool):
            self.fail("invalid")
        return super().to_internal_value(data)


class RawTextField(serializers.CharField):
    """Untrimmed text: the service normalises it and enforces `limit`. Indentation matters in Markdown."""

    def __init__(self, *, limit: int) -> None:
        help_text = f"At most {limit:,} characters."
        super().__init__(default="", allow_blank=True, trim_whitespace=False, help_text=help_text)


class StringListField(serializers.ListField):
    child = serializers.CharField()


class MessageListField(StringListField):
    """Renders a list of stored messages."""

    def to_representation(self, messages: Any) -> list[str]:
        return [render_message(message) for message in messages]


class JsonIdListField(serializers.ListField):
    """Also accepts the list as a JSON string, which is how a multipart request carries it."""

    child = IdField()

    def to_internal_value(self, data: Any) -> Any:
        return super().to_internal_value(parse_json(data) if isinstance(data, str) else data)


class JsonDictField(serializers.DictField):
    """Also accepts the object as a JSON string, which is how a multipart request carries it."""

    def to_internal_value(self, data: Any) -> Any:
        return super().to_internal_value(parse_json(data) if isinstance(data, str) else data)


class ColumnMappingField(JsonDictField):
    """Maps any of `keys` to a column title of an uploaded table."""

    child = serializers.CharField(allow_blank=True)

    def __init__(self, keys: Collection[str]) -> None:
        help_text = f"The title of each column that is not recognised. Keys: {', '.join(keys)}."
        super().__init__(required=False, help_text=help_text)
        self._keys = keys

    def to_internal_value(self, data: Any) -> Any:
        mapping = super().to_internal_value(data)
        if not set(mapping) <= set(self._keys):
            message = _("The keys can be: %(known)s.") % {"known": ", ".join(self._keys)}
            raise serializers.ValidationError(message)
        return mapping


class VersionTagField(serializers.CharField):
    """Declare it as `version_tag`. `get_values` returns what the service passes to `check_version`."""

    def __init__(self, get_values: Callable[[Any], Mapping[str, Any]], **options: Any) -> None:
        super().__init__(**{"source": "*", "help_text": "Send it as If-Match when you write.", **options})
        self._get_values = get_values

    def to_representation(self, value: Any) -> str:
        return compute_version(self._get_values(value))
