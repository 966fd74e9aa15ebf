"""Rater estimates, collusion rings and the reviews of one rater. For staff only."""

from django.db.models import QuerySet

from assessment.models import AnalysisRun, Estimate, Review, Task
from assessment.optimizer_inputs import deserialize_task_parameters
from assessment.selectors.reviews import build_criterion_comment_subquery
from courses.models import Member
from optimizer.grm import TaskParameters

MAX_LISTED_RING_COUNT = 20
MAX_LISTED_RING_MEMBER_COUNT = 30


def get_rater_estimates(analysis_run: AnalysisRun) -> QuerySet[Estimate]:
    return analysis_run.estimates.exclude(given_rating_count=0).select_related("member")


def get_rater_reviews(rater: Member) -> QuerySet[Review]:
    reviews = rater.reviews_given.peer().filter(
        task__state__in=[Task.State.REVIEWING, Task.State.CLOSED], task__has_pending_import=False
    )
    reviews = reviews.annotate(criterion_comment=build_criterion_comment_subquery())
    return reviews.exclude(status=Review.Status.CANCELLED).select_related("task").prefetch_author()


def get_collusion_rings(analysis_run: AnalysisRun) -> list[list[Member]]:
    """Return the members of each ring, truncated for display."""
    rings = [
        ring[:MAX_LISTED_RING_MEMBER_COUNT] for ring in analysis_run.collusion_rings[:MAX_LISTED_RING_COUNT]
    ]
    members = Member.objects.in_bulk([member_id for ring in rings for member_id in ring])
    return [[members[member_id] for member_id in ring] for ring in rings]


def get_ring_partners(analysis_run: AnalysisRun, rater: Member) -> QuerySet[Member]:
    """Return the other members of the collusion rings that contain `rater`, truncated for display."""
    member_ids = [
        member_id
        for ring in analysis_run.collusion_rings
        if rater.pk in ring
        for member_id in ring[:MAX_LISTED_RING_MEMBER_COUNT]
    ]
    return Member.objects.filter(pk__in=member_ids).exclude(pk=rater.pk)


def get_corrections_by_scale(
    analysis_run: AnalysisRun, estimate: Estimate
) -> list[tuple[float, float, float]]:
    """Return (low, high, `severity_points` rescaled) for each distinct scale of the closed tasks."""
    if not analysis_run.severity_scale or estimate.severity_points is None:
        return []
    run_low, run_high = analysis_run.severity_scale
    fraction = estimate.severity_points / (run_high - run_low)
    tasks = Task.objects.filter(course=analysis_run.course_id, state=Task.State.CLOSED)
    scales = tasks.order_by("scale_high", "scale_low").values_list("scale_low", "scale_high").distinct()
    return [(low, high, fraction * (high - low)) for low, high in scales]


def get_latest_task_parameters(analysis_run: AnalysisRun) -> TaskParameters | None:
    """Return the parameters of the task with the highest id, or None if the run has none."""
    parameters = analysis_run.task_parameters
    return deserialize_task_parameters(parameters[max(parameters, key=int)]) if parameters else None
