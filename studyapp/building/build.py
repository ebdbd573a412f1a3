"""Building a study: its files and its definition become a draft version, whole or not at all."""

from django.contrib.auth.models import User
from django.db import transaction

from studyapp import storage
from studyapp.building.contents import version_fill
from studyapp.building.datasets import dataset_open, datasets_prune
from studyapp.building.submission import check_may_build
from studyapp.design.definition import Design
from studyapp.design.lifecycle import draft_discard, participants_delete
from studyapp.jobs.running import Interrupted, Run
from studyapp.models import Condition, Item, Participant, Study, Version


def build_job(run: Run) -> None:
    source, dataset = run.job.arguments["source"], run.job.dataset
    assert dataset is not None
    version = Version(source=source, dataset=dataset)
    try:
        design = Design.from_toml(source, "The study file")
        with dataset_open(dataset) as sources:
            items = version_fill(run, version, design, sources)
        own = Study.objects.visible_to(run.job.owner).filter(name=design.name)
        pilot = Participant.objects.filter(
            study__in=own, version__state=Version.State.DRAFT, kind=Participant.Kind.SIMULATED
        )
        participants_delete(pilot, run.progress)
        with transaction.atomic():
            _save(version, design, items, owner=run.job.owner)
            run.complete({}, study=version.study, version=version)
    except BaseException as error:
        if not Version.objects.filter(key=version.key).exists():  # the error may have come after the commit
            storage.delete_folder(version.stimuli_folder)
        if not isinstance(error, Interrupted):  # an interrupted job may run again
            datasets_prune(ending=run.job)
        raise
    datasets_prune()


def _save(version: Version, design: Design, items: list[Item], *, owner: User) -> None:
    """A draft gives way to the new build. A launched version stays as it is, and the new one follows it."""
    version.study, _ = Study.objects.select_for_update().get_or_create(name=design.name, defaults={"owner": owner})
    check_may_build(design, owner)
    draft_discard(version.study)
    version.number = version.study.versions.count() + 1
    version.save()
    Condition.objects.bulk_create(
        Condition(version=version, position=position, name=condition.name, advice=condition.advice)
        for position, condition in enumerate(design.conditions)
    )
    for item in items:
        item.version = version
    Item.objects.bulk_create(items, batch_size=2000)
