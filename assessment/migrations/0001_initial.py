import uuid

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import assessment.models.reports


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("courses", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Marksheet",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("task_revision", models.PositiveIntegerField()),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("released_at", models.DateTimeField(null=True)),
                (
                    "method",
                    models.CharField(
                        choices=[
                            ("recommended", "Corrected for each rater (recommended)"),
                            ("mean", "Mean"),
                            ("median", "Median"),
                            ("adaptive", "Adaptive average, as published"),
                        ],
                        max_length=16,
                    ),
                ),
                ("lowest_points", models.FloatField()),
                ("weight", models.FloatField()),
            ],
        ),
        migrations.CreateModel(
            name="Rubric",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("version", models.PositiveIntegerField()),
                ("criteria", models.JSONField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "get_latest_by": "version",
            },
        ),
        migrations.CreateModel(
            name="Fit",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("inputs", models.BinaryField()),
                ("task_parameters", models.JSONField(default=dict)),
                ("report_spread", models.FloatField(default=0)),
                ("rings", models.JSONField(default=list)),
                ("summary", models.JSONField(default=dict)),
                (
                    "course",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="fits", to="courses.course"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Release",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("credit_weight", models.PositiveSmallIntegerField()),
                ("note", models.TextField(blank=True)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "course",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="releases",
                        to="courses.course",
                    ),
                ),
                (
                    "fit",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT, related_name="+", to="assessment.fit"
                    ),
                ),
                ("marksheets", models.ManyToManyField(related_name="releases", to="assessment.marksheet")),
            ],
            options={
                "get_latest_by": "number",
            },
        ),
        migrations.CreateModel(
            name="Report",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("handed_in_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "author",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="reports",
                        to="courses.member",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ReportVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("text", models.TextField(blank=True)),
                ("original", models.FileField(blank=True, upload_to=assessment.models.reports.neutral_path)),
                ("original_name", models.CharField(blank=True, max_length=255)),
                ("cleaned", models.FileField(blank=True, upload_to=assessment.models.reports.neutral_path)),
                ("kind", models.CharField(blank=True, max_length=16)),
                ("content_type", models.CharField(blank=True, max_length=100)),
                ("cleaning_notes", models.JSONField(blank=True, default=list)),
                ("sha256", models.CharField(max_length=64)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "report",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="versions",
                        to="assessment.report",
                    ),
                ),
            ],
            options={
                "get_latest_by": "number",
            },
        ),
        migrations.CreateModel(
            name="Review",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[("group", "Group"), ("outside", "Outside"), ("imported", "Imported")],
                        max_length=16,
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("assigned", "Not started"),
                            ("started", "Started"),
                            ("submitted", "Handed in"),
                            ("declined", "Declined"),
                            ("cancelled", "Cancelled"),
                            ("expired", "Not done"),
                            ("voided", "Voided"),
                        ],
                        default="assigned",
                        max_length=16,
                    ),
                ),
                ("token", models.UUIDField(default=uuid.uuid4, unique=True)),
                ("assigned_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("reopened_until", models.DateTimeField(null=True)),
                ("decline_reason", models.TextField(blank=True)),
                ("draft", models.JSONField(null=True)),
                ("revision", models.PositiveIntegerField(default=0)),
                ("score", models.FloatField(null=True)),
                ("comment", models.TextField(blank=True)),
                ("submitted_at", models.DateTimeField(null=True)),
                ("scale_low", models.FloatField(default=1)),
                ("scale_high", models.FloatField(default=5)),
                ("comment_hidden", models.BooleanField(default=False)),
                ("helpful", models.BooleanField(null=True)),
                (
                    "author",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="reviews_received",
                        to="courses.member",
                    ),
                ),
                (
                    "rater",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="reviews_given",
                        to="courses.member",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="assessment.reportversion",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ReviewRevision",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("levels", models.JSONField()),
                ("score", models.FloatField()),
                ("comment", models.TextField(blank=True)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "review",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="revisions",
                        to="assessment.review",
                    ),
                ),
                (
                    "rubric",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="revisions",
                        to="assessment.rubric",
                    ),
                ),
            ],
            options={
                "get_latest_by": "number",
            },
        ),
        migrations.CreateModel(
            name="Standing",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("grade", models.FloatField(null=True)),
                ("rank", models.PositiveIntegerField(null=True)),
                ("is_provisional", models.BooleanField(default=False)),
                ("task_average", models.FloatField(null=True)),
                ("credit", models.FloatField(null=True)),
                ("reviews_owed", models.PositiveIntegerField(default=0)),
                ("reviews_done", models.PositiveIntegerField(default=0)),
                ("ability", models.FloatField(null=True)),
                ("se", models.FloatField(null=True)),
                ("ability_rank", models.PositiveIntegerField(null=True)),
                ("ability_rank_low", models.PositiveIntegerField(null=True)),
                ("ability_rank_high", models.PositiveIntegerField(null=True)),
                (
                    "member",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="standings",
                        to="courses.member",
                    ),
                ),
                (
                    "release",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="standings",
                        to="assessment.release",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Task",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("title", models.CharField(max_length=254, verbose_name="title")),
                ("instructions", models.TextField(blank=True, max_length=50000, verbose_name="instructions")),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("draft", "Draft"),
                            ("open", "Open for reports"),
                            ("reviewing", "In review"),
                            ("closed", "Closed"),
                        ],
                        default="draft",
                        max_length=16,
                    ),
                ),
                ("is_imported", models.BooleanField(default=False)),
                ("absent_is_missing", models.BooleanField(default=True)),
                ("submit_by", models.DateTimeField(blank=True, null=True, verbose_name="reports due")),
                ("review_by", models.DateTimeField(blank=True, null=True, verbose_name="reviews due")),
                (
                    "accepts_late",
                    models.BooleanField(
                        default=True, verbose_name="accept late reports while reviewing is open"
                    ),
                ),
                ("reviewing_since", models.DateTimeField(blank=True, null=True)),
                ("clock_at", models.DateTimeField(blank=True, null=True)),
                ("scale_low", models.FloatField(default=1)),
                ("scale_high", models.FloatField(default=5)),
                (
                    "lowest_points",
                    models.FloatField(
                        default=20,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(99),
                        ],
                        verbose_name="points for the lowest rating (%)",
                    ),
                ),
                (
                    "weight",
                    models.FloatField(
                        default=1,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(1000),
                        ],
                        verbose_name="weight in the course grade",
                    ),
                ),
                (
                    "mark_method",
                    models.CharField(
                        choices=[
                            ("recommended", "Corrected for each rater (recommended)"),
                            ("mean", "Mean"),
                            ("median", "Median"),
                            ("adaptive", "Adaptive average, as published"),
                        ],
                        default="recommended",
                        max_length=16,
                        verbose_name="how ratings become a mark",
                    ),
                ),
                ("known_parameters", models.JSONField(blank=True, null=True)),
                (
                    "allocation_method",
                    models.CharField(
                        choices=[
                            ("accuracy", "Most accurate marks (recommended)"),
                            ("max-min", "Best for the worst-served learner (PropG and PropE)"),
                            ("random", "Random"),
                        ],
                        default="accuracy",
                        max_length=16,
                        verbose_name="choose raters for",
                    ),
                ),
                (
                    "group_size",
                    models.PositiveSmallIntegerField(
                        default=4,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(50),
                        ],
                        verbose_name="group size",
                    ),
                ),
                (
                    "outside",
                    models.PositiveSmallIntegerField(
                        default=2,
                        validators=[django.core.validators.MaxValueValidator(30)],
                        verbose_name="outside raters per report",
                    ),
                ),
                (
                    "max_outside",
                    models.PositiveSmallIntegerField(
                        default=3,
                        validators=[django.core.validators.MaxValueValidator(60)],
                        verbose_name="most outside reviews per rater",
                    ),
                ),
                (
                    "teams",
                    models.CharField(
                        choices=[
                            ("apart", "Teammates never rate each other"),
                            ("groups", "Use the teams as the groups"),
                            ("ignore", "Ignore teams"),
                        ],
                        default="apart",
                        max_length=16,
                        verbose_name="teams",
                    ),
                ),
                (
                    "within_section",
                    models.BooleanField(default=False, verbose_name="keep raters within their section"),
                ),
                (
                    "equal_workload",
                    models.BooleanField(
                        default=False, verbose_name="give everyone the same number of reviews"
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0)),
                ("recompute_all", models.BooleanField(default=False)),
                (
                    "course",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="tasks", to="courses.course"
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="StaffMark",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("score", models.FloatField()),
                (
                    "author",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="courses.member"
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="staff_marks",
                        to="assessment.task",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Seat",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("group", models.PositiveIntegerField(null=True)),
                ("ratings_wanted", models.PositiveSmallIntegerField(default=0)),
                (
                    "member",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="seats", to="courses.member"
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="seats",
                        to="assessment.task",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="rubric",
            name="task",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="rubrics", to="assessment.task"
            ),
        ),
        migrations.AddField(
            model_name="review",
            name="task",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="reviews",
                to="assessment.task",
            ),
        ),
        migrations.AddField(
            model_name="report",
            name="task",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="reports", to="assessment.task"
            ),
        ),
        migrations.CreateModel(
            name="Override",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("points", models.FloatField()),
                ("reason", models.TextField()),
                (
                    "author",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="courses.member"
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="overrides",
                        to="assessment.task",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="marksheet",
            name="task",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="marksheets", to="assessment.task"
            ),
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField(max_length=32)),
                ("arguments", models.JSONField(default=dict)),
                ("key", models.CharField(max_length=64)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                        ],
                        default="queued",
                        max_length=16,
                    ),
                ),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("progress", models.FloatField(default=0)),
                ("step", models.CharField(blank=True, max_length=200)),
                ("error", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "course",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="jobs", to="courses.course"
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="jobs",
                        to="assessment.task",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Arrangement",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("submit_by", models.DateTimeField(blank=True, null=True, verbose_name="report due")),
                ("review_by", models.DateTimeField(blank=True, null=True, verbose_name="reviews due")),
                ("excused", models.BooleanField(default=False, verbose_name="excused")),
                (
                    "member",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="arrangements",
                        to="courses.member",
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="arrangements",
                        to="assessment.task",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Appeal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("text", models.TextField()),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("answer", models.TextField(blank=True)),
                ("answered_at", models.DateTimeField(null=True)),
                (
                    "answered_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "author",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="appeals",
                        to="courses.member",
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="appeals",
                        to="assessment.task",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Allocation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("proposed_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("published_at", models.DateTimeField(null=True)),
                ("is_optimised", models.BooleanField()),
                ("settings", models.JSONField(default=dict)),
                ("summary", models.JSONField(default=dict)),
                ("plan", models.JSONField(default=dict)),
                ("notices", models.JSONField(default=list)),
                (
                    "task",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="allocation",
                        to="assessment.task",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="BlockedPair",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "course",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="blocked_pairs",
                        to="courses.course",
                    ),
                ),
                (
                    "first",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="courses.member"
                    ),
                ),
                (
                    "second",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="courses.member"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("first", "second"), name="one_block_per_pair"),
                    models.CheckConstraint(
                        condition=models.Q(("first__lt", models.F("second"))), name="blocked_pair_is_ordered"
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Estimate",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("ability", models.FloatField(null=True)),
                ("se", models.FloatField(null=True)),
                ("ratings_given", models.PositiveIntegerField()),
                ("severity", models.FloatField(null=True)),
                ("severity_se", models.FloatField(null=True)),
                ("consistency", models.FloatField(null=True)),
                ("consistency_se", models.FloatField(null=True)),
                ("variance", models.FloatField(null=True)),
                ("signed_variance", models.FloatField(null=True)),
                ("accuracy", models.FloatField(null=True)),
                ("flags", models.CharField(blank=True, max_length=64)),
                (
                    "member",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="estimates",
                        to="courses.member",
                    ),
                ),
                (
                    "fit",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="estimates",
                        to="assessment.fit",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("fit", "member"), name="one_estimate_per_person")
                ],
            },
        ),
        migrations.CreateModel(
            name="Mark",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("peers", "Marked by peers"),
                            ("staff", "Marked by staff"),
                            ("override", "Set by the instructor"),
                            ("waiting", "Waiting for staff"),
                            ("missing", "Missing"),
                            ("excused", "Excused"),
                        ],
                        max_length=16,
                    ),
                ),
                ("points", models.FloatField(null=True)),
                ("override_reason", models.TextField(blank=True)),
                ("mark", models.FloatField(null=True)),
                ("low", models.FloatField(null=True)),
                ("high", models.FloatField(null=True)),
                ("mean", models.FloatField(null=True)),
                ("median", models.FloatField(null=True)),
                ("adaptive", models.FloatField(null=True)),
                ("staff_score", models.FloatField(null=True)),
                ("calibration", models.FloatField(null=True)),
                ("check_priority", models.FloatField(null=True)),
                ("rating_count", models.PositiveIntegerField(default=0)),
                ("ratings", models.JSONField(default=list)),
                ("reviews_owed", models.PositiveIntegerField(default=0)),
                ("reviews_done", models.PositiveIntegerField(default=0)),
                (
                    "fit",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="+",
                        to="assessment.fit",
                    ),
                ),
                (
                    "member",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="marks", to="courses.member"
                    ),
                ),
                (
                    "marksheet",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="marks",
                        to="assessment.marksheet",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("marksheet", "member"), name="one_mark_per_learner")
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="release",
            constraint=models.UniqueConstraint(fields=("course", "number"), name="one_release_per_number"),
        ),
        migrations.AddConstraint(
            model_name="reportversion",
            constraint=models.UniqueConstraint(fields=("report", "number"), name="one_version_per_number"),
        ),
        migrations.AddConstraint(
            model_name="reviewrevision",
            constraint=models.UniqueConstraint(fields=("review", "number"), name="one_revision_per_number"),
        ),
        migrations.AddIndex(
            model_name="standing",
            index=models.Index(fields=["release", "rank"], name="assessment__release_d3ab50_idx"),
        ),
        migrations.AddConstraint(
            model_name="standing",
            constraint=models.UniqueConstraint(fields=("release", "member"), name="one_standing_per_learner"),
        ),
        migrations.AddConstraint(
            model_name="task",
            constraint=models.CheckConstraint(
                condition=models.Q(("scale_low__lt", models.F("scale_high"))), name="scale_has_a_range"
            ),
        ),
        migrations.AddConstraint(
            model_name="task",
            constraint=models.CheckConstraint(
                condition=models.Q(("submit_by__lte", models.F("review_by"))), name="reports_before_reviews"
            ),
        ),
        migrations.AddConstraint(
            model_name="staffmark",
            constraint=models.UniqueConstraint(fields=("task", "author"), name="one_staff_mark_per_report"),
        ),
        migrations.AddIndex(
            model_name="seat",
            index=models.Index(fields=["task", "group"], name="assessment__task_id_7c2d8d_idx"),
        ),
        migrations.AddConstraint(
            model_name="seat",
            constraint=models.UniqueConstraint(fields=("task", "member"), name="one_seat_per_learner"),
        ),
        migrations.AddConstraint(
            model_name="rubric",
            constraint=models.UniqueConstraint(fields=("task", "version"), name="one_rubric_per_version"),
        ),
        migrations.AddIndex(
            model_name="review",
            index=models.Index(fields=["task", "status", "rater"], name="assessment__task_id_b25ad7_idx"),
        ),
        migrations.AddIndex(
            model_name="review",
            index=models.Index(fields=["author", "task", "status"], name="assessment__author__0646b3_idx"),
        ),
        migrations.AddConstraint(
            model_name="review",
            constraint=models.UniqueConstraint(
                fields=("task", "author", "rater"), name="one_review_per_pair"
            ),
        ),
        migrations.AddConstraint(
            model_name="review",
            constraint=models.CheckConstraint(
                condition=models.Q(("author", models.F("rater")), _negated=True), name="no_self_review"
            ),
        ),
        migrations.AddConstraint(
            model_name="review",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("score__gte", models.F("scale_low")), ("score__lte", models.F("scale_high"))
                ),
                name="score_within_scale",
            ),
        ),
        migrations.AddConstraint(
            model_name="review",
            constraint=models.CheckConstraint(
                condition=models.Q(("score", None), ("status", "submitted"), _negated=True),
                name="submitted_review_has_score",
            ),
        ),
        migrations.AddConstraint(
            model_name="report",
            constraint=models.UniqueConstraint(fields=("task", "author"), name="one_report_per_learner"),
        ),
        migrations.AddConstraint(
            model_name="override",
            constraint=models.UniqueConstraint(fields=("task", "author"), name="one_override_per_report"),
        ),
        migrations.AddConstraint(
            model_name="override",
            constraint=models.CheckConstraint(
                condition=models.Q(("points__range", (0, 100))), name="override_is_a_percentage"
            ),
        ),
        migrations.AddConstraint(
            model_name="marksheet",
            constraint=models.UniqueConstraint(
                condition=models.Q(("released_at", None)), fields=("task",), name="one_unreleased_marksheet"
            ),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(fields=["status", "due_at"], name="assessment__status_adbae7_idx"),
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status__in", ["queued", "running"])),
                fields=("key", "status"),
                name="one_queued_and_one_running_job",
            ),
        ),
        migrations.AddConstraint(
            model_name="arrangement",
            constraint=models.UniqueConstraint(fields=("task", "member"), name="one_arrangement_per_learner"),
        ),
        migrations.AddConstraint(
            model_name="appeal",
            constraint=models.UniqueConstraint(
                condition=models.Q(("answered_at", None)),
                fields=("task", "author"),
                name="one_open_appeal_per_report",
            ),
        ),
    ]
