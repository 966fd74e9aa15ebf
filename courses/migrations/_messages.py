"""Operations that replace a text column by a `Message` column."""

from typing import Any

from django.db import migrations, models
from django.db.models import Value
from django.db.models.fields.json import KT
from django.db.models.functions import Coalesce, JSONObject


def run_deferred_checks(schema_editor: Any) -> None:
    """On PostgreSQL, a row that was updated twice has pending foreign key checks, which block ALTER TABLE."""
    if schema_editor.connection.vendor == "postgresql":
        schema_editor.connection.check_constraints()


def replace_text_with_message(
    app_label: str, model_name: str, *, text_field: str, message_field: str
) -> list:
    """A stored sentence gets the code `text`, and an empty one becomes NULL."""

    def wrap_sentences(apps: Any, schema_editor: Any) -> None:
        rows = apps.get_model(app_label, model_name).objects.exclude(**{text_field: ""})
        rows.update(**{message_field: JSONObject(code=Value("text"), parameters=JSONObject(text=text_field))})
        run_deferred_checks(schema_editor)

    def unwrap_sentences(apps: Any, schema_editor: Any) -> None:
        rows = apps.get_model(app_label, model_name).objects.filter(**{f"{message_field}__isnull": False})
        text = Coalesce(KT(f"{message_field}__parameters__text"), KT(f"{message_field}__code"))
        rows.update(**{text_field: text})
        run_deferred_checks(schema_editor)

    return [
        migrations.AddField(model_name, message_field, models.JSONField(null=True)),
        migrations.RunPython(wrap_sentences, unwrap_sentences),
        migrations.RemoveField(model_name, text_field),
    ]
