"""First attempts at exemplars by a simulated class."""

import numpy as np

from optimizer.data import ExemplarRatings
from optimizer.grm import compute_category_probabilities
from optimizer.simulation.classes import SimulatedClass
from optimizer.simulation.config import STAR_COUNT


def draw_exemplar_ratings(
    rng: np.random.Generator, truth: SimulatedClass, *, exemplar_count: int
) -> ExemplarRatings:
    """Sample every learner's first attempt at exemplars of the first task (eq. 3).

    Parameters
    ----------
    rng : numpy.random.Generator
    truth : SimulatedClass
    exemplar_count : int
        The exemplars' qualities are evenly spaced quantiles of the class's reports.

    Returns
    -------
    ExemplarRatings
        Sorted by rater. A staff score is the class's expected score, rounded to a whole star.
    """
    quality = np.quantile(truth.quality[0], (np.arange(exemplar_count) + 0.5) / exemplar_count)
    probabilities = compute_category_probabilities(
        truth.tasks[0],
        ability=quality,
        severity=truth.severity[:, None],
        consistency=truth.consistency[:, None],
    )
    score = 1.0 + rng.multinomial(1, probabilities).argmax(axis=2)
    rater, exemplar = np.indices(score.shape).reshape(2, -1)
    return ExemplarRatings(
        exemplar=exemplar,
        rater=rater,
        score=score.ravel(),
        exemplar_task=np.zeros(exemplar_count, dtype=np.int64),
        staff_score=(probabilities @ np.arange(1, STAR_COUNT + 1)).mean(axis=0).round(),
        scales=np.tile([1.0, STAR_COUNT], (len(truth.tasks), 1)),
        person_count=truth.learner_count,
    )
