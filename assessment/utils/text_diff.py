"""A word-level difference of two texts, with a bound on the work that does not depend on their content."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import Match, SequenceMatcher
from itertools import accumulate, groupby, pairwise
from typing import Literal, NamedTuple

# Thai, Lao, Myanmar, Khmer, kana and Han are written without spaces, so each character is a token.
_UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u30ff\u3400-\u9fff\uf900-\ufaff\uff66-\uff9f"
_UNSPACED += r"\U00020000-\U0003ffff"
# Accents and Indic vowel signs, which `\w` does not match, and variation selectors.
_MARKS = r"\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff\u3099\u309a\ufe00-\ufe0f"
_MARKS += r"\u0e31\u0e34-\u0e3a\u0e47-\u0e4e"
_TOKEN_PATTERN = re.compile(rf"(?:[^\W{_UNSPACED}][{_MARKS}]*)+|\s+|.[{_MARKS}]*", re.DOTALL)
# The length, in tokens, of the sequences that anchor the alignment.
ANCHOR_LENGTH = 6
# The number of token comparisons that one difference may take between its anchors.
MAX_COMPARISON_COUNT = 2_000_000
# A shorter common run between two changes is mostly coincidence, and is shown as part of the change.
MIN_COMMON_TOKEN_COUNT = 2


class DiffSegment(NamedTuple):
    kind: Literal["equal", "deleted", "inserted"]
    text: str


@dataclass(frozen=True)
class TextDiff:
    """The equal and deleted segments concatenate to the old text, the equal and inserted ones to the new."""

    segments: tuple[DiffSegment, ...]
    # `MAX_COMPARISON_COUNT` was reached, so some passages are shown as replaced whole.
    is_coarse: bool

    @property
    def has_changes(self) -> bool:
        return any(segment.kind != "equal" for segment in self.segments)


def compute_text_diff(old_text: str, new_text: str) -> TextDiff:
    """Align the texts on the sequences that occur once in each, and run difflib between those anchors."""
    old, new = _TOKEN_PATTERN.findall(old_text), _TOKEN_PATTERN.findall(new_text)
    matcher = _BudgetedMatcher()
    matches = []
    for (old_anchor, new_anchor), (old_end, new_end) in pairwise(
        [(-1, -1), *_find_anchors(old, new), (len(old), len(new))]
    ):
        old_start, new_start = old_anchor + 1, new_anchor + 1
        matches += [
            (old_start + old_index, new_start + new_index)
            for old_index, new_index in matcher.match_tokens(old[old_start:old_end], new[new_start:new_end])
        ]
        matches.append((old_end, new_end))
    return TextDiff(tuple(_build_segments(old, new, matches[:-1])), matcher.is_exhausted)


def _find_anchors(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """Return the longest increasing chain of (old index, new index) of unique sequences: a patience diff."""
    old_indexes, new_indexes = _index_unique_sequences(old), _index_unique_sequences(new)
    candidates = [(index, new_indexes[key]) for key, index in old_indexes.items() if key in new_indexes]
    # The lowest new index that ends a chain of each length, and the length of each candidate's chain.
    tails: list[int] = []
    lengths = []
    for _old_index, new_index in candidates:
        length = bisect_left(tails, new_index)
        tails[length : length + 1] = [new_index]
        lengths.append(length + 1)
    chain: list[tuple[int, int]] = []
    for candidate, length in zip(reversed(candidates), reversed(lengths), strict=True):
        if length == len(tails) - len(chain):
            chain.append(candidate)
    return chain[::-1]


def _index_unique_sequences(tokens: Sequence[str]) -> dict[tuple[str, ...], int]:
    sequences = list(zip(*(tokens[offset:] for offset in range(ANCHOR_LENGTH)), strict=False))
    counts = Counter(sequences)
    return {sequence: index for index, sequence in enumerate(sequences) if counts[sequence] == 1}


class _BudgetedMatcher(SequenceMatcher[str]):
    """difflib takes cubic time at worst. This finds no more matches after `MAX_COMPARISON_COUNT`."""

    def __init__(self) -> None:
        super().__init__(str.isspace, autojunk=False)
        self.is_exhausted = False
        self._remaining_count = MAX_COMPARISON_COUNT
        self._cumulative_costs = [0]

    def match_tokens(self, old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int, int]]:
        """Yield the (old index, new index) of each matched token, in increasing order."""
        prefix_length = _count_common_prefix(old, new)
        yield from ((index, index) for index in range(prefix_length))
        suffix_length = _count_common_prefix(old[prefix_length:][::-1], new[prefix_length:][::-1])
        old_middle, new_middle = (
            tokens[prefix_length : len(tokens) - suffix_length] for tokens in (old, new)
        )
        if old_middle and new_middle:
            counts = Counter(token for token in new_middle if not token.isspace())
            self._cumulative_costs = [0, *accumulate(1 + counts[token] for token in old_middle)]
            self.set_seqs(old_middle, new_middle)
            for old_start, new_start, size in self.get_matching_blocks():
                offsets = range(prefix_length, prefix_length + size)
                yield from ((old_start + offset, new_start + offset) for offset in offsets)
        yield from ((len(old) - offset, len(new) - offset) for offset in range(suffix_length, 0, -1))

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> Match:
        cost = self._cumulative_costs[-1 if ahi is None else ahi] - self._cumulative_costs[alo]
        if cost > self._remaining_count:
            self.is_exhausted = True
            return Match(alo, blo, 0)
        self._remaining_count -= cost
        return super().find_longest_match(alo, ahi, blo, bhi)


def _count_common_prefix(old: Sequence[str], new: Sequence[str]) -> int:
    differences = (index for index, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1])
    return next(differences, min(len(old), len(new)))


def _build_segments(
    old: Sequence[str], new: Sequence[str], matches: Sequence[tuple[int, int]]
) -> Iterator[DiffSegment]:
    def build_change(old_end: int, new_end: int) -> Iterator[DiffSegment]:
        if old_index < old_end:
            yield DiffSegment("deleted", "".join(old[old_index:old_end]))
        if new_index < new_end:
            yield DiffSegment("inserted", "".join(new[new_index:new_end]))

    old_index = new_index = 0
    # Consecutive matches have the same offsets from their position in `matches`.
    for _offsets, group in groupby(
        enumerate(matches), lambda item: (item[1][0] - item[0], item[1][1] - item[0])
    ):
        run = [match for _position, match in group]
        old_start, new_start = run[0]
        tokens = old[old_start : old_start + len(run)]
        is_at_edge = run[0] == (0, 0) or run[-1] == (len(old) - 1, len(new) - 1)
        if is_at_edge or len(tokens) >= MIN_COMMON_TOKEN_COUNT or "\n" in tokens[0]:
            yield from build_change(old_start, new_start)
            yield DiffSegment("equal", "".join(tokens))
            old_index, new_index = old_start + len(run), new_start + len(run)
    yield from build_change(len(old), len(new))
