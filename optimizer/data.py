"""The ratings of a course as arrays: the input of every estimate.

Reports and people have separate indexes. `Authorship` joins them, so a report can have one author, several
(a team) or none. Ratings of exemplars are kept apart, in `ExemplarRatings`.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from optimizer.arrays import Floats, Indices


@dataclass(frozen=True)
class Authorship:
    """One entry per author of a report, sorted by `report` and then `person`."""

    report: Indices
    person: Indices


@dataclass(frozen=True)
class Reports:
    """Per-report arrays derived from `Ratings`."""

    task: Indices
    rating_count: Indices
    author_count: Indices
    authorship: Authorship

    @cached_property
    def author(self) -> Indices:
        """The sole author of each report, for callers that identify a report by (task, author)."""
        if np.any(self.author_count != 1):
            index = np.argmax(self.author_count != 1)
            raise ValueError(f"report {index} has {self.author_count[index]} authors, not exactly one")
        return self.authorship.person


@dataclass(frozen=True, kw_only=True)
class Ratings:
    """Ratings of reports by people. Reports, tasks and people are each indexed from 0.

    Parameters
    ----------
    report, rater, score : ndarray of shape (rating_count,)
        One entry per rating.
    report_task : ndarray of shape (report_count,)
        The task of each report. Every report has at least one rating; a task or a person may have none.
    authorship : Authorship
        The authors of each report. A person is an author of at most one report per task.
    scales : ndarray of shape (task_count, 2)
        The lowest and highest score of each task.
    person_count : int
        Authors and raters share this index.
    """

    report: Indices
    rater: Indices
    score: Floats
    report_task: Indices
    authorship: Authorship
    scales: Floats
    person_count: int

    @classmethod
    def from_authors(
        cls, task: Indices, author: Indices, rater: Indices, score: Floats, scales: Floats, person_count: int
    ) -> Self:
        """Build ratings with one report per distinct (task, author), indexed in that order."""
        if task.shape != author.shape:
            raise ValueError(f"task has shape {task.shape}, but author has shape {author.shape}")
        check_indexes("task", task, len(scales))
        check_indexes("author", author, person_count)
        keys, report = np.unique(task * person_count + author, return_inverse=True)
        report_task, report_author = np.divmod(keys, max(person_count, 1))
        return cls(
            report=report,
            rater=rater,
            score=score,
            report_task=report_task,
            authorship=Authorship(report=np.arange(keys.size), person=report_author),
            scales=scales,
            person_count=person_count,
        )

    def __post_init__(self) -> None:
        authorship, report_count = self.authorship, self.report_task.size
        if not self.report.shape == self.rater.shape == self.score.shape:
            raise ValueError("report, rater and score must have the same shape")
        if authorship.report.shape != authorship.person.shape:
            raise ValueError("authorship.report and authorship.person must have the same shape")
        check_indexes("report", self.report, report_count)
        check_indexes("rater", self.rater, self.person_count)
        check_indexes("report_task", self.report_task, self.task_count)
        check_indexes("authorship.report", authorship.report, report_count)
        check_indexes("authorship.person", authorship.person, self.person_count)
        if np.any(np.diff(authorship.report * self.person_count + authorship.person) <= 0):
            raise ValueError("authorship must be sorted by report and then person, without duplicates")
        if np.any(np.diff(np.sort(self._authorship_keys)) == 0):
            raise ValueError("a person is an author of more than one report in the same task")
        if np.any(self.reports.rating_count == 0):
            raise ValueError(f"report {np.argmin(self.reports.rating_count)} has no rating")
        rating, author = self.expand_authors(self.report)
        if np.any(is_own := self.rater[rating] == author):
            raise ValueError(f"person {author[is_own][0]} rates their own report")
        low, high = self.scales.T
        if not np.all(np.isfinite(high - low) & (low < high)):
            raise ValueError("each scale's lowest score must be finite and below its highest")
        check_scores("score", self.score, task=self.task, scales=self.scales)

    @property
    def task_count(self) -> int:
        return len(self.scales)

    @cached_property
    def reports(self) -> Reports:
        return Reports(
            task=self.report_task,
            rating_count=np.bincount(self.report, minlength=self.report_task.size),
            author_count=np.bincount(self.authorship.report, minlength=self.report_task.size),
            authorship=self.authorship,
        )

    @cached_property
    def task(self) -> Indices:
        """The task of each rating."""
        return self.report_task[self.report]

    @cached_property
    def author(self) -> Indices:
        """The sole author of each rating's report. See `Reports.author`."""
        return self.reports.author[self.report]

    def expand_authors(self, report: Indices) -> tuple[Indices, Indices]:
        """Join `report` to its authors: return the index into `report` and the person of each pair."""
        author_count = self.reports.author_count
        if np.all(author_count == 1):
            return np.arange(report.size), self.authorship.person[report]
        repeats = author_count[report]
        rating = np.repeat(np.arange(report.size), repeats)
        offset = np.arange(rating.size) - (np.cumsum(repeats) - repeats)[rating]
        first_author = np.cumsum(author_count) - author_count
        return rating, self.authorship.person[first_author[report[rating]] + offset]

    def find_reports(self, *, task: Indices, author: Indices) -> Indices:
        """Return the index of the report that each `author` wrote in `task`, or -1 where there is none."""
        order = np.argsort(self._authorship_keys)
        keys = np.append(self._authorship_keys[order], np.iinfo(np.int64).max)
        query = task * self.person_count + author
        position = np.searchsorted(keys, query)
        return np.where(keys[position] == query, np.append(self.authorship.report[order], -1)[position], -1)

    @property
    def _authorship_keys(self) -> Indices:
        return self.report_task[self.authorship.report] * self.person_count + self.authorship.person


