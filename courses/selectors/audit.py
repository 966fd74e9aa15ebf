"""Searching a course's audit log."""

import json
import re

from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from courses.models import AuditEntry, Course
from courses.selectors.search import build_search_pattern, clean_search_text, filter_by_search


def search_audit_entries(course: Course, entries: QuerySet[AuditEntry], text: str) -> QuerySet[AuditEntry]:
    """Keep the `entries` whose rendered message, reason, actor or member contains `text`."""
    if not clean_search_text(text):
        return entries
    pattern = re.compile(build_search_pattern(text))

    def is_match(entry: AuditEntry) -> bool:
        return bool(pattern.search(entry.text) or pattern.search(entry.reason_text))

    # Most entries repeat a message, so only the distinct ones are rendered.
    entries = entries.annotate(message_json=Cast("message", TextField()))
    matches = [
        message_json
        for message_json in entries.order_by().values_list("message_json", flat=True).distinct()
        if is_match(AuditEntry(course=course, message=json.loads(message_json)))
    ]
    field_matches = filter_by_search(entries, text, ["reason", "actor__name", "member__name"])
    return entries.filter(message_json__in=matches) | field_matches
