"""The constants of marks and credit. `benchmarks.sensitivity` varies each field of `MarksConfig`."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class MarksConfig:
    """Priors and tuning constants. Scores and standard deviations are fractions of the scale.

    Attributes
    ----------
    prior_sample_size
        The number of observations that each prior on a class-level parameter is worth.
    severity_prior_sd
        Prior guess of the standard deviation of severity, relative to that of the noise.
    inattentive_prior
        Prior proportion of each mixture component other than the attentive one.
    outlier_rate
        Probability that a rating does not follow its rater's component.
    extreme_top_rate
        Probability that the extreme component gives the top score rather than the bottom score.
    likelihood_tempering
        Exponent on a rater's likelihood, since one rater's errors are not independent.
    min_weight
        Weight of a rating that is unrelated to the report, relative to an attentive one.
    winsor_threshold
        Standard deviations at which a residual is capped when the noise variance is estimated.
    huber_threshold, huber_slope
        Noise standard deviations above the consensus past which a score's influence grows more slowly, and
        the relative slope from there on.
    ceiling_exponent
        Exponent of the ceiling factor, 4μ(1 − μ) for a task whose mean score is μ.
    max_correction_ratio
        Bound on a severity correction, relative to the distance from the report's mean to the opposite end.
    staff_weight
        Precision of a staff mark in the rater model, relative to an attentive rating.
    staff_shift_sd, task_shift_sd, staff_slope_sd
        Prior standard deviations of the difference between staff and peers: for the course, for each task,
        and per unit of the peer mark.
    staff_noise_sd
        Standard deviation of the part of a staff mark that no number of peer ratings predicts.
    ring_log_odds
        Prior log odds against a given person being in a ring.
    min_ring_inflation
        The least mean inflation that counts as collusion rather than shared taste.
    accuracy_prior
        Prior probability that a rater's scores follow the work, for reviewing credit.
    accuracy_noise_sample_size
        The number of ratings that the prior is worth that such a rater has the class's noise variance.
    min_consistency_factor
        Factor on the consistency of a rater whose scores certainly do not follow the work.
    """

    prior_sample_size: float = 10
    severity_prior_sd: float = 0.35
    inattentive_prior: float = 0.02
    outlier_rate: float = 0.02
    extreme_top_rate: float = 0.15
    likelihood_tempering: float = 0.7
    min_weight: float = 0.01
    winsor_threshold: float = 2.5
    huber_threshold: float = 1.25
    huber_slope: float = 0.2
    ceiling_exponent: float = 4
    max_correction_ratio: float = 3
    staff_weight: float = 2
    staff_shift_sd: float = 0.055
    task_shift_sd: float = 0.025
    staff_slope_sd: float = 0.23
    staff_noise_sd: float = 0.07
    ring_log_odds: float = 7
    min_ring_inflation: float = 0.12
    accuracy_prior: float = 0.98
    accuracy_noise_sample_size: float = 30
    min_consistency_factor: float = 0.25


DEFAULT_CONFIG = MarksConfig()

# The rater model

# The root mean square change in quality, as a fraction of the scale, at which iteration stops.
TOLERANCE = 2e-4
MAX_ITERATIONS = 300
# Components and variances are held fixed after this many iterations, because their updates can cycle.
EM_ITERATIONS = 24
# The fraction of each update that is applied. Undamped parallel updates oscillate.
DAMPING = 0.8
# A weak prior on each variance of scores, for classes with no disagreement: one observation of this size.
FALLBACK_VARIANCE = 0.2**2

# The printed adaptive average

ADAPTIVE_TOLERANCE = 1e-6
# With three ratings per report, a very large class never converges everywhere, so the work is limited.
ADAPTIVE_MIN_ITERATIONS, ADAPTIVE_MAX_ITERATIONS, ADAPTIVE_MAX_RATING_UPDATES = 60, 5000, 100_000_000
# Plain iteration may cycle. After this many iterations each step is halved.
ADAPTIVE_UNDAMPED_ITERATIONS = 1000

# Calibration against staff marks

# Of the t distribution of the residuals.
CALIBRATION_DEGREES_OF_FREEDOM = 5
CALIBRATION_ITERATIONS = 30
# Staff marks may compress the differences between reports, but not reverse their order.
MIN_CALIBRATION_SLOPE = 0.2

# Exemplars

# Prior probability that a learner's first attempts in a task ignore the work: half random, half constant.
CARELESS_ATTEMPT_PRIOR = 0.1
# Prior standard deviations of an attempt's noise and of severity, and the observations that they are worth.
EXEMPLAR_NOISE_SD, EXEMPLAR_SEVERITY_SD, EXEMPLAR_PRIOR_SAMPLE_SIZE = 0.15, 0.07, 5
EXEMPLAR_ITERATIONS = 10
# The normal prior on the regression slope of severity in reviews on severity in first attempts.
TRANSFER_PRIOR_MEAN, TRANSFER_PRIOR_SD = 0.7, 0.3
# The largest fraction of the variance of severity that exemplars can explain, so that reviews always count.
MAX_EXPLAINED_SEVERITY_FRACTION = 0.7
# The most that exemplars can change a rater's severity, as a fraction of the scale: half a star.
MAX_EXEMPLAR_CORRECTION = 0.125

# Rings and flags

MAX_RING_SIZE = 20
# Three people who rate each other once, or two who do so three times.
MIN_RING_RATING_COUNT = 6
# The posterior probability at which a ring or a component is reported to staff.
FLAG_PROBABILITY = 0.9
# The evidence that a flag needs. The bias is a fraction of the scale. These change no mark.
MIN_FLAG_RATING_COUNT = 4
MIN_FLAG_BIAS, MIN_FLAG_Z_SCORE = 0.1, 2.5

# Reviewing credit

# Accuracy needs this many degrees of freedom within tasks: five ratings in one task, or three in each of two.
MIN_ACCURACY_COMPARISON_COUNT = 4
# Too few to converge, on purpose: in the limit, leniency would explain a top score for every report.
CENSORING_ITERATIONS = 4
# The largest fraction of the credit that each factor can deduct.
ACCURACY_WEIGHT, HELPFULNESS_WEIGHT = 0.4, 0.2
# Accuracy from this value up has no deduction, because a few ratings cannot give certainty.
FULL_CREDIT_ACCURACY = 0.8
# The bonus for twice the standard workload, as a fraction of the credit earned.
EXTRA_REVIEW_BONUS = 0.25
# Helpfulness needs votes from this many authors, and has a prior of this many helpful votes.
MIN_VOTER_COUNT, PRIOR_HELPFUL_VOTE_COUNT = 3, 1
