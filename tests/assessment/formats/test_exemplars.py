import pytest

from assessment.formats.exemplars import read_exemplar_ratings
from assessment.formats.ratings import read_ratings
from courses.tabular import UPLOAD_LIMITS, TableError

RATINGS = read_ratings("task,author,rater,score\nt1,a,b,3\nt1,b,a,4\nt2,a,b,2\n", name="r", scale=(1, 5))


def read_rows(*rows):
    text = "\n".join(["task,exemplar,rater,score,staff_score", *rows])
    return read_exemplar_ratings(text, name="exemplars.csv", ratings=RATINGS, limits=UPLOAD_LIMITS)


def test_an_exemplar_is_identified_by_its_task_and_name():
    exemplars = read_rows("t2,x,A,1,2", "t1,x,b,5,4", "t1,x,a,3,4")
    assert exemplars.exemplar_task.tolist() == [0, 1] and exemplars.staff_score.tolist() == [4, 2]
    assert exemplars.rater.tolist() == [0, 1, 0] and exemplars.score.tolist() == [3, 5, 1]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("t3,x,b,3,4", "do not have this task"),
        ("t1,x,c,3,4", "do not have this rater"),
        ("t1,x,b,,4", "is blank"),
        ("t1,x,b,3,5", "another staff score"),
        ("t1,x,b,6,4", "The score 6 is outside"),
        ("t1,y,b,3,0", "The staff score 0 is outside"),
        ("t1,x,a,2,4", "conflicts"),
    ],
)
def test_an_invalid_row_is_rejected(row, message):
    with pytest.raises(TableError, match=message):
        read_rows("t1,x,a,3,4", row)
