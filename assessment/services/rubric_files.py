"""Importing a rubric for checking, and exporting one."""

from dataclasses import asdict, dataclass

from django.core.files.uploadedfile import UploadedFile
from django.utils.text import slugify
from django.utils.translation import gettext as _

from assessment.formats.rubrics import RUBRIC_FILE_LIMITS, build_rubric_columns, read_rubric
from assessment.models import Rubric, Task
from assessment.selectors.exports import ExportFile
from assessment.selectors.rubrics import RubricCriterion, get_criteria, get_current_rubric, serialize_criteria
from assessment.services.rubric_rules import MAX_CRITERION_COUNT, MAX_LEVEL_COUNT, check_criteria
from courses.exceptions import ActionError
from courses.tabular import TableError, write_csv, write_xlsx
from courses.tabular.exceptions import quote_value


@dataclass(frozen=True)
class RubricPreview:
    name: str
    criteria: list[RubricCriterion]
    notices: list[str]
    # Why `set_rubric` would refuse `criteria` as they are, or "".
    error: str


def preview_rubric_import(*, file: UploadedFile | None = None, text: str = "") -> RubricPreview:
    """Read `file` or the pasted `text`, and store nothing. Raise `TableError` if it cannot be edited."""
    if bool(text.strip()) == bool(file):
        raise ActionError(_("Either choose a file or paste a table."))
    name = (file.name or "") if file else _("The pasted table")
    rubric_file = read_rubric(file.read(RUBRIC_FILE_LIMITS.max_size + 1) if file else text, name=name)
    criteria = get_criteria(Rubric(criteria=[asdict(criterion) for criterion in rubric_file.criteria]))
    if len(criteria) > MAX_CRITERION_COUNT:
        cause = _("There are %(count)d criteria, and a rubric can have at most %(limit)d.")
        raise TableError(name, cause % {"count": len(criteria), "limit": MAX_CRITERION_COUNT})
    for criterion in criteria:
        if len(criterion.levels) > MAX_LEVEL_COUNT:
            cause = _("%(title)s has more than %(limit)d levels.")
            raise TableError(name, cause % {"title": quote_value(criterion.title), "limit": MAX_LEVEL_COUNT})
    try:
        check_criteria(criteria)
    except ActionError as error:
        return RubricPreview(name, criteria, rubric_file.notices, str(error))
    return RubricPreview(name, criteria, rubric_file.notices, "")


def export_rubric(task: Task, *, file_format: str) -> ExportFile:
    columns = build_rubric_columns(serialize_criteria(get_criteria(get_current_rubric(task))))
    data = write_xlsx({"Rubric": columns}) if file_format == "xlsx" else write_csv(columns)
    stem = slugify(f"{task.title[:60]} rubric", allow_unicode=True)
    return ExportFile(f"{stem}.{file_format}", data)
