"""Give each task with a published allocation the course's current sections and teams."""

from typing import Any

from django.db import migrations, models


def copy_memberships(apps: Any, schema_editor: Any) -> None:
    if schema_editor.connection.vendor == "postgresql":
        # PostgreSQL refuses to index a table that has pending checks of deferred foreign keys.
        schema_editor.execute("SET CONSTRAINTS ALL IMMEDIATE")
    for name, columns in ("section", "member_id, section_id, position"), ("team", "member_id, team_id"):
        schema_editor.execute(
            f"INSERT INTO assessment_task{name}membership (task_id, {columns}) SELECT task.id, {columns} "
            "FROM assessment_task AS task "
            "JOIN assessment_allocation AS allocation ON allocation.task_id = task.id "
            f"JOIN courses_{name} AS parent ON parent.course_id = task.course_id "
            f"JOIN courses_{name}membership AS membership ON membership.{name}_id = parent.id "
            "WHERE allocation.published_at IS NOT NULL"
        )


class Migration(migrations.Migration):
    dependencies = [
        ("assessment", "0021_excellent_reports"),
        ("courses", "0007_sections_and_teams"),
    ]

    operations = [
        migrations.CreateModel(
            name="TaskSectionMembership",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.PositiveSmallIntegerField()),
                (
                    "member",
                    models.ForeignKey(
                        on_delete=models.CASCADE, related_name="task_section_memberships", to="courses.member"
                    ),
                ),
                (
                    "section",
                    models.ForeignKey(
                        on_delete=models.CASCADE, related_name="task_memberships", to="courses.section"
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=models.CASCADE,
                        related_name="section_memberships",
                        to="assessment.task",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("task", "member", "section"), name="one_task_membership_per_section"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="TaskTeamMembership",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "member",
                    models.ForeignKey(
                        on_delete=models.CASCADE, related_name="task_team_memberships", to="courses.member"
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=models.CASCADE,
                        related_name="team_memberships",
                        to="assessment.task",
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        on_delete=models.CASCADE, related_name="task_memberships", to="courses.team"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("task", "member"), name="one_team_per_member_and_task")
                ],
            },
        ),
        migrations.RunPython(copy_memberships, migrations.RunPython.noop),
    ]
