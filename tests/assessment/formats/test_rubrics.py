from dataclasses import asdict
from random import Random

import pytest

from assessment.formats.rubric_levels import ParsedLevel
from assessment.formats.rubrics import ParsedCriterion, build_rubric_columns, read_rubric
from courses.tabular import TableError, convert_rows_to_columns, write_csv, write_xlsx

CANVAS_HEADER = "Rubric Name,Criteria Name,Criteria Description,Criteria Enable Range" + (
    ",Rating Name,Rating Description,Rating Points" * 3
)
EXPECTED_LEVELS = [ParsedLevel("Poor", "Vague", 1), ParsedLevel("Excellent", "Clear", 4)]
# Texts that a spreadsheet or the grid reader could take for something else.
AMBIGUOUS_TEXTS = [
    *("Total", "Points", "Good (4)", "Thesis (30%)", "4", "1,000", "-", "n/a", "Level 2", "−2 Bad", "構成"),
    *("=SUM(A1)", "'quoted", '"a", b; c', "+1 Good", "@home", "Criterion", "---", "x\ty", "007"),
]


def read_criteria(text):
    return read_rubric(text, name="rubric.csv").criteria


def get_labels(criterion):
    return [level.label for level in criterion.levels]


@pytest.mark.parametrize(
    "text",
    [
        "Criterion,Excellent (4),Poor (1)\nThesis,Clear,Vague",
        "Essay rubric\n\n;Poor [1 pt];Excellent [4 pts]\nThesis;Vague;Clear",
        "Criteria\t4 - Excellent\t1 - Poor\nThesis\tClear\tVague",
        "Criteria,Excellent 4 points,Poor 1 point,Score\nThesis,Clear,Vague,\nTotal,,,4",
        "Excellent (4),Poor (1),Criterion,Checked by\nClear,Vague,Thesis,me",
        "#,Criterion,4 Excellent,1 Poor\n1,Thesis,Clear,Vague",
        "Criterion,Excellent (3-4),Poor (0–1)\nThesis,Clear,Vague",
        "Criterion,Excellent,Poor\nThesis,Clear (4),Vague (1)",
        "Criterion,Excellent,Poor\nThesis,4 pts: Clear,1 pt: Vague",
        "Criterion,Excellent,Poor\nPoints,4,1\nThesis,Clear,Vague",
        "Criterion,Excellent,Poor\nThesis,Clear,Vague\n,4,1",
        "Criterion,Excellent,Points,Poor,Points\nThesis,Clear,4,Vague,1",
        "Criterion,Level 1,Level 2\nThesis,Excellent (4): Clear,Poor (1): Vague",
        'Criteria,Ratings,\nThesis,"4 pts Excellent\nClear","1 pts Poor\nVague"',
        "Criterion,Level,Points,Description\nThesis,Excellent,4,Clear\n,Poor,1,Vague",
        f"{CANVAS_HEADER}\nEssay,Thesis,,false,Excellent,Clear,4,Poor,Vague,1",
    ],
)
def test_each_layout_gives_the_same_rubric(text):
    assert read_criteria(text) == [ParsedCriterion("Thesis", EXPECTED_LEVELS)]


def test_a_canvas_file_gives_its_first_rubric():
    rubric_file = read_rubric(
        f"{CANVAS_HEADER}\n"
        "Essay,Thesis,States a claim,true,Full,,10,Partial,,5.5,None,,0\n"
        ",Sources,,false,Full,,5,None,,0,,,\n"
        "Poster,Layout,,false,Full,,5,None,,0,,,",
        name="canvas.csv",
    )
    thesis, sources = rubric_file.criteria
    assert (thesis.description, [level.points for level in thesis.levels]) == ("States a claim", [0, 5.5, 10])
    assert get_labels(sources) == ["None", "Full"]
    assert "Only the first rubric, 'Essay'" in rubric_file.notices[0] and "range" in rubric_file.notices[1]


@pytest.mark.parametrize(
    ("header", "expected_labels", "is_assumed"),
    [
        ("Exemplary,Proficient,Beginning", ["Beginning", "Proficient", "Exemplary"], False),
        ("Weak,Fair,Strong", ["Weak", "Fair", "Strong"], False),
        ("Level 1,Level 2,Level 3", ["Level 1", "Level 2", "Level 3"], False),
        ("+1 Up,0 Level,−1 Down", ["−1 Down", "0 Level", "+1 Up"], False),
        ("Gold,Silver,Bronze", ["Bronze", "Silver", "Gold"], True),
    ],
)
def test_levels_without_points_are_ordered_by_name_or_with_a_notice(header, expected_labels, is_assumed):
    rubric_file = read_rubric(f"Criterion,{header}\nSources,5 sources,3 sources,1 source", name="rubric.csv")
    (criterion,) = rubric_file.criteria
    assert get_labels(criterion) == expected_labels
    assert {level.points for level in criterion.levels} == {None}
    assert bool(rubric_file.notices) == is_assumed


