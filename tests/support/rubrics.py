"""A rubric with points, whose lowest levels earn 2 of 20."""

from dataclasses import replace

from django.core.files.uploadedfile import SimpleUploadedFile

from assessment.selectors.rubrics import RubricCriterion, RubricLevel, get_criteria, get_current_rubric


def build_criterion(title, points, **fields):
    levels = (RubricLevel(f"Level {number}", points=value) for number, value in enumerate(points, start=1))
    return RubricCriterion(title, tuple(levels), **fields)


def get_criteria_without_ids(task):
    return [replace(criterion, id=None) for criterion in get_criteria(get_current_rubric(task))]


def build_rubric_upload_data(_course_data=None):
    return {"file": SimpleUploadedFile("rubric.csv", b"Criterion,Good (4),Poor (1)\nThesis,Clear,Vague")}


THESIS = build_criterion("Thesis", [1, 2, 4], weight=2)
SOURCES = build_criterion("Sources", [0, 6, 12])
QUESTION = RubricCriterion("What would you change?", ())
