"""Each earlier version becomes one block between its conditions, with a group for each. No design hash changes."""

import json
from typing import Any

from django.db import migrations
from django.db.models import Case, Exists, OuterRef, Q, When

BLOCK, MODEL = "main", "default"
TRIALS_STEP, QUESTIONS_STEP = 1, 2  # after the instructions
ROWS_AT_ONCE = 5000


def fill(apps: Any, editor: Any) -> None:
    # Every command loads the migrations, and these take a third of a second to import.
    from studyapp.design.compiling import compile_protocol
    from studyapp.design.definition import Design

    for pk in apps.get_model("studyapp", "Version").objects.values_list("pk", flat=True):
        version = apps.get_model("studyapp", "Version").objects.get(pk=pk)
        version.protocol = compile_protocol(Design.model_validate(version.design), version.build).model_dump(mode="json")
        version.save(update_fields=["protocol"])
        fill_groups(apps, version)
        fill_items(version, editor)
    fill_responses(apps, editor)
    fill_scores(apps)


def fill_groups(apps: Any, version: Any) -> None:
    Group, Trial = (apps.get_model("studyapp", name) for name in ("Group", "Trial"))
    for condition in version.conditions.all():
        group = Group.objects.create(
            version=version, position=condition.position, name=condition.name, finished=condition.finished
        )
        condition.participants.update(group=group)
        trials = Trial.objects.filter(participant__in=condition.participants.values("pk"))
        trials.update(step=TRIALS_STEP, block=BLOCK, condition=condition.name)


def fill_items(version: Any, editor: Any) -> None:
    names, kind = [condition["name"] for condition in version.design["conditions"]], version.build["stimulus_kind"]
    items = version.items.order_by("rank").values_list("pk", "rank", "stimulus", "model_label", "advice", "probabilities")
    last = -1
    while batch := list(items.filter(rank__gt=last)[:ROWS_AT_ONCE]):
        rows = [
            (
                json.dumps([{"kind": kind, "value": stimulus}]),
                json.dumps({MODEL: model_label}),
                json.dumps(dict(zip(names, advice, strict=True))),
                json.dumps({MODEL: probabilities} if probabilities else {}),
                pk,
            )
            for pk, _, stimulus, model_label, advice, probabilities in batch
        ]
        update(editor, "UPDATE studyapp_item SET parts = %s, model_labels = %s, advice = %s, probabilities = %s", rows)
        last = batch[-1][1]


def fill_responses(apps: Any, editor: Any) -> None:
    surveys = apps.get_model("studyapp", "Participant").objects.values_list("pk", "responses")
    rows = [(json.dumps({QUESTIONS_STEP: survey}), pk) for pk, survey in surveys if survey]
    update(editor, "UPDATE studyapp_participant SET responses = %s", rows)


def fill_scores(apps: Any) -> None:
    Answer, Trial = (apps.get_model("studyapp", name) for name in ("Answer", "Trial"))
    as_asked = Q(role="check", asked_label=OuterRef("value"))
    true = ~Q(role="check") & Q(item__label=OuterRef("value"))
    right = Exists(Trial.objects.filter(as_asked | true, pk=OuterRef("trial_id")))
    Answer.objects.update(score=Case(When(right, then=1.0), default=0.0))


def update(editor: Any, statement: str, rows: list[tuple]) -> None:
    with editor.connection.cursor() as cursor:
        cursor.executemany(f"{statement} WHERE id = %s", rows)


class Migration(migrations.Migration):
    dependencies = [("studyapp", "0008_add_groups_and_steps")]

    operations = [migrations.RunPython(fill)]