@dataclass(frozen=True)
class StaffMarks:
    """One entry per report that staff marked, identified by its task and any one of its authors."""

    task: Indices
    author: Indices
    score: Floats

    def align_to_reports(self, ratings: Ratings) -> Floats:
        """Return the staff mark of each report of `ratings`, or NaN. Marks of unrated reports are dropped."""
        check_indexes("staff.task", self.task, ratings.task_count)
        check_indexes("staff.author", self.author, ratings.person_count)
        check_scores("staff.score", self.score, task=self.task, scales=ratings.scales)
        report = ratings.find_reports(task=self.task, author=self.author)
        is_rated = report >= 0
        if np.any(is_repeated := np.bincount(report[is_rated]) > 1):
            raise ValueError(f"report {np.argmax(is_repeated)} has more than one staff mark")
        scores = np.full(ratings.report_task.size, np.nan)
        scores[report[is_rated]] = self.score[is_rated]
        return scores


@dataclass(frozen=True, kw_only=True)
class ExemplarRatings:
    """First attempts at exemplars: reports with no author and a known staff score.

    They have an index of their own, so no mark, ability, rank or ring can involve them.

    Parameters
    ----------
    exemplar, rater, score : ndarray of shape (attempt_count,)
        One entry per first attempt. `rater` uses the person index of the course's `Ratings`.
    exemplar_task, staff_score : ndarray of shape (exemplar_count,)
    scales, person_count
        As for `Ratings`.
    """

    exemplar: Indices
    rater: Indices
    score: Floats
    exemplar_task: Indices
    staff_score: Floats
    scales: Floats
    person_count: int

    def __post_init__(self) -> None:
        if not self.exemplar.shape == self.rater.shape == self.score.shape:
            raise ValueError("exemplar, rater and score must have the same shape")
        if self.exemplar_task.shape != self.staff_score.shape:
            raise ValueError("exemplar_task and staff_score must have the same shape")
        check_indexes("exemplar", self.exemplar, self.staff_score.size)
        check_indexes("rater", self.rater, self.person_count)
        check_indexes("exemplar_task", self.exemplar_task, len(self.scales))
        if np.any(np.diff(np.sort(self.exemplar * self.person_count + self.rater)) == 0):
            raise ValueError("a rater has more than one first attempt at the same exemplar")
        check_scores("score", self.score, task=self.task, scales=self.scales)
        check_scores("staff_score", self.staff_score, task=self.exemplar_task, scales=self.scales)

    @cached_property
    def task(self) -> Indices:
        """The task of each attempt."""
        return self.exemplar_task[self.exemplar]


def check_scores(name: str, score: Floats, *, task: Indices, scales: Floats) -> None:
    """Raise `ValueError` unless each score lies within the scale of its task."""
    low, high = scales.T
    is_valid = (low[task] <= score) & (score <= high[task])
    if not is_valid.all():
        index = np.argmin(is_valid)
        low, high = scales[task[index]]
        raise ValueError(f"{name}[{index}]={score[index]:g} is outside its task's scale [{low:g}, {high:g}]")


def check_indexes(name: str, indexes: Indices, count: int) -> None:
    """Raise `ValueError` unless each index is in [0, `count`)."""
    if np.any(is_invalid := (indexes < 0) | (indexes >= count)):
        index = np.argmax(is_invalid)
        raise ValueError(f"{name}[{index}]={indexes[index]} does not exist: expected an index below {count}")
