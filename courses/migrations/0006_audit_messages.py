from typing import Any

from django.db import migrations, models
from django.db.models import Value
from django.db.models.fields.json import KT
from django.db.models.functions import Coalesce, JSONObject


def wrap_sentences(apps: Any, schema_editor: Any) -> None:
    apps.get_model("courses", "AuditEntry").objects.update(
        message=JSONObject(code=Value("text"), parameters=JSONObject(text="text"))
    )


def unwrap_sentences(apps: Any, schema_editor: Any) -> None:
    apps.get_model("courses", "AuditEntry").objects.update(
        text=Coalesce(KT("message__parameters__text"), KT("message__code"))
    )


class Migration(migrations.Migration):
    dependencies = [
        ("courses", "0005_standard_names"),
    ]

    operations = [
        migrations.AddField("auditentry", "message", models.JSONField(default=dict), preserve_default=False),
        migrations.RunPython(wrap_sentences, unwrap_sentences),
        # The default lets the reverse migration add the column.
        migrations.AlterField("auditentry", "text", models.TextField(default="")),
        migrations.RemoveField("auditentry", "text"),
    ]
