"""The gain in accuracy from first attempts at exemplars, in a course's first task."""

import argparse
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from assessment.formats.ratings import read_ratings
from benchmarks.marks_measures import compute_rmse
from benchmarks.real_sets import SCALES, load_case
from benchmarks.tables import print_table
from optimizer.allocation import AllocationRules, LearnerEstimates, compute_allocation
from optimizer.analysis import estimate_raters_from_exemplars
from optimizer.arrays import Floats
from optimizer.data import ExemplarRatings, Ratings
from optimizer.grm import TYPICAL_TASK, compute_information
from optimizer.marks import compute_marks
from optimizer.simulation.classes import compute_fair_marks, draw_class, draw_course_ratings
from optimizer.simulation.exemplars import draw_exemplar_ratings

EXEMPLAR_COUNT, RATINGS_PER_REPORT = 3, 3
# The fraction of a task's raters who must have rated a report for it to be used.
MIN_DENSITY = 0.5


@dataclass(frozen=True)
class Trial:
    """`reference` is the score that each report's mark is compared with."""

    ratings: Ratings
    exemplars: ExemplarRatings
    reference: Floats


def summarise_trials(trials: Iterable[Trial]) -> list[object]:
    """Return the error ratios without and with exemplars, and the relative change with its standard error."""
    rows = []
    for trial in trials:
        before, after = (compute_marks(trial.ratings, exemplars=e) for e in (None, trial.exemplars))
        rows.append([compute_rmse(mark, trial.reference) for mark in (before.mean, before.mark, after.mark)])
    plain, without, with_exemplars = np.array(rows).T
    return [
        without.mean() / plain.mean(),
        with_exemplars.mean() / plain.mean(),
        format_change(without, with_exemplars),
    ]


def format_change(before: Floats, after: Floats) -> str:
    change = 100 * (after - before) / before.mean()
    return f"{change.mean():+.1f}% ± {change.std(ddof=1) / np.sqrt(change.size):.1f}"


def load_dense_tasks(shared: Path, name: str) -> list[tuple[Floats, Floats | None]]:
    """Return, per task, a reports × raters table with NaN for no rating, and the teacher's scores if any."""
    path = shared / "ratings" / f"{name}.csv"
    ratings = read_ratings(path.read_bytes(), name=name, scale=SCALES[name]).ratings
    grades = load_case(shared, name).reference if path.with_suffix(".teacher.csv").exists() else None
    scores = np.full((ratings.report_task.size, ratings.person_count), np.nan)
    scores[ratings.report, ratings.rater] = ratings.score
    tasks = []
    for task in range(ratings.task_count):
        rater_count = np.unique(ratings.rater[ratings.task == task]).size
        is_dense = (ratings.report_task == task) & (ratings.reports.rating_count >= MIN_DENSITY * rater_count)
        table = scores[is_dense][:, np.isfinite(scores[is_dense]).mean(axis=0) >= MIN_DENSITY]
        teacher = None
        if grades is not None:
            # The teacher used another scale, so the grades take the mean and spread of the audience's means.
            means, teacher = np.nanmean(table, axis=1), grades[is_dense]
            teacher = means.mean() + (teacher - teacher.mean()) * means.std() / max(teacher.std(), 1e-9)
            teacher = teacher.clip(*SCALES[name])
        if len(table) >= EXEMPLAR_COUNT + RATINGS_PER_REPORT and (
            teacher is None or np.isfinite(teacher).all()
        ):
            tasks.append((table, teacher))
    return tasks


