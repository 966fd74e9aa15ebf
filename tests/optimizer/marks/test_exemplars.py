from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from optimizer.analysis import estimate_raters_from_exemplars
from optimizer.data import ExemplarRatings
from optimizer.marks import compute_marks
from optimizer.marks.config import MAX_EXEMPLAR_CORRECTION
from optimizer.simulation.classes import compute_fair_marks, draw_class, draw_course_ratings
from optimizer.simulation.exemplars import draw_exemplar_ratings
from tests.support.rating_arrays import compute_rmse, ratings_strategy, replace_scores

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
SEEDS = range(6)


def draw_first_task(seed):
    rng = np.random.default_rng(seed)
    truth = draw_class(rng, learner_count=60, task_count=1, report_spread=0.7)
    ratings = draw_course_ratings(rng, truth, ratings_per_report=3)
    return truth, ratings, draw_exemplar_ratings(rng, truth, exemplar_count=3)


def select_attempts(exemplars, mask):
    return replace(
        exemplars, **{name: getattr(exemplars, name)[mask] for name in ("exemplar", "rater", "score")}
    )


def compute_error_ratio(get_exemplars):
    """Return the RMSE with `get_exemplars(rng, honest attempts)` over the RMSE without exemplars."""
    errors = []
    for seed in SEEDS:
        truth, ratings, honest = draw_first_task(seed)
        inputs = get_exemplars(np.random.default_rng(seed), honest), None
        fair = compute_fair_marks(truth, ratings)
        errors.append([compute_rmse(compute_marks(ratings, exemplars=e).mark, fair) for e in inputs])
    with_exemplars, without = np.mean(errors, axis=0)
    return with_exemplars / without


@settings(derandomize=True, deadline=None, max_examples=40)
@given(ratings_strategy(), st.integers(0, 2**32), st.sampled_from([0, 0.2, 1]))
def test_arbitrary_attempts_change_only_severity_and_by_a_bounded_amount(ratings, seed, density):
    rng = np.random.default_rng(seed)
    task = rng.integers(ratings.task_count, size=4)
    exemplar, rater = np.nonzero(rng.random((task.size, ratings.person_count)) < density)
    low, high = ratings.scales[task].T
    exemplars = ExemplarRatings(
        exemplar=exemplar,
        rater=rater,
        score=rng.uniform(low[exemplar], high[exemplar]).round(),
        exemplar_task=task,
        staff_score=rng.uniform(low, high).round(),
        scales=ratings.scales,
        person_count=ratings.person_count,
    )
    before, after = compute_marks(ratings), compute_marks(ratings, exemplars=exemplars)
    for name in "mean", "median", "adaptive", "accuracy":
        np.testing.assert_array_equal(getattr(after, name), getattr(before, name))
    np.testing.assert_equal(after.flags, before.flags)
    assert after.rings == before.rings
    span = np.ptp(ratings.scales, axis=1)
    assert np.all(
        np.abs(after.corrected - before.corrected) <= MAX_EXEMPLAR_CORRECTION * span[ratings.task] + 1e-9
    )
    has_no_attempt = ~np.isin(np.arange(ratings.person_count), rater)
    np.testing.assert_array_equal(after.severity[has_no_attempt], before.severity[has_no_attempt])
    assert after.mark.shape == before.mark.shape and np.all(
        (after.low <= after.mark) & (after.mark <= after.high)
    )
    shuffled = select_attempts(exemplars, rng.permutation(rater.size))
    assert compute_marks(ratings, exemplars=shuffled).mark == pytest.approx(after.mark)


def test_honest_attempts_lower_the_error_of_a_first_task():
    assert compute_error_ratio(lambda rng, honest: honest) < 0.99


