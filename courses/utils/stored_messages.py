"""Text that is stored now and shown later: a code with parameters, rendered in the reader's language.

Each app declares its messages in the modules of its `messages` package::

    TASK_CLOSED = MessageType("task.closed", _("Closed “%(task)s”."))

`TASK_CLOSED(task=task)` builds the JSON to store, and `render_message` turns it into text. Stored rows
outlive the code, so a released message keeps its code and gains no parameter.
"""

import pkgutil
from datetime import datetime
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypedDict
from zoneinfo import ZoneInfo

from django.apps import apps
from django.db.models import Model
from django.utils import translation
from django.utils.functional import Promise
from django.utils.module_loading import module_has_submodule
from django.utils.text import capfirst
from django.utils.translation import gettext

from courses.exceptions import ActionError
from courses.utils.dates import format_zoned_datetime

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

_message_types: dict[str, "MessageType"] = {}


class Message(TypedDict):
    code: str
    parameters: dict[str, Any]


class MessageType:
    """`template` is a `gettext_lazy` or `ngettext_lazy` string. Write a percent sign as `%%`."""

    def __init__(self, code: str, template: "StrOrPromise") -> None:
        if code in _message_types:
            raise ValueError(f"The message code {code!r} is already declared.")
        self.code, self.template = code, template
        _message_types[code] = self

    def __call__(self, **parameters: Any) -> Message:
        """Build a message. `_encode_parameter` lists the accepted types of `parameters`."""
        message = Message(
            code=self.code, parameters={name: _encode_parameter(value) for name, value in parameters.items()}
        )
        # Raise for a missing parameter now, not when someone opens the page.
        render_message(message, "UTC")
        return message


# Text without a code: what release 0.1.0 stored, and what other systems report.
TEXT = MessageType("text", "%(text)s")


class MessageError(ActionError):
    """An `ActionError` whose message may be stored, as a job's error is."""

    def __init__(self, message: Message) -> None:
        super().__init__(render_message(message))
        self.message = message


def get_error_message(error: Exception) -> Message:
    return error.message if isinstance(error, MessageError) else TEXT(text=str(error))


def capitalize_parameter(value: Any) -> dict[str, Any]:
    """Wrap a parameter so that its first letter is capitalized after translation."""
    return {"capfirst": _encode_parameter(value)}


def render_message(message: Message | str | None, time_zone: str = "UTC") -> str:
    """Render `message` in the active language, with its datetimes in `time_zone`. A string stays as it is."""
    if not message or isinstance(message, str):
        return message or ""
    message_type = _message_types.get(message["code"]) or get_message_types()[message["code"]]
    parameters = {name: _render_parameter(value, time_zone) for name, value in message["parameters"].items()}
    return message_type.template % parameters


@cache
def get_message_types() -> dict[str, MessageType]:
    """Import every app's `messages` package and return all declared messages by code."""
    for config in apps.get_app_configs():
        if not config.name.startswith("django.") and module_has_submodule(config.module, "messages"):
            package = import_module(f"{config.name}.messages")
            for module in pkgutil.iter_modules(getattr(package, "__path__", []), f"{package.__name__}."):
                import_module(module.name)
    return _message_types


def _encode_parameter(value: Any) -> Any:
    match value:
        case None | bool() | int() | float() | str() | dict():
            return value
        case Model():
            return str(value)
        case datetime():
            return {"datetime": value.isoformat()}
        case Promise():
            with translation.override(None):
                return {"msgid": str(value)}
        case list() | tuple():
            return [_encode_parameter(item) for item in value]
    raise TypeError(f"A message parameter cannot have the type {type(value).__name__}.")


def _render_parameter(value: Any, time_zone: str) -> Any:
    match value:
        case None:
            return "–"
        case bool():
            return gettext("yes") if value else gettext("no")
        case list():
            return ", ".join(str(_render_parameter(item, time_zone)) for item in value)
        case {"datetime": text}:
            return format_zoned_datetime(datetime.fromisoformat(text), ZoneInfo(time_zone))
        case {"msgid": msgid}:
            return gettext(msgid)
        case {"capfirst": wrapped}:
            return capfirst(_render_parameter(wrapped, time_zone))
        case {"code": _}:
            return render_message(value, time_zone)
    return value
