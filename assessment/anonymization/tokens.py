"""Opaque identifiers, each an HMAC of one review's random token under the site's secret key.

A learner can neither compute one nor link two of them to the same person.
"""

from uuid import UUID

from django.utils.crypto import salted_hmac

_LABEL_ALPHABET = "BCDFGHJKLMNPRSTVWXZ"


def compute_hmac_token(purpose: str, *parts: object) -> str:
    """Return an HMAC-SHA256 of `parts` as 64 hexadecimal digits."""
    return salted_hmac(f"learning.{purpose}", ":".join(map(str, parts)), algorithm="sha256").hexdigest()


def compute_report_label(token: UUID | str) -> str:
    """Return a label such as K472, which is short enough to quote and independent of other reviews."""
    letter, digits = divmod(int(compute_hmac_token("label", token), 16), 1000)
    return f"{_LABEL_ALPHABET[letter % len(_LABEL_ALPHABET)]}{digits:03}"


def compute_report_version_key(token: UUID, version_id: int) -> str:
    return compute_hmac_token("version", token, version_id)[:24]


def compute_comment_key(token: UUID) -> str:
    return compute_hmac_token("comment", token)[:24]
