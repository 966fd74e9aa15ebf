"""Substring search that ignores case and accents, with the same results on SQLite and PostgreSQL.

SQLite's LIKE folds only ASCII, PostgreSQL's depends on the locale, and `unaccent` needs an extension. So the
search text becomes a regular expression that lists every variant of each letter.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import chain
from typing import Any, TypeVar

from django.db.models import Q, QuerySet

QuerySetT = TypeVar("QuerySetT", bound=QuerySet[Any, Any])

MAX_SEARCH_LENGTH = 200
MEMBER_SEARCH_FIELDS = (
    "name",
    "email",
    "student_id",
    "username",
    "roster_labels__section",
    "roster_labels__team",
)

# Combining accents of the Latin, Greek and Cyrillic scripts, and Arabic vowel marks.
_ACCENT = "[\u0300-\u036f\u064b-\u065f]"
# Characters that have no Unicode decomposition.
_BASE_LETTERS = str.maketrans(
    dict(zip("øłđðħŧı‘’ʻʼ‐–", "olddhti''''--", strict=True)) | {"æ": "ae", "œ": "oe", "þ": "th"}
)
_TOKEN = re.compile("ss|ae|oe|th|.")


def get_member_search_fields(relation: str) -> list[str]:
    """Return MEMBER_SEARCH_FIELDS as lookups through the foreign key `relation`."""
    return [f"{relation}__{field}" for field in MEMBER_SEARCH_FIELDS]


def clean_search_text(text: str) -> str:
    return text.replace("\0", "").strip()[:MAX_SEARCH_LENGTH]


def filter_by_search(
    queryset: QuerySetT, text: str, fields: Sequence[str] = MEMBER_SEARCH_FIELDS
) -> QuerySetT:
    """Keep the rows in which any of `fields` contains `text`. Empty text keeps every row."""
    if not clean_search_text(text):
        return queryset
    pattern = build_search_pattern(text)
    return queryset.filter(Q(*((f"{field}__regex", pattern) for field in fields), _connector=Q.OR))


def build_search_pattern(text: str) -> str:
    words = _fold_text(clean_search_text(text)).split()
    return "".join(map(_build_token_pattern, _TOKEN.findall(" ".join(words))))


def _fold_text(text: str) -> str:
    decomposed = unicodedata.normalize("NFKD", text).casefold()
    return unicodedata.normalize("NFC", re.sub(_ACCENT, "", decomposed)).translate(_BASE_LETTERS)


def _build_token_pattern(token: str) -> str:
    if token == " ":
        return "[ \t\r\n\u00a0\u3000]+"
    variants = _get_variants().get(token, "")
    if len(token) == 2:
        return f"(?:{''.join(map(_build_token_pattern, token))}|[{variants}])"
    return f"[{re.escape(token + variants)}]{_ACCENT}*"


@cache
def _get_variants() -> dict[str, str]:
    """Map a folded text to the other characters that fold to it: alphabets, punctuation and wide forms."""
    variants: dict[str, str] = defaultdict(str)
    for character in map(chr, chain(range(0x21, 0x2020), range(0xFF01, 0xFFA0))):
        if (folded := _fold_text(character)) != character:
            variants[folded] += character
    return dict(variants)
