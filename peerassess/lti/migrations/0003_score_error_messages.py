from django.db import migrations

from courses.migrations._messages import replace_text_with_message


class Migration(migrations.Migration):
    dependencies = [
        ("lti", "0002_standard_names"),
    ]

    operations = [
        *replace_text_with_message("lti", "lineitemscore", text_field="error", message_field="error_message"),
    ]
