from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("assessment", "0018_job_and_decline_messages"),
    ]

    operations = [
        migrations.AddField(
            model_name="task",
            name="has_self_assessment",
            field=models.BooleanField(default=False, verbose_name="learners also assess their own report"),
        ),
        migrations.AddField(
            model_name="task",
            name="reviewer_instructions",
            field=models.TextField(blank=True, max_length=50000, verbose_name="instructions for reviewers"),
        ),
    ]
