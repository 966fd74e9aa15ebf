"""Creating, updating, copying and deleting exemplars, and keeping them in step with the rubric."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from django.core.files.storage import default_storage
from django.db import transaction
from django.utils.translation import gettext as _

from assessment.messages.exemplars import EXEMPLAR_CREATED, EXEMPLAR_DELETED, EXEMPLAR_UPDATED
from assessment.models import Exemplar, ExemplarAnswer, Report, ReportFile, ReportVersion, Task
from assessment.models.exemplars import MAX_EXEMPLAR_TITLE_LENGTH
from assessment.selectors.answers import ReviewContent, serialize_content
from assessment.selectors.exemplars import (
    get_exemplar_version_values,
    get_exemplar_work,
    get_exemplars,
    get_staff_content,
    has_attempts,
)
from assessment.selectors.rubrics import (
    RubricCriterion,
    compute_rubric_score,
    get_criteria,
    get_current_rubric,
)
from assessment.services.marks import invalidate_marks
from assessment.services.report_files import (
    ReportUpload,
    compute_content_hash,
    copy_report_files,
    prepare_report_file,
    read_original,
    save_report_version,
    store_report_files,
)
from assessment.services.reports import MAX_REPORT_LENGTH
from assessment.services.review_content import ReviewInput, clean_rating
from assessment.services.validation import normalize_text
from courses.db.prepared_queries import refresh_instance
from courses.exceptions import ActionError
from courses.models import User
from courses.services.audit import record_audit_entry
from courses.utils.versions import check_version

MAX_EXEMPLAR_COUNT = 10


@dataclass(frozen=True)
class _Work:
    """An unsaved version with its files, and the contents to store by storage name."""

    version: ReportVersion
    files: list[ReportFile]
    contents: dict[str, bytes]


def create_exemplar(
    *,
    task: Task,
    actor: User | None,
    title: str,
    rating: ReviewInput,
    text: str = "",
    upload: ReportUpload | None = None,
) -> Exemplar:
    """Add Markdown text, a file or both, with staff's `rating`. Call it outside a transaction."""
    if task.is_imported:
        raise ActionError(_("A task with uploaded ratings has no rubric."))
    title, work = _clean_title(title), _prepare_work(text, upload)
    with store_report_files(work.contents, version=work.version), transaction.atomic():
        task.acquire_lock()
        if get_exemplars(task).count() >= MAX_EXEMPLAR_COUNT:
            raise ActionError(
                _("A task can have at most %(limit)d exemplars.") % {"limit": MAX_EXEMPLAR_COUNT}
            )
        content, score = clean_rating(rating, get_current_rubric(task))
        exemplar = Exemplar(report=Report.objects.create(task=task), title=title)
        _save_rating(exemplar, content, score)
        _save_work(exemplar, work)
        record_audit_entry(task.course, EXEMPLAR_CREATED(exemplar=exemplar, task=task), actor=actor)
    return exemplar


def update_exemplar(
    *,
    exemplar: Exemplar,
    actor: User | None,
    title: str,
    rating: ReviewInput,
    text: str = "",
    upload: ReportUpload | None = None,
    keep_file: bool = True,
    expected_version: str | None = None,
) -> None:
    """Replace every value. The work cannot change once it has an attempt. Call it outside a transaction."""
    task, seen_work = exemplar.report.task, ReportVersion.objects.filter(report=exemplar.pk).first()
    title, work = _clean_title(title), _prepare_work(text, upload, kept=seen_work if keep_file else None)
    with store_report_files(work.contents, version=work.version), transaction.atomic():
        task.acquire_lock()
        _reload_exemplar(exemplar)
        content, score = clean_rating(rating, get_current_rubric(task))
        stored_values = get_exemplar_version_values(exemplar)
        if stored_values == {
            "title": title,
            "work": work.version.sha256,
            "rating": serialize_content(content),
        }:
            return
        check_version(expected_version, stored_values)
        if work.version.sha256 != stored_values["work"]:
            if has_attempts(exemplar):
                raise ActionError(
                    _("Learners have started to rate this exemplar, so its text and file cannot change.")
                )
            if get_exemplar_work(exemplar) != seen_work:
                raise ActionError(_("Nothing was saved: this was changed after you opened it."))
            schedule_file_deletion([exemplar])
            # Without the old version, a form that was opened on it is refused.
            exemplar.report.versions.all().delete()
            _save_work(exemplar, work)
        if score != exemplar.staff_score and has_attempts(exemplar):
            invalidate_marks(task)
        exemplar.title = title
        _save_rating(exemplar, content, score)
        record_audit_entry(task.course, EXEMPLAR_UPDATED(exemplar=exemplar, task=task), actor=actor)


