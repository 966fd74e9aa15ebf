"""Give each criterion an id, and store revisions and drafts by that id instead of by index.

Release 0.1.0 fixed the number and order of criteria once a review was started, so an index identifies the
same criterion in every rubric version that has answers. It is reversible only on an empty database.
"""

import json
from typing import Any

import django.db.models.deletion
from django.db import migrations, models

BATCH_SIZE = 2_000


def convert_levels_to_answers(apps: Any, schema_editor: Any) -> None:
    if schema_editor.connection.vendor == "postgresql":
        # PostgreSQL refuses to alter a table that has pending checks of deferred foreign keys.
        schema_editor.execute("SET CONSTRAINTS ALL IMMEDIATE")
        level_sql = "(levels ->> {index})::integer"
    else:
        level_sql = "json_extract(levels, '$[{index}]')"
    criterion_model, rubric_model = (apps.get_model("assessment", name) for name in ("Criterion", "Rubric"))
    for task_id in list(rubric_model.objects.order_by("task").values_list("task", flat=True).distinct()):
        rubrics = list(rubric_model.objects.filter(task=task_id).order_by("version"))
        criterion_count = max(len(rubric.criteria) for rubric in rubrics)
        rows = criterion_model.objects.bulk_create(
            criterion_model(task_id=task_id) for _ in range(criterion_count)
        )
        for rubric in rubrics:
            for index, criterion in enumerate(rubric.criteria):
                criterion["id"] = rows[index].pk
                schema_editor.execute(
                    "INSERT INTO assessment_answer (revision_id, criterion_id, level, comment) "
                    f"SELECT id, %s, {level_sql.format(index=index)}, '' "
                    "FROM assessment_reviewrevision WHERE rubric_id = %s",
                    [criterion["id"], rubric.pk],
                )
            rubric.save(update_fields=["criteria"])
        _convert_drafts(apps, schema_editor, task_id, [criterion["id"] for criterion in rubrics[-1].criteria])


def _convert_drafts(apps: Any, schema_editor: Any, task_id: int, criterion_ids: list[int]) -> None:
    reviews = apps.get_model("assessment", "Review").objects.filter(task=task_id, draft__isnull=False)
    review_ids = list(reviews.values_list("pk", flat=True))
    for start in range(0, len(review_ids), BATCH_SIZE):
        batch = reviews.filter(pk__in=review_ids[start : start + BATCH_SIZE]).values_list("pk", "draft")
        parameters = [(json.dumps(_convert_draft(draft, criterion_ids)), pk) for pk, draft in batch if draft]
        with schema_editor.connection.cursor() as cursor:
            cursor.executemany("UPDATE assessment_review SET draft = %s WHERE id = %s", parameters)


def _convert_draft(draft: dict[str, Any], criterion_ids: list[int]) -> dict[str, Any]:
    """A draft may have fewer or more levels than the rubric has criteria. No page showed the surplus."""
    answers = {
        str(criterion_id): {"level": level, "comment": ""}
        for criterion_id, level in zip(criterion_ids, draft["levels"], strict=False)
        if level is not None
    }
    return {"answers": answers, "comment": draft["comment"]}


class Migration(migrations.Migration):
    dependencies = [
        ("assessment", "0016_report_marks"),
    ]

    operations = [
        migrations.CreateModel(
            name="Criterion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="criteria",
                        to="assessment.task",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Answer",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("level", models.PositiveSmallIntegerField(null=True)),
                ("comment", models.TextField(blank=True)),
                (
                    "revision",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="answers",
                        to="assessment.reviewrevision",
                    ),
                ),
                (
                    "criterion",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="answers",
                        to="assessment.criterion",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("revision", "criterion"), name="one_answer_per_criterion"
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("level__gte", 1)), name="level_counts_from_one"
                    ),
                ],
            },
        ),
        migrations.RunPython(convert_levels_to_answers, migrations.RunPython.noop),
        migrations.RemoveField("reviewrevision", "levels"),
    ]
