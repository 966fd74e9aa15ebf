import random
from difflib import SequenceMatcher

import pytest

from assessment.services.reports import MAX_REPORT_LENGTH
from assessment.utils import text_diff
from assessment.utils.text_diff import compute_text_diff

MARKERS = {"equal": "{}", "deleted": "[-{}-]", "inserted": "[+{}+]"}


def format_diff(old_text, new_text):
    return "".join(
        MARKERS[kind].format(text) for kind, text in compute_text_diff(old_text, new_text).segments
    )


def assert_reconstructs(diff, old_text, new_text):
    assert "".join(text for kind, text in diff.segments if kind != "inserted") == old_text
    assert "".join(text for kind, text in diff.segments if kind != "deleted") == new_text


@pytest.mark.parametrize(
    ("old_text", "new_text", "expected"),
    [
        ("The cat sat on the mat.", "The cats sat on a mat.", "The [-cat-][+cats+] sat on [-the-][+a+] mat."),
        ("It is very old news.", "It is quite recent news.", "It is [-very old-][+quite recent+] news."),
        ("私は猫が好きです。", "私は犬が好きです。", "私は[-猫-][+犬+]が好きです。"),
        ("我们今天去学校。", "我们明天去图书馆。", "我们[-今-][+明+]天去[-学校-][+图书馆+]。"),
        ("私はPythonが好き", "私はRustが好き", "私は[-Python-][+Rust+]が好き"),
        ("यह किताब अच्छी है", "यह किताबें अच्छी है", "यह [-किताब-][+किताबें+] अच्छी है"),
        ("", "New text", "[+New text+]"),
        ("Same", "Same", "Same"),
        ("", "", ""),
    ],
)
def test_marks_changed_words_and_characters(old_text, new_text, expected):
    assert format_diff(old_text, new_text) == expected


def test_segments_reconstruct_both_texts():
    rng = random.Random(0)
    pieces = ["a", "bc", " ", " ", "\n", "猫", "。", "é", "e\u0301", "😀"]
    for _ in range(300):
        old_pieces = rng.choices(pieces, k=rng.randrange(80))
        new_pieces = [
            piece if rng.random() < 0.8 else rng.choice(pieces) * rng.randrange(3) for piece in old_pieces
        ]
        split_index = rng.randrange(len(new_pieces) + 1)
        old_text, new_text = "".join(old_pieces), "".join(new_pieces[split_index:] + new_pieces[:split_index])
        assert_reconstructs(compute_text_diff(old_text, new_text), old_text, new_text)


def test_longest_report_keeps_character_level_changes():
    rng = random.Random(0)
    old_text = "".join(chr(0x4E00 + rng.randrange(500)) for _ in range(MAX_REPORT_LENGTH))
    new_text = "".join("あ" if index % 100 == 50 else character for index, character in enumerate(old_text))

    diff = compute_text_diff(old_text, new_text)

    assert not diff.is_coarse
    assert [text for kind, text in diff.segments if kind == "inserted"] == ["あ"] * 1000


def test_repetitive_text_stays_within_the_comparison_limit(monkeypatch):
    comparison_counts, find_longest_match = [], SequenceMatcher.find_longest_match

    def count_comparisons(matcher, old_start, old_end, *new_range):
        comparison_counts.append(
            sum(len(matcher.b2j.get(token, ())) for token in matcher.a[old_start:old_end])
        )
        return find_longest_match(matcher, old_start, old_end, *new_range)

    monkeypatch.setattr(SequenceMatcher, "find_longest_match", count_comparisons)
    monkeypatch.setattr(text_diff, "MAX_COMPARISON_COUNT", 100_000)
    old_text, new_text = "あい" * 200, "いああ" * 130

    diff = compute_text_diff(old_text, new_text)

    assert diff.is_coarse and 0 < sum(comparison_counts) <= 100_000
    assert_reconstructs(diff, old_text, new_text)