def draw_real_trial(
    rng: np.random.Generator, table: Floats, teacher: Floats | None, *, scale: tuple[int, int]
) -> Trial:
    """Sample a class with as many reports as raters. Ratings that are not sampled give the reference."""
    if teacher is None:
        staff_rater = rng.choice(np.flatnonzero(np.isfinite(table).sum(axis=0) >= EXEMPLAR_COUNT))
        teacher, table = table[:, staff_rater], np.delete(table, staff_rater, axis=1)
    chosen = rng.choice(np.flatnonzero(np.isfinite(teacher)), EXEMPLAR_COUNT, replace=False)
    reports = rng.permutation(np.delete(table, chosen, axis=0))[: table.shape[1]]
    raters = rng.permutation(table.shape[1])[: max(len(reports), 2 * RATINGS_PER_REPORT)]
    workload, is_kept = np.zeros(raters.size), np.zeros(reports.shape, dtype=bool)
    for index, row in enumerate(reports[:, raters]):
        available = np.flatnonzero(np.isfinite(row))
        picked = available[np.argsort(workload[available] + rng.random(available.size))[:RATINGS_PER_REPORT]]
        workload[picked] += 1
        is_kept[index, raters[picked]] = True
    reports, is_kept = reports[is_kept.any(axis=1)], is_kept[is_kept.any(axis=1)]
    report, rater = np.nonzero(is_kept)
    scales, person_count = np.array([scale], dtype=float), table.shape[1] + len(reports)
    exemplar, position = np.nonzero(np.isfinite(table[chosen][:, raters]))
    return Trial(
        Ratings.from_authors(
            np.zeros_like(report), table.shape[1] + report, rater, reports[is_kept], scales, person_count
        ),
        ExemplarRatings(
            exemplar=exemplar,
            rater=raters[position],
            score=table[chosen[exemplar], raters[position]],
            exemplar_task=np.zeros(EXEMPLAR_COUNT, dtype=np.int64),
            staff_score=teacher[chosen],
            scales=scales,
            person_count=person_count,
        ),
        np.nanmean(np.where(is_kept, np.nan, reports), axis=1),
    )


def print_real_sets(shared: Path, *, draw_count: int) -> None:
    rows = []
    for name in "essays", "sirt3", "r2r":
        tasks, rng = load_dense_tasks(shared, name), np.random.default_rng(0)
        trials = [
            draw_real_trial(rng, *tasks[index % len(tasks)], scale=SCALES[name])
            for index in range(draw_count)
        ]
        report_count = np.mean([trial.reference.size for trial in trials])
        rows.append([name, round(report_count), *summarise_trials(trials)])
    print_table(
        "Three exemplars on the dense sets: RMSE ÷ the plain mean's",
        ["Set", "Reports", "Without", "With", "Change"],
        rows,
        f"Each of {draw_count} draws takes one task, {EXEMPLAR_COUNT} random reports as exemplars, and "
        f"{RATINGS_PER_REPORT} ratings of each other report from about as many raters as reports. The "
        "reference is the mean of the unused ratings. Staff scores are the teacher's grades in `r2r`, "
        "rescaled, and one held-out rater's elsewhere. ± is the standard error over draws, which reuse the "
        "same ratings.",
    )


def replace_attempts(
    fraction: float, get_score: Callable[[np.random.Generator, ExemplarRatings], Floats | float]
) -> Callable[[np.random.Generator, ExemplarRatings], ExemplarRatings]:
    """Return a function that replaces all attempts of `fraction` of the learners."""

    def replace_scores(rng: np.random.Generator, exemplars: ExemplarRatings) -> ExemplarRatings:
        is_replaced = (rng.random(exemplars.person_count) < fraction)[exemplars.rater]
        return replace(exemplars, score=np.where(is_replaced, get_score(rng, exemplars), exemplars.score))

    return replace_scores


def draw_random_scores(rng: np.random.Generator, exemplars: ExemplarRatings) -> Floats:
    return rng.integers(1, 6, exemplars.score.size).astype(float)


def draw_unrelated_scores(rng: np.random.Generator, exemplars: ExemplarRatings) -> Floats:
    """Give each learner the attempts of another."""
    return rng.permutation(exemplars.score.reshape(exemplars.person_count, -1)).ravel()


