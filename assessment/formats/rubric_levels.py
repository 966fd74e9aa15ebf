"""Finding the points in a rubric's cells, and the direction in which its levels run."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from courses.tabular.cells import fold_to_alphanumeric

_NUMBER = r"\d{1,4}(?:[.,]\d{1,2})?"
_POINTS = rf"(?P<first>{_NUMBER})(?: ?%? ?(?:[-–—]|to) ?>? ?(?P<second>{_NUMBER}))?"
_UNIT = r" ?(?:(?:points?|pts?|marks?|punkte?|puntos?)\b\.?|%|点|分)"
_SEPARATORS = " \t\r\n:–—-="
# In order of priority. These are points wherever they occur: "4", "Good (4)", "4 pts: Good", "4 - Good".
_EXPLICIT_PATTERNS = (
    rf"^{_POINTS}(?:{_UNIT})?$",
    rf"[(\[（] ?{_POINTS}{_UNIT} ?[)\]）]",
    rf"^{_POINTS}{_UNIT}(?<!%)",
    rf"(?<![\d.,]){_POINTS}{_UNIT}(?<!%)$",
    rf"[(\[（] ?{_POINTS} ?[)\]）]",
    rf"^{_POINTS}(?= ?[:=\r\n]| [-–—] )",
)
# In a description, "4 sources" is prose. In a header, "4 Good" and "Good 4" are points.
_HEADER_PATTERNS = (
    *_EXPLICIT_PATTERNS,
    rf"^{_POINTS}(?:{_UNIT}|\.)?(?=[\s–—-])",
    rf"(?<=[\s:=]){_POINTS}(?:{_UNIT})?$",
)
_NUMBERED_LABEL = re.compile(r"(?:level|rating|band|column) ?(\d{1,2})", re.IGNORECASE)
# Common level names, from the lowest rank to the highest. A label matches by its prefix.
_LABEL_PREFIXES_BY_RANK = (
    "no missing absent incomplete fail bad unacceptable unsatisfactory inadequate insufficient doesnot",
    "poor weak beginn novice emerging limited below needs low minimal",
    "fair developing approach basic partial adequate average satisfactory acceptable pass some medium",
    "good proficient competent meets met accomplished credit yes complete",
    "verygood strong high advanced distinction",
    "excellent exemplary outstanding exceed exceptional master expert distinguished",
)


@dataclass
class ParsedLevel:
    label: str
    description: str = ""
    points: float | None = None


@dataclass(frozen=True)
class PointsMatch:
    """Points in a cell, with the text on either side. A range gives its upper end."""

    points: float
    is_range: bool
    before: str
    after: str

    @property
    def remaining_text(self) -> str:
        return f"{self.before} {self.after}".strip()


def find_points(texts: Sequence[str], *, is_header: bool = False) -> list[PointsMatch] | None:
    """Return the points in each of `texts`, or None unless all have some."""
    if is_header and any(map(is_numbered_label, texts)):
        return None
    patterns = _HEADER_PATTERNS if is_header else _EXPLICIT_PATTERNS
    matches = [match for text in texts if (match := _match_points(text, patterns))]
    return matches if matches and len(matches) == len(texts) else None


def is_numbered_label(text: str) -> bool:
    return _NUMBERED_LABEL.fullmatch(text) is not None


def infer_ascending_order(labels: Sequence[str]) -> bool | None:
    """Return whether `labels` run from the lowest level to the highest, or None if they do not say."""
    ranks = [rank for label in labels if (rank := _get_label_rank(label)) is not None]
    directions = {first < second for first, second in pairwise(ranks) if first != second}
    return directions.pop() if len(directions) == 1 else None


def _match_points(text: str, patterns: Sequence[str]) -> PointsMatch | None:
    for pattern in patterns:
        if match := re.search(pattern, text, re.IGNORECASE):
            numbers = [float(number.replace(",", ".")) for number in match.groups() if number]
            before, after = text[: match.start()], text[match.end() :]
            return PointsMatch(
                max(numbers), len(numbers) > 1, before.rstrip(_SEPARATORS), after.lstrip(_SEPARATORS + ".")
            )
    return None


def _get_label_rank(label: str) -> int | None:
    if match := _NUMBERED_LABEL.fullmatch(label) or re.match(r"([-−+]?\d{1,4})\b", label):
        return int(match[1].replace("−", "-"))
    key = fold_to_alphanumeric(label)
    ranks = (
        rank
        for rank, prefixes in reversed(list(enumerate(_LABEL_PREFIXES_BY_RANK)))
        if key.startswith(tuple(prefixes.split()))
    )
    return next(ranks, None)
