"""Move each version's file into a row of its own. The stored files keep their names."""

from typing import Any

from django.db import migrations, models
from django.db.models import OuterRef, Subquery

import assessment.models.reports

FILE_COLUMNS = (
    "original",
    "original_name",
    "cleaned",
    "kind",
    "content_type",
    "cleaning_notes",
    "identifying_strings",
)


def copy_files_to_rows(apps: Any, schema_editor: Any) -> None:
    columns = ", ".join(FILE_COLUMNS)
    schema_editor.execute(
        f"INSERT INTO assessment_reportfile (version_id, position, {columns}) "
        f"SELECT id, 1, {columns} FROM assessment_reportversion WHERE original <> '' ORDER BY id"
    )
    if schema_editor.connection.vendor == "postgresql":
        # ALTER TABLE fails while foreign key checks are pending.
        schema_editor.connection.check_constraints()


def copy_first_files_to_versions(apps: Any, schema_editor: Any) -> None:
    files = apps.get_model("assessment", "ReportFile").objects.filter(version=OuterRef("pk"), position=1)
    apps.get_model("assessment", "ReportVersion").objects.filter(files__position=1).update(
        **{name: Subquery(files.values(name)) for name in FILE_COLUMNS}
    )


class Migration(migrations.Migration):
    dependencies = [
        ("assessment", "0014_rater_feedback"),
    ]

    operations = [
        migrations.CreateModel(
            name="ReportFile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        "assessment.reportversion", models.CASCADE, related_name="files", db_index=False
                    ),
                ),
                ("position", models.PositiveSmallIntegerField()),
                ("original", models.FileField(upload_to=assessment.models.reports.neutral_path)),
                ("original_name", models.CharField(max_length=255)),
                ("cleaned", models.FileField(upload_to=assessment.models.reports.neutral_path)),
                ("kind", models.CharField(max_length=16)),
                ("content_type", models.CharField(max_length=100)),
                ("cleaning_notes", models.JSONField(blank=True, default=list)),
                ("identifying_strings", models.JSONField(blank=True, default=list)),
            ],
            options={
                "ordering": ["position"],
                "constraints": [
                    models.UniqueConstraint(fields=("version", "position"), name="one_file_per_position")
                ],
            },
        ),
        migrations.RunPython(copy_files_to_rows, copy_first_files_to_versions),
        *(migrations.RemoveField("reportversion", name) for name in FILE_COLUMNS),
    ]
