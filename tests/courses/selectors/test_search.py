import pytest

from courses.models import Course
from courses.selectors.search import filter_by_search
from tests.support.factories import make_roster_entry

NAMES = [
    *("Zoë Hart", "José García", "Rene\u0301e Roy", "Jörg Strauß", "Søren Łaski", "Işıl İnan", "Nguyễn Đức"),
    *("Σοφία Παππάς", "Пётр Иванов", "王小明", "김민준", "Sean O’Neil", "Ann (a.k.a. [Jo]) 100%\\^"),
]


@pytest.fixture
def members(db):
    course = Course.objects.create(title="Physics")
    for index, name in enumerate(NAMES):
        make_roster_entry(course, name=name, section="Lab A and Études" if index == 0 else "Lab B")
    return course.members.order_by("pk")


@pytest.mark.parametrize(
    ("text", "expected_index"),
    [
        *[("zoe", 0), ("etudes", 0), ("lab a", 0), ("GARCÍA", 1), ("Jose  garcia", 1), ("renée", 2)],
        *[("STRAUSS", 3), ("strauß", 3), ("soren laski", 4), ("isil inan", 5), ("nguyen duc", 6)],
        *[("ΣΟΦΙΑ ΠΑΠΠΑΣ", 7), ("петр", 8), ("小明", 9), ("민준", 10), ("o'neil", 11)],
        *[(text, 12) for text in (".", "(", "[jo]", "%", "\\", "^", "an\0n")],
    ],
)
def test_search_ignores_case_and_accents_and_matches_punctuation_literally(members, text, expected_index):
    assert [member.name for member in filter_by_search(members, text)] == [NAMES[expected_index]]


@pytest.mark.parametrize("text", [".*", "_", "-", "&&", "😀", "ss" * 500, "ﷺ" * 200, "a e " * 100])
def test_search_without_a_match_returns_no_rows(members, text):
    assert not filter_by_search(members, text).exists()


def test_blank_search_returns_every_row(members):
    assert filter_by_search(members, " ").count() == len(NAMES)
