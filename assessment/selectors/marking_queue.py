"""The reports that staff should mark. Nothing here exposes an author or a peer's score."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from django.db.models import Avg, Exists, F, OuterRef, QuerySet
from django.utils import timezone

from assessment.models import Report, Review, ReviewRevision, StaffMark, Task
from assessment.selectors.marks import get_latest_marksheet, get_released_marksheet
from assessment.selectors.moderation import get_moderation_queue
from assessment.selectors.participants import get_participants

SUGGESTED_REPORT_COUNT = 5


def is_marking_open(task: Task) -> bool:
    if task.is_staff_only and task.state == Task.State.OPEN:
        return task.submit_by is not None and task.submit_by < timezone.now()
    return task.state in (Task.State.REVIEWING, Task.State.CLOSED)


def is_calibrated_by_staff_marks(task: Task) -> bool:
    """Whether a new staff mark moves the marks of the task's other reports."""
    if not task.is_graded or task.is_staff_only or task.mark_method != Task.MarkMethod.RECOMMENDED:
        return False
    released = get_released_marksheet(task)
    return task.recompute_all or released is None or not released.is_graded


def get_markable_reports(task: Task) -> QuerySet[Report]:
    """Return the submitted reports whose staff mark would set the points of a current learner."""
    authors = get_participants(task).exclude(pk__in=task.overrides.values("author"))
    return task.reports.submitted().filter(
        pk__in=task.authorships.filter(member__in=authors.values("pk")).values("report")
    )


def build_outdated_review_condition() -> Exists:
    """A condition on `StaffMark`: `score` comes from a staff review of a version that was replaced."""
    return Exists(
        ReviewRevision.objects.filter(
            pk=OuterRef("revision"),
            score=OuterRef("score"),
            review__report__versions__number__gt=F("review__version__number"),
        )
    )


def select_stratified_sample(mean_scores: Mapping[int, float], *, size: int) -> list[int]:
    """Split the reports (id: mean rating) into `size` equal strata by rank, and draw one from each.

    The draw depends on neither the raters' disagreement nor the staff marks, so it cannot bias the
    calibration and stays the same while staff mark it.
    """
    ranked_ids = sorted(mean_scores, key=lambda pk: (round(mean_scores[pk], 6), _hash_id(pk, "rank")))
    strata = np.array_split(np.array(ranked_ids, dtype=np.int64), size)
    return [min(stratum.tolist(), key=lambda pk: _hash_id(pk, "draw")) for stratum in strata if stratum.size]


@dataclass(frozen=True)
class MarkingQueue:
    """Report ids in marking order. Grade `boundaries` change only the order of `optional_ids`."""

    task: Task
    boundaries: Sequence[float] = ()

    @cached_property
    def is_calibrating(self) -> bool:
        return is_calibrated_by_staff_marks(self.task)

    @cached_property
    def suggested_ids(self) -> set[int]:
        if self.task.state != Task.State.CLOSED or not self.is_calibrating:
            return set()
        return set(select_stratified_sample(self._mean_scores, size=SUGGESTED_REPORT_COUNT))

    @cached_property
    def unrated_ids(self) -> set[int]:
        """The reports that get no mark from peers."""
        is_final = self.task.is_staff_only or self.task.state == Task.State.CLOSED
        return self._markable_ids - self._mean_scores.keys() if is_final else set()

    @cached_property
    def required_ids(self) -> list[int]:
        """Shuffled, so that a position reveals neither the author nor the stratum."""
        return _shuffle_ids(self.suggested_ids | self.unrated_ids)

    @cached_property
    def optional_ids(self) -> list[int]:
        """The other reports, in the order of the moderation queue. Those already marked are last."""
        remaining_ids = self._markable_ids.difference(self.required_ids)
        marksheet = get_latest_marksheet(self.task) if remaining_ids else None
        ranked_ids: list[int] = []
        if marksheet:
            marks = get_moderation_queue(marksheet, boundaries=self.boundaries)
            report_ids = dict.fromkeys(marks.values_list("report_mark__report", flat=True))
            ranked_ids = [pk for pk in report_ids if pk in remaining_ids]
        return ranked_ids + _shuffle_ids(remaining_ids.difference(ranked_ids))

    @cached_property
    def marked_ids(self) -> set[int]:
        """The reports with a staff mark that is not of a replaced version."""
        marks = StaffMark.objects.filter(~build_outdated_review_condition(), report__task=self.task)
        return set(marks.values_list("report", flat=True))

    @property
    def pending_ids(self) -> list[int]:
        return [pk for pk in self.required_ids if pk not in self.marked_ids]

    @property
    def is_calibration_pending(self) -> bool:
        """Staff marks of other rated reports, such as uploaded ones, count instead of the suggested."""
        return len(self.marked_ids & self._mean_scores.keys()) < len(self.suggested_ids)

    def get_sequence(self, report_id: int | None) -> list[int]:
        """Return the list that contains `report_id` or, for None, the first list with work left."""
        is_required = bool(self.pending_ids) if report_id is None else report_id in self.required_ids
        return self.required_ids if is_required else self.optional_ids

    @cached_property
    def _markable_ids(self) -> set[int]:
        if self.task.is_imported or not is_marking_open(self.task):
            return set()
        return set(get_markable_reports(self.task).values_list("pk", flat=True))

    @cached_property
    def _mean_scores(self) -> dict[int, float]:
        ratings = self.task.reviews.peer().filter(status=Review.Status.SUBMITTED)
        rows = ratings.values_list("report").annotate(Avg("score"))
        return {report_id: score for report_id, score in rows if report_id in self._markable_ids}


def _shuffle_ids(report_ids: set[int]) -> list[int]:
    return sorted(report_ids, key=lambda pk: _hash_id(pk, "order"))


def _hash_id(report_id: int, purpose: str) -> bytes:
    """A pseudorandom sort key. Unlike a seeded shuffle, it survives a change of the other reports."""
    return hashlib.blake2b(f"{purpose}:{report_id}".encode(), digest_size=8).digest()
