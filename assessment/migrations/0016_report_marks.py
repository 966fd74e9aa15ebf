"""Move each report's values from `Mark` to `ReportMark`. Marks keep their ids.

It is one transaction, so a failure changes nothing. It is reversible only on an empty database.
"""

from typing import Any

from django.db import migrations, models

MOVED_FIELDS = ["analysis_run", "mark", "low", "high", "mean", "median", "adaptive", "staff_score"]
MOVED_FIELDS += ["calibration", "check_priority", "rating_count", "ratings", "review_revisions"]

MARKS_WITH_VALUES = (
    "assessment_mark AS result JOIN assessment_marksheet AS marksheet ON marksheet.id = result.marksheet_id "
    "AND (result.rating_count > 0 OR result.mark IS NOT NULL)"
)
SAME_AUTHOR = "authorship.task_id = marksheet.task_id AND authorship.member_id = result.member_id"


def create_missing_reports(apps: Any, schema_editor: Any) -> None:
    """Undoing an import deleted reports and kept their marks. Give each an unsubmitted report."""
    report_model, authorship_model = (apps.get_model("assessment", name) for name in ("Report", "Authorship"))
    with schema_editor.connection.cursor() as cursor:
        cursor.execute(
            f"SELECT DISTINCT marksheet.task_id, result.member_id FROM {MARKS_WITH_VALUES} "
            f"WHERE NOT EXISTS (SELECT 1 FROM assessment_authorship AS authorship WHERE {SAME_AUTHOR})"
        )
        keys = cursor.fetchall()
    reports = report_model.objects.bulk_create(report_model(task_id=task_id) for task_id, _ in keys)
    authorship_model.objects.bulk_create(
        authorship_model(task_id=task_id, member_id=member_id, report=report)
        for (task_id, member_id), report in zip(keys, reports, strict=True)
    )


def copy_report_values(apps: Any, schema_editor: Any) -> None:
    is_postgres = schema_editor.connection.vendor == "postgresql"
    if is_postgres:
        # PostgreSQL refuses to alter a table that has pending checks of deferred foreign keys.
        schema_editor.execute("SET CONSTRAINTS ALL IMMEDIATE")
    create_missing_reports(apps, schema_editor)
    columns = [apps.get_model("assessment", "Mark")._meta.get_field(name).column for name in MOVED_FIELDS]
    schema_editor.execute(
        f"INSERT INTO assessment_reportmark (marksheet_id, report_id, {', '.join(columns)}) "
        f"SELECT marksheet.id, authorship.report_id, {', '.join(f'result.{name}' for name in columns)} "
        f"FROM {MARKS_WITH_VALUES} JOIN assessment_authorship AS authorship ON {SAME_AUTHOR} "
        "ORDER BY result.id"
    )
    if is_postgres and apps.get_model("assessment", "ReportMark").objects.exists():
        schema_editor.execute("ANALYZE assessment_reportmark")
    schema_editor.execute(
        "UPDATE assessment_mark SET report_mark_id = report_mark.id "
        "FROM assessment_reportmark AS report_mark "
        "JOIN assessment_authorship AS authorship ON authorship.report_id = report_mark.report_id "
        "WHERE report_mark.marksheet_id = assessment_mark.marksheet_id "
        "AND authorship.member_id = assessment_mark.member_id"
    )


class Migration(migrations.Migration):
    dependencies = [
        ("assessment", "0015_report_files"),
    ]

    operations = [
        migrations.CreateModel(
            name="ReportMark",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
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
                ("review_revisions", models.JSONField(default=dict)),
                (
                    "analysis_run",
                    models.ForeignKey(
                        null=True, on_delete=models.RESTRICT, related_name="+", to="assessment.analysisrun"
                    ),
                ),
                (
                    "marksheet",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=models.CASCADE,
                        related_name="report_marks",
                        to="assessment.marksheet",
                    ),
                ),
                (
                    "report",
                    models.ForeignKey(on_delete=models.CASCADE, related_name="marks", to="assessment.report"),
                ),
                (
                    "staff_revision",
                    models.ForeignKey(
                        null=True, on_delete=models.RESTRICT, related_name="+", to="assessment.reviewrevision"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="mark",
            name="report_mark",
            field=models.ForeignKey(
                null=True, on_delete=models.CASCADE, related_name="author_marks", to="assessment.reportmark"
            ),
        ),
        migrations.AddConstraint(
            model_name="reportmark",
            constraint=models.UniqueConstraint(fields=("marksheet", "report"), name="one_mark_per_report"),
        ),
        migrations.RunPython(copy_report_values, migrations.RunPython.noop),
        *(migrations.RemoveField("mark", name) for name in MOVED_FIELDS),
    ]