@pytest.mark.parametrize(
    "get_scores",
    [
        lambda rng, honest: rng.integers(1, 6, honest.score.size).astype(float),
        lambda rng, honest: rng.choice([1.0, 5.0], honest.person_count)[honest.rater],
        lambda rng, honest: rng.permutation(honest.score.reshape(-1, 3)).ravel(),
    ],
    ids=["random", "constant", "another learner's"],
)
def test_a_class_of_careless_attempts_costs_little_accuracy(get_scores):
    assert compute_error_ratio(lambda rng, honest: replace(honest, score=get_scores(rng, honest))) < 1.02


@pytest.mark.parametrize("seed", SEEDS)
def test_copying_the_staff_scores_equals_making_no_attempt(seed):
    _, ratings, honest = draw_first_task(seed)
    is_copied = honest.rater < 20
    copied = replace(honest, score=np.where(is_copied, honest.staff_score[honest.exemplar], honest.score))
    expected = compute_marks(ratings, exemplars=select_attempts(honest, ~is_copied))
    np.testing.assert_array_equal(compute_marks(ratings, exemplars=copied).mark, expected.mark)


@pytest.mark.parametrize("seed", SEEDS)
def test_no_attempts_move_the_mark_of_their_own_rater_by_a_hundredth_of_the_scale(seed):
    _, ratings, honest = draw_first_task(seed)
    staff_score = honest.staff_score[honest.exemplar]
    baseline = compute_marks(ratings, exemplars=honest).mark[seed]
    for score in 1, 5, staff_score, staff_score - 1, staff_score + 1, 6 - staff_score:
        exemplars = replace(honest, score=np.where(honest.rater == seed, score, honest.score).clip(1, 5))
        assert abs(compute_marks(ratings, exemplars=exemplars).mark[seed] - baseline) < 0.04


def test_a_class_that_underrates_the_exemplars_does_not_raise_its_marks():
    _, ratings, honest = draw_first_task(0)
    honest = replace(honest, score=2 + (honest.score - 1) * 0.75, staff_score=np.array([3.1, 3.6, 4.1]))
    before, after = (
        compute_marks(ratings, exemplars=replace(honest, score=honest.score - shift)) for shift in (0, 1)
    )
    assert abs(after.mark.mean() - before.mark.mean()) < 0.02


@pytest.mark.parametrize("seed", SEEDS)
def test_raising_a_rating_does_not_lower_its_mark(seed):
    _, ratings, exemplars = draw_first_task(seed)
    before = compute_marks(ratings, exemplars=exemplars).mark
    for index in np.flatnonzero(ratings.score < 5)[:40:10]:
        raised = replace_scores(ratings, np.arange(ratings.score.size) == index, ratings.score + 1)
        report = ratings.report[index]
        assert compute_marks(raised, exemplars=exemplars).mark[report] > before[report] - 0.02


def test_attempts_alone_estimate_severity_in_units_of_ability():
    truth, _, exemplars = draw_first_task(0)
    estimates = estimate_raters_from_exemplars(select_attempts(exemplars, exemplars.rater > 0))
    is_known = ~np.isnan(estimates.severity)
    assert not is_known[0] and np.isnan(estimates.consistency).all()
    assert np.corrcoef(estimates.severity[is_known], truth.severity[is_known])[0, 1] > 0.5
    assert 0.3 < estimates.severity[is_known].std() < 1.3 and np.all(estimates.severity_se[is_known] > 0)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"staff_score": np.array([1.0, 2.0, 6.0])}, r"staff_score\[2\]=6 is outside"),
        ({"exemplar": np.zeros(180, dtype=np.int64)}, "more than one first attempt"),
        ({"person_count": 59}, r"rater\[177\]=59 does not exist"),
        ({"person_count": 61}, "person_count=61, but the ratings have 60"),
    ],
)
def test_invalid_attempts_are_rejected(changes, message):
    _, ratings, exemplars = draw_first_task(0)
    with pytest.raises(ValueError, match=message):
        compute_marks(ratings, exemplars=replace(exemplars, **changes))