@transaction.atomic
def delete_exemplar(*, exemplar: Exemplar, actor: User | None) -> None:
    """Delete it with its attempts. Released marks stay as they are."""
    task = exemplar.report.task
    task.acquire_lock()
    _reload_exemplar(exemplar)
    if has_attempts(exemplar):
        invalidate_marks(task)
    record_audit_entry(task.course, EXEMPLAR_DELETED(exemplar=exemplar, task=task), actor=actor)
    purge_exemplars([exemplar])


@transaction.atomic
def purge_exemplars(exemplars: Iterable[Exemplar]) -> None:
    """Delete the rows and the stored files of `exemplars`."""
    schedule_file_deletion(exemplars)
    Report.objects.filter(exemplar__in=exemplars).delete()


def _reload_exemplar(exemplar: Exemplar) -> None:
    """Call with its task locked."""
    if not (stored_exemplar := Exemplar.objects.filter(pk=exemplar.pk).first()):
        raise ActionError(_("This exemplar has been deleted."))
    refresh_instance(exemplar, fresh=stored_exemplar)


def copy_exemplars(*, source: Task, target: Task) -> None:
    """Copy without attempts. `target` has a copy of the rubric. The copies share the stored files."""
    criteria = (get_criteria(get_current_rubric(task)) for task in (source, target))
    new_ids = {old.id: new.id for old, new in zip(*criteria, strict=True) if new.id}
    for exemplar in get_exemplars(source):
        copy = Exemplar(report=Report.objects.create(task=target), title=exemplar.title)
        content, version = get_staff_content(exemplar), get_exemplar_work(exemplar)
        answers = (replace(answer, criterion_id=new_ids[answer.criterion_id]) for answer in content.answers)
        _save_rating(copy, ReviewContent(tuple(answers), content.comment), exemplar.staff_score)
        files = copy_report_files(version)
        _save_work(copy, _Work(ReportVersion(text=version.text, sha256=version.sha256), files, {}))


def rescore_exemplars(task: Task, *, old_criteria: Sequence[RubricCriterion]) -> None:
    """Follow a new rubric version. A staff level is cleared if its number may now mean another level."""
    criteria = get_criteria(get_current_rubric(task))
    old_labels = {criterion.id: [level.label for level in criterion.levels] for criterion in old_criteria}
    answers = ExemplarAnswer.objects.filter(exemplar__report__task=task)
    answers.exclude(criterion__in=[criterion.id for criterion in criteria]).delete()
    for criterion in criteria:
        old, new = old_labels.get(criterion.id, []), [level.label for level in criterion.levels]
        is_moved = any(label in old and old.index(label) != index for index, label in enumerate(new))
        if len(old) != len(new) or is_moved:
            answers.filter(criterion=criterion.id).update(level=None)
    for exemplar in get_exemplars(task).prefetch_related("answers"):
        exemplar.staff_score = None
        with suppress(ActionError):
            exemplar.staff_score = compute_rubric_score(criteria, get_staff_content(exemplar).answers)
        exemplar.save(update_fields=["staff_score"])


def schedule_file_deletion(exemplars: Iterable[Exemplar]) -> None:
    """After the commit, delete the stored files of `exemplars` that no row references any longer."""
    files = ReportFile.objects.filter(version__report__exemplar__in=exemplars)
    if names := list(files.values_list("original", "cleaned")):
        transaction.on_commit(partial(_delete_unreferenced_files, names), robust=True)


def _delete_unreferenced_files(names: list[tuple[str, str]]) -> None:
    for original, cleaned in names:
        if not ReportFile.objects.filter(original=original).exists():
            default_storage.delete(original)
            default_storage.delete(cleaned)


def _clean_title(title: str) -> str:
    if not (title := " ".join(normalize_text(title, max_length=MAX_EXEMPLAR_TITLE_LENGTH).split())):
        raise ActionError(_("Give the exemplar a title."))
    return title


def _prepare_work(text: str, upload: ReportUpload | None, *, kept: ReportVersion | None = None) -> _Work:
    """Without `upload`, the files of `kept` are carried over."""
    text = normalize_text(text, max_length=MAX_REPORT_LENGTH)
    contents: dict[str, bytes] = {}
    if upload:
        file, contents = prepare_report_file(upload, None)
        files, originals = [file], [upload.data]
    else:
        files = copy_report_files(kept) if kept else []
        originals = [read_original(file) for file in files]
    if not (text or files):
        raise ActionError(_("Enter the exemplar’s text or choose a file."))
    return _Work(ReportVersion(text=text, sha256=compute_content_hash(text, originals)), files, contents)


def _save_rating(exemplar: Exemplar, content: ReviewContent, score: float | None) -> None:
    exemplar.staff_score, exemplar.comment = score, content.comment
    exemplar.save()
    exemplar.answers.all().delete()
    ExemplarAnswer.objects.bulk_create(
        ExemplarAnswer(exemplar=exemplar, **vars(answer)) for answer in content.answers
    )


def _save_work(exemplar: Exemplar, work: _Work) -> None:
    work.version.report, work.version.number = exemplar.report, 1
    save_report_version(work.version, work.files)
