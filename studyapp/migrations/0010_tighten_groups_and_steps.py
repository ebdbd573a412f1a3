import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('studyapp', '0009_fill_groups_and_steps'),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name='participant',
            name='recently_active',
        ),
        migrations.RemoveField(
            model_name='condition',
            name='finished',
        ),
        migrations.RemoveField(
            model_name='item',
            name='model_label',
        ),
        migrations.RemoveField(
            model_name='item',
            name='stimulus',
        ),
        migrations.RemoveField(
            model_name='participant',
            name='condition',
        ),
        migrations.AlterField(
            model_name='answer',
            name='score',
            field=models.FloatField(help_text='1 if it counts as right. An attention check is right if it is as asked.'),
        ),
        migrations.AlterField(
            model_name='condition',
            name='position',
            field=models.PositiveSmallIntegerField(help_text='Where it stands in the design.'),
        ),
        migrations.AlterField(
            model_name='item',
            name='advice',
            field=models.JSONField(help_text='By condition, its labels, likeliest first; null where it defers.'),
        ),
        migrations.AlterField(
            model_name='item',
            name='model_labels',
            field=models.JSONField(help_text='By model, its answer.'),
        ),
        migrations.AlterField(
            model_name='item',
            name='parts',
            field=models.JSONField(help_text="What is shown: each has a kind, and a value such as an image's address."),
        ),
        migrations.AlterField(
            model_name='item',
            name='probabilities',
            field=models.JSONField(help_text='By model, those of the labels that a condition shows them for.'),
        ),
        migrations.AlterField(
            model_name='participant',
            name='group',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='participants', to='studyapp.group'),
        ),
        migrations.AlterField(
            model_name='participant',
            name='responses',
            field=models.JSONField(default=dict, help_text='By the number of a step, the answers to its questions.'),
        ),
        migrations.AlterField(
            model_name='trial',
            name='block',
            field=models.CharField(max_length=60),
        ),
        migrations.AlterField(
            model_name='trial',
            name='condition',
            field=models.CharField(max_length=60),
        ),
        migrations.AlterField(
            model_name='trial',
            name='step',
            field=models.PositiveSmallIntegerField(help_text="Its place among the steps of the participant's group."),
        ),
        migrations.AlterField(
            model_name='version',
            name='protocol',
            field=models.JSONField(help_text='What the design was compiled into. Serving reads only this.'),
        ),
        migrations.AddIndex(
            model_name='participant',
            index=models.Index(fields=['group', 'kind', 'status', 'last_seen_at', 'started_at'], name='active_in_group'),
        ),
    ]
