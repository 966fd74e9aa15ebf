"""Tags and filters that every template can use."""

from collections.abc import Sequence
from datetime import datetime
from html import escape
from typing import Any

from django import template
from django.template import RequestContext
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

from courses.formats.dates import format_course_datetime
from courses.forms.listing import Listing
from courses.models import Course
from courses.utils.markup import render_markdown
from courses.utils.stored_messages import render_message

register = template.Library()
register.filter("markdown", render_markdown)
register.filter("render_message", render_message)


@register.filter("when")
def format_timestamp(timestamp: datetime | None, course: Course) -> str:
    return format_course_datetime(timestamp, course) if timestamp else "–"


@register.filter("number")
def format_number(value: float | None, decimal_places: int = 2) -> str:
    """Render a missing value as a dash, to distinguish it from zero."""
    return "–" if value is None or value == "" else f"{value:z.{decimal_places}f}"


@register.simple_tag(takes_context=True)
def tab(context: RequestContext, label: str, url_name: str, *args: Any, current: bool = False) -> SafeString:
    url = reverse(url_name, args=args)
    aria_attribute = mark_safe(' aria-current="page"') if current or context.request.path == url else ""
    return format_html('<a href="{}"{}>{}</a>', url, aria_attribute, label)


@register.inclusion_tag("parts/sort_header.html", takes_context=True)
def sort_header(
    context: RequestContext, listing: Listing, key: str, label: str, numeric: bool = False
) -> dict[str, Any]:
    direction = {key: "ascending", f"-{key}": "descending"}.get(listing.sort)
    return {
        "request": context.request,
        "label": label,
        "numeric": numeric,
        "direction": direction,
        "next_sort": f"-{key}" if direction == "ascending" else key,
    }


@register.simple_tag
def table_row(cells: Sequence[str | float | None]) -> SafeString:
    """Escape the cells directly: `format_html` would dominate the rendering time of a page with charts."""
    texts = (
        format_number(cell) if cell is None or isinstance(cell, float) else escape(str(cell))
        for cell in cells
    )
    return mark_safe(f"<tr><td>{'</td><td>'.join(texts)}</td></tr>")