@pytest.mark.parametrize(
    ("text", "expected_weights"),
    [
        ("Criterion,Weight,Good (4),Poor (1)\nA,x2,a,b\nB,1,a,b", [2, 1]),
        ("Criterion,Weight,Good (4),Poor (1)\nA,60%,a,b\nB,40%,a,b\nTotal,100%,,", [15, 10]),
        ("Criterion,Weight,Good (4),Poor (1)\nA,0.6,a,b\nB,0.4,a,b", [15, 10]),
        ("Criterion,Good (4),Poor (1)\nA (60%),a,b\nB (40%),a,b", [15, 10]),
        ("Criterion,Weight,Good,Poor\nA,60%,a (60),b (0)\nB,40%,a (40),b (0)", [1, 1]),
        ("Criterion,Good,Poor,Max points\nA,a (10),b (0),10\nB,a (5),b (0),5 pts", [1, 1]),
        ("Criterion;Good;Poor;Weight\nA;a;b;2,5\nB;a;b;1", [2.5, 1]),
    ],
)
def test_a_stated_worth_is_not_multiplied_by_the_points(text, expected_weights):
    criteria = read_criteria(text)
    assert [(row.title, row.weight) for row in criteria] == list(zip("AB", expected_weights, strict=True))


def test_empty_cells_rows_and_columns():
    text = "Criterion,Good (2),Fair (1),Missing (0)\nA,a,b,\nB,a,,\nWhat would you change?,,,"
    rubric_file = read_rubric(text, name="rubric.csv")
    assert list(map(get_labels, rubric_file.criteria)) == [
        ["Missing", "Fair", "Good"],
        ["Missing", "Good"],
        [],
    ]
    assert len(rubric_file.notices) == 2
    assert get_labels(read_criteria("Criterion,Good,Poor\nA,,")[0]) == ["Poor", "Good"]


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("Criterion\nThesis", "No levels were found"),
        ("1,2\n3,4", "No column has the criteria"),
        ("Criterion,Good,Poor\nA,a,b\n,c,d", "row 3: The criterion has no title"),
        ("Criterion,Weight,Good,Poor\nA,heavy,a,b", "row 2: 'heavy' in the column 'Weight' is not a number"),
        ("Criterion,Weight,Good,Poor\nA,1,a,b\nB,,a,b", "row 3: The column 'Weight' has no number"),
        ("Criterion,Good,Poor\nA,a,b\n,4,", "row 3: Give points for each level"),
    ],
)
def test_an_unusable_file_is_refused_with_its_cause(text, expected_message):
    with pytest.raises(TableError, match=expected_message):
        read_criteria(text)


def generate_criteria(random):
    has_points, criteria = random.random() < 0.5, []
    for index in range(random.randint(1, 6)):
        level_count = random.randint(2, 10) if index == 0 or random.random() < 0.7 else 0
        points = sorted(random.sample(range(100_000), level_count))
        levels = [
            ParsedLevel(
                label, random.choice(["", "One\nTwo", *AMBIGUOUS_TEXTS]), value / 100 if has_points else None
            )
            for label, value in zip(random.sample(AMBIGUOUS_TEXTS, level_count), points, strict=True)
        ]
        title, description = random.choice(AMBIGUOUS_TEXTS), random.choice(["", *AMBIGUOUS_TEXTS])
        weight = random.choice([1, 0.5, 1.125, 50, 8.333333])
        criteria.append(ParsedCriterion(title, levels, description, weight, random.choice([0, 40])))
    return criteria


@pytest.mark.parametrize("write", [write_csv, lambda columns: write_xlsx({"Rubric": columns})])
def test_random_rubrics_read_back_unchanged(write):
    for seed in range(40):
        criteria = generate_criteria(Random(seed))
        rubric_file = read_rubric(write(build_rubric_columns(list(map(asdict, criteria)))), name="rubric")
        assert (rubric_file.criteria, rubric_file.notices) == (criteria, []), seed


def test_random_grids_give_each_level_its_points_in_any_column_order():
    for seed in range(60):
        random = Random(seed)
        labels = random.sample(["Gold", "Very good", "Poor", "優", "Needs work"], random.randint(2, 5))
        points = sorted(value / 2 for value in random.sample(range(40), len(labels)))
        levels = [
            ParsedLevel(label, f"Cites {seed}, or more", value)
            for label, value in zip(labels, points, strict=True)
        ]
        shuffled = random.sample(levels, len(levels))
        template = random.choice(["{} ({:g})", "{} [{:g} pts]", "{1:g} points: {0}", "{1:g} - {0}"])
        header, cells = [level.label for level in shuffled], [level.description for level in shuffled]
        target = random.choice([header, cells])
        target[:] = [
            template.format(text, level.points) for text, level in zip(target, shuffled, strict=True)
        ]
        columns = convert_rows_to_columns([random.choice(["", "Criteria"]), *header], [["Thesis", *cells]])
        assert read_criteria(write_csv(columns)) == [ParsedCriterion("Thesis", levels)], seed