BEHAVIOURS = {
    "Honest": replace_attempts(0, draw_random_scores),
    "30% random": replace_attempts(0.3, draw_random_scores),
    "30% all top": replace_attempts(0.3, lambda rng, exemplars: 5),
    "30% copy staff": replace_attempts(0.3, lambda rng, exemplars: exemplars.staff_score[exemplars.exemplar]),
    "All random": replace_attempts(1, draw_random_scores),
    "All copy another learner": replace_attempts(1, draw_unrelated_scores),
}


def draw_simulated_trial(seed: int, *, exemplar_count: int, severity_sd: float, behaviour: str) -> Trial:
    rng = np.random.default_rng(seed)
    truth = draw_class(rng, learner_count=100, task_count=1, report_spread=0.7)
    truth = replace(truth, severity=severity_sd * truth.severity)
    ratings = draw_course_ratings(rng, truth, ratings_per_report=RATINGS_PER_REPORT)
    exemplars = BEHAVIOURS[behaviour](rng, draw_exemplar_ratings(rng, truth, exemplar_count=exemplar_count))
    return Trial(ratings, exemplars, compute_fair_marks(truth, ratings))


def print_simulations(*, class_count: int) -> None:
    conditions = [(count, 1.0, "Honest") for count in (1, 3, 5)] + [(3, sd, "Honest") for sd in (0.5, 0.0)]
    conditions += [(3, 1.0, behaviour) for behaviour in list(BEHAVIOURS)[1:]]
    print_table(
        "Exemplars in simulated classes: RMSE ÷ the plain mean's",
        ["Exemplars", "SD of severity", "First attempts", "Without", "With", "Change"],
        [
            [
                count,
                f"{sd:g}",
                behaviour,
                *summarise_trials(
                    draw_simulated_trial(seed, exemplar_count=count, severity_sd=sd, behaviour=behaviour)
                    for seed in range(class_count)
                ),
            ]
            for count, sd, behaviour in conditions
        ],
        f"Mean of {class_count} classes of 100 from Uto's Table 1, where the SD of severity is 1, with one "
        f"task and {RATINGS_PER_REPORT} ratings per report. The true mark is the score expected from the "
        "whole class. Reviews are honest in every row.",
    )


def print_allocation(*, class_count: int) -> None:
    rules = AllocationRules(group_count=25, outside_rater_count=2, max_outside_review_count=2)
    rows = []
    for seed in range(class_count):
        rng = np.random.default_rng(seed)
        truth = draw_class(rng, learner_count=100, task_count=1, report_spread=0.7)
        unknown = LearnerEstimates.create_unknown(truth.learner_count)
        raters = estimate_raters_from_exemplars(
            draw_exemplar_ratings(rng, truth, exemplar_count=EXEMPLAR_COUNT)
        )
        for learners in unknown, replace(unknown, **vars(raters)):
            result = compute_allocation(learners, task=TYPICAL_TASK, rules=rules, seed=seed, prove=False)
            information = compute_information(
                truth.tasks[0],
                ability=truth.quality[0, result.author],
                severity=truth.severity[result.rater],
                consistency=truth.consistency[result.rater],
            )
            rows.append(np.mean(1 / np.bincount(result.author, information)) ** 0.5)
    random, estimated = np.reshape(rows, (-1, 2)).T
    print_table(
        "A first task allocated from three exemplars: standard error of a report's quality",
        ["Random", "From the estimates", "Change"],
        [[random.mean(), estimated.mean(), format_change(random, estimated)]],
        f"Mean of {class_count} such classes, in groups of 4 with 2 outside raters and even workloads. The "
        "error comes from the Fisher information at the true parameters.",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, required=True)
    shared = parser.parse_args().shared
    print_real_sets(shared, draw_count=200)
    print_simulations(class_count=30)
    print_allocation(class_count=10)


if __name__ == "__main__":
    main()
