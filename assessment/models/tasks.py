from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import connection, models
from django.db.models import F, Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from courses.exceptions import ActionError
from courses.models import Course, Member, VisibleManager

MAX_TASK_TITLE_LENGTH = 254
MAX_INSTRUCTIONS_LENGTH = 50_000


class Task(models.Model):
    class State(models.TextChoices):
        DRAFT = "draft", _("Draft")
        OPEN = "open", _("Open for reports")
        REVIEWING = "reviewing", _("In review")
        CLOSED = "closed", _("Closed")

    class MarkMethod(models.TextChoices):
        RECOMMENDED = "recommended", _("Corrected for each rater (recommended)")
        MEAN = "mean", _("Mean")
        MEDIAN = "median", _("Median")
        ADAPTIVE = "adaptive", _("Adaptive average, as published")

    class AllocationMethod(models.TextChoices):
        ACCURACY = "accuracy", _("Most accurate marks (recommended)")
        MAX_MIN = "max-min", _("Best for the worst-served learner (PropG and PropE)")
        RANDOM = "random", _("Random")

    class TeamPolicy(models.TextChoices):
        APART = "apart", _("Teammates never rate each other")
        GROUPS = "groups", _("Use the teams as the groups")
        IGNORE = "ignore", _("Ignore teams")

    class RevisionRaters(models.TextChoices):
        SAME = "same", _("The same raters as the draft")
        NEW = "new", _("New raters")

    course = models.ForeignKey(Course, models.CASCADE, related_name="tasks")
    title = models.CharField(_("title"), max_length=MAX_TASK_TITLE_LENGTH)
    instructions = models.TextField(_("instructions"), blank=True, max_length=MAX_INSTRUCTIONS_LENGTH)
    reviewer_instructions = models.TextField(
        _("instructions for reviewers"), blank=True, max_length=MAX_INSTRUCTIONS_LENGTH
    )
    state = models.CharField(max_length=16, choices=State, default=State.DRAFT)
    # Its ratings came from an uploaded file: it has no report texts, rubric or deadlines.
    is_imported = models.BooleanField(default=False)
    # A file cannot tell a missing report from an unrated one, so an import sets this only when asked.
    absent_is_missing = models.BooleanField(default=True)
    # It has no allocation and no `review_by`, and goes from OPEN to CLOSED.
    is_staff_only = models.BooleanField(_("marked by staff alone"), default=False)

    requires_exemplars = models.BooleanField(
        _("learners rate the exemplars before they review"), default=False
    )

    # False for a feedback-only task. Grades follow `Marksheet.is_graded`, which a release freezes.
    is_graded = models.BooleanField(_("counts towards the grade"), default=True)
    # Applies only while `is_graded` is false, and only to the task's first release.
    release_on_close = models.BooleanField(_("release the feedback when the task closes"), default=False)
    # The task whose reports are the drafts of this one's.
    revises = models.ForeignKey(
        "self",
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="revising_tasks",
        verbose_name=_("revises"),
    )
    # Applies only if `revises` is set.
    revision_raters = models.CharField(
        _("raters of the revision"), max_length=16, choices=RevisionRaters, default=RevisionRaters.SAME
    )

    submit_by = models.DateTimeField(_("reports due"), null=True, blank=True)
    review_by = models.DateTimeField(_("reviews due"), null=True, blank=True)
    accepts_late = models.BooleanField(_("accept late reports while reviewing is open"), default=True)
    has_self_assessment = models.BooleanField(_("learners also assess their own report"), default=False)
    reviewing_started_at = models.DateTimeField(null=True, blank=True)
    # A request that arrived before the last closing is still accepted after it.
    closed_at = models.DateTimeField(null=True, blank=True)
    # Reminders and no-show checks are processed up to this timestamp, which keeps the periodic tick cheap.
    events_processed_until = models.DateTimeField(null=True, blank=True)

    scale_low = models.FloatField(default=1)
    scale_high = models.FloatField(default=5)
    # Points increase linearly from this value to 100. On five stars, 20 gives stars ÷ 5.
    lowest_points = models.FloatField(
        _("points for the lowest rating (%)"),
        default=20,
        validators=[MinValueValidator(0), MaxValueValidator(99)],
    )
    weight = models.FloatField(
        _("weight in the course grade"), default=1, validators=[MinValueValidator(0), MaxValueValidator(1000)]
    )
    mark_method = models.CharField(
        _("how ratings become a mark"), max_length=16, choices=MarkMethod, default=MarkMethod.RECOMMENDED
    )
    # {"discrimination": ..., "thresholds": [...]}, estimated when the task that this one copies was run.
    known_parameters = models.JSONField(null=True, blank=True)

    allocation_method = models.CharField(
        _("choose raters for"), max_length=16, choices=AllocationMethod, default=AllocationMethod.ACCURACY
    )
    # 1 means no groups: every rater is an outside rater.
    group_size = models.PositiveSmallIntegerField(
        _("group size"), default=4, validators=[MinValueValidator(1), MaxValueValidator(50)]
    )
    outside = models.PositiveSmallIntegerField(
        _("outside raters per report"), default=2, validators=[MaxValueValidator(30)]
    )
    max_outside = models.PositiveSmallIntegerField(
        _("most outside reviews per rater"), default=3, validators=[MaxValueValidator(60)]
    )
    teams = models.CharField(_("teams"), max_length=16, choices=TeamPolicy, default=TeamPolicy.APART)
    within_section = models.BooleanField(_("keep raters within their section"), default=False)
    equal_workload = models.BooleanField(_("give everyone the same number of reviews"), default=False)

    # Incremented by each change that affects marks. A marksheet with a lower revision is stale.
    revision = models.PositiveIntegerField(default=0)
    # Released marks stay as they are unless their own ratings change, or the instructor sets this.
    recompute_all = models.BooleanField(default=False)
    # A job is rewriting its imported ratings in batches. Nobody may read or change them meanwhile.
    has_pending_import = models.BooleanField(default=False)
    is_visible = models.BooleanField(default=True)

    objects = VisibleManager["Task"]()
    all_objects = models.Manager["Task"]()

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.CheckConstraint(condition=Q(scale_low__lt=F("scale_high")), name="scale_has_a_range"),
            models.CheckConstraint(condition=Q(submit_by__lte=F("review_by")), name="reports_before_reviews"),
            models.CheckConstraint(
                condition=Q(is_staff_only=False) | Q(Q(review_by=None), ~Q(state="reviewing")),
                name="staff_only_task_has_no_reviewing",
            ),
            models.CheckConstraint(condition=~Q(revises=F("id")), name="task_revises_another_task"),
        ]

    def __str__(self) -> str:
        return self.title

    def acquire_lock(self) -> None:
        """Lock this task and its reviews exclusively until the transaction ends, and reload it."""
        self._acquire_advisory_lock("pg_advisory_xact_lock")
        try:
            self.refresh_from_db(from_queryset=Task.objects.select_for_update(no_key=True))
        except Task.DoesNotExist:
            raise ActionError(_("This task has been deleted.")) from None

    @staticmethod
    def acquire_course_locks(course: Course) -> list["Task"]:
        """Lock the course and its tasks, before a change to several of them queues any job.

        Queueing locks the job's row, which the holder of a later task's lock may also need: a deadlock.
        """
        course.acquire_lock()
        tasks = list(course.tasks.all())
        for task in tasks:
            task.acquire_lock()
        return tasks

    def acquire_shared_lock(self) -> None:
        """Acquire a shared advisory lock, which blocks `acquire_lock`, until the transaction ends."""
        self._acquire_advisory_lock("pg_advisory_xact_lock_shared")

    def _acquire_advisory_lock(self, function_name: str) -> None:
        # Not a row lock: a continuous stream of shared row locks would starve `acquire_lock`.
        # SQLite already serializes writers.
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute(f"SELECT {function_name}({self.pk:d})")


class Rubric(models.Model):
    """One version of a task's rubric. Each edit adds a version; a review keeps the one it was made under."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="rubrics")
    version = models.PositiveIntegerField()
    # The JSON form of `assessment.selectors.rubrics.RubricCriterion`.
    criteria = models.JSONField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        get_latest_by = "version"
        constraints = [models.UniqueConstraint(fields=["task", "version"], name="one_rubric_per_version")]


class TaskAccommodation(models.Model):
    """One learner's extension or excusal for one task."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="accommodations")
    member = models.ForeignKey(Member, models.CASCADE, related_name="accommodations")
    submit_by = models.DateTimeField(_("report due"), null=True, blank=True)
    review_by = models.DateTimeField(_("reviews due"), null=True, blank=True)
    # From the whole task: both the report and the reviews.
    excused = models.BooleanField(_("excused"), default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["task", "member"], name="one_arrangement_per_learner")]
