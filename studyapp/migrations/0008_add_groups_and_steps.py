"""Conditions move from people to trials, in three migrations. This one only adds, and leaves the new columns empty."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("studyapp", "0007_finalise_closed_versions")]

    operations = [
        migrations.CreateModel(
            name="Group",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.PositiveSmallIntegerField(help_text="Where it stands in the protocol.")),
                ("name", models.CharField(max_length=60)),
                (
                    "finished",
                    models.PositiveIntegerField(
                        default=0,
                        help_text="Finishers who hold a place. Kept here so that allocation never has to count them.",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="groups", to="studyapp.version"
                    ),
                ),
            ],
            options={
                "ordering": ["version_id", "position"],
                "constraints": [models.UniqueConstraint(fields=("version", "position"), name="group_position_once")],
            },
        ),
        migrations.AddField("version", "protocol", models.JSONField(null=True)),
        migrations.AddField(
            "participant",
            "group",
            models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="participants",
                to="studyapp.group",
            ),
        ),
        migrations.RenameField("participant", "survey", "responses"),
        migrations.AddField("trial", "step", models.PositiveSmallIntegerField(null=True)),
        migrations.AddField("trial", "block", models.CharField(max_length=60, null=True)),
        migrations.AddField("trial", "condition", models.CharField(max_length=60, null=True)),
        migrations.AddField("item", "parts", models.JSONField(null=True)),
        migrations.AddField("item", "model_labels", models.JSONField(null=True)),
        migrations.RenameField("answer", "label", "value"),
        migrations.AddField("answer", "score", models.FloatField(null=True)),
        migrations.AddField(
            "answer",
            "responses",
            models.JSONField(null=True, help_text="The answers to the block's further questions, if it has any."),
        ),
    ]
