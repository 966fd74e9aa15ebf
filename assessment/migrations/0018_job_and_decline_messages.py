from typing import Any

from django.db import migrations

from assessment.migrations._triggers import CREATE_TRIGGERS, DROP_TRIGGERS
from courses.migrations._messages import replace_text_with_message, run_deferred_checks

DECLINE_CODES = {
    "I cannot open the report.": "decline.cannot_open",
    "I have a conflict of interest.": "decline.conflict",
}


def parse_decline_reasons(apps: Any, schema_editor: Any) -> None:
    for review in apps.get_model("assessment", "Review").objects.filter(decline_message__isnull=False):
        text = review.decline_message["parameters"]["text"]
        for prefix, code in DECLINE_CODES.items():
            if text.startswith(prefix):
                review.decline_message = {"code": code, "parameters": {"note": text[len(prefix) + 1 :]}}
                review.save(update_fields=["decline_message"])
    run_deferred_checks(schema_editor)


class Migration(migrations.Migration):
    dependencies = [
        ("assessment", "0017_criterion_answers"),
    ]

    operations = [
        *replace_text_with_message("assessment", "job", text_field="step", message_field="step_message"),
        *replace_text_with_message("assessment", "job", text_field="error", message_field="error_message"),
        DROP_TRIGGERS,
        *replace_text_with_message(
            "assessment", "review", text_field="decline_reason", message_field="decline_message"
        ),
        migrations.RunPython(parse_decline_reasons, migrations.RunPython.noop),
        CREATE_TRIGGERS,
    ]
