from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("studyapp", "0002_repeats_returns_and_write_offs"),
    ]

    operations = [
        migrations.AddField(
            model_name="answer",
            name="shown_ms",
            field=models.PositiveIntegerField(
                help_text="How long the item had been shown by then, in a visible tab.",
                null=True,
                verbose_name="milliseconds shown",
            ),
        ),
    ]
