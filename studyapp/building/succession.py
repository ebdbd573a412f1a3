"""A study's unaided answers as the expert of the next, whose model then defers to what these people are good at."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd
import tomlkit
from django.contrib.auth.models import User
from django.db.models import Count, Q
from django.utils import timezone

from ml_core.data.sources import Sources
from ml_core.data.splits import assign_splits
from ml_core.errors import InputError
from studyapp import storage
from studyapp.building.datasets import dataset_open, dataset_store
from studyapp.building.submission import build_on
from studyapp.building.unaided import ANSWERS_FILE, expert_answers, unaided_answers
from studyapp.design.definition import Design
from studyapp.design.drafting import DEFAULT_NETWORK
from studyapp.jobs.queueing import job_submit
from studyapp.jobs.running import Run
from studyapp.models import Dataset, Job, Study, Version

# With fewer, a class's accuracy is known to no better than ±20 points, and the policy would be fitted to noise.
FEWEST_A_CLASS, FEWEST_IN_ALL = 5, 100


@dataclass(frozen=True)
class Tally:
    classes: list[tuple[str, int, float | None]]  # each label, its answers and the share of them that are right
    refusal: str  # why they cannot be learnt from; "" if they can

    @property
    def total(self) -> int:
        return sum(answers for _, answers, _ in self.classes)


def tally(version: Version) -> Tally:
    rows = unaided_answers(version).values_list("trial__item__label")
    counted = rows.annotate(answers=Count("pk"), right=Count("pk", filter=Q(score=1)))
    found = {label: (answers, right / answers) for label, answers, right in counted}
    classes = [(label, *found.get(label, (0, None))) for label in version.build["classes"]]
    possible, total = set(version.items.values_list("label", flat=True).distinct()), sum(n for n, _ in found.values())
    short = [label for label, answers, _ in classes if answers < FEWEST_A_CLASS and label in possible]
    if version.build["stimulus_kind"] != "image":
        return Tally(classes, "Only images can be trained on, and this study's items are texts.")
    if short or total < FEWEST_IN_ALL:
        return Tally(
            classes,
            f"Too few to learn from: it takes {FEWEST_IN_ALL} unaided answers and {FEWEST_A_CLASS} for each class, and "
            f"there are {total:,}, with {len(short):,} classes short. Recruit more people without advice.",
        )
    return Tally(classes, "")


def successor_submit(version: Version, *, name: str, network: str, owner: User) -> Job:
    if refusal := tally(version).refusal:
        raise InputError(refusal)
    if Study.objects.filter(name=name).exists():
        raise InputError(f'There is already a study called "{name}". Choose another name.')
    source = _successor_source(version, name, network)
    Design.from_toml(source, "The next study")
    return job_submit("follow-up", owner=owner, version=version, arguments={"source": source, "name": name})


def usual_network(version: Version) -> str:
    return version.design["model"].get("network", DEFAULT_NETWORK)


def successor_job(run: Run) -> None:
    version, source = run.job.required_version(), run.job.arguments["source"]
    kept = {role: name for role, name in version.dataset.roles.items() if role == "dissimilarity"}
    dataset = Dataset(
        owner=run.job.owner,
        name=f"{version}, with its people's answers",
        roles=kept | {"expert": ANSWERS_FILE},
        answers_of=version,
        answers_until=timezone.now(),
    )
    with dataset_store(dataset, partial(_with_answers, version, expert_answers(dataset))):
        run.complete({"next_job": build_on(dataset, source, owner=run.job.owner).pk})


def _with_answers(version: Version, answers: pd.DataFrame, out: Path) -> Sources:
    """The answered items are marked as training in the data itself, so that no study file can use them otherwise."""
    with dataset_open(version.dataset) as sources, storage.scratch() as local:
        items = sources.items
        answered = items["_digest"].isin(items["_digest"][items.id.isin(answers.id)]).to_numpy()
        # They take the place of items that would have been dealt to training, so the other splits keep their size.
        usual = assign_splits(
            items, seed=version.design["seed"], training=True, unit=version.design["data"].get("unit")
        ).train
        others = usual[~answered[usual]][: max(0, len(usual) - answered.sum())]
        training = answered | items.index.isin(others)
        answers.to_csv(local / ANSWERS_FILE, index=False)
        marked = items.assign(split=items.split.mask(training, "train"))
        return sources.amended(out, files={ANSWERS_FILE: local / ANSWERS_FILE}, items=marked)


def _successor_source(version: Version, name: str, network: str) -> str:
    document = tomlkit.parse(version.source)
    written, design = document.unwrap(), Design.model_validate(version.design)
    recipe = written["model"] if network == written["model"].get("network") else {"network": network}
    loss = {} if recipe.get("loss", "plain") != "plain" else {"loss": "dce"}
    document["name"], document["model"] = name, recipe | loss | {"expert": ANSWERS_FILE}
    if isinstance(design.trials.items, list):  # those items now train the model
        document["trials"] = written["trials"] | {"items": "random", "count": design.trials.count}
    if not any(condition.defers for condition in design.conditions):
        alpha = next((c["alpha"] for c in version.design["conditions"] if c["advice"] == "raps"), 0.1)
        document["conditions"].append({"name": "d-raps", "advice": "d-raps", "alpha": alpha})
    return tomlkit.dumps(document)
