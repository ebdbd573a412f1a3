"""The expert that a model learns to defer to: a table of answers, a published data set, or a synthetic one."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import Field, StrictInt, field_validator, model_validator

from ml_core.data.input_files import AnyFile, InputFile
from ml_core.data.sources import Sources
from ml_core.data.tables import bare_key, read_table
from ml_core.errors import InputError, refuse_problems, suggestion
from ml_core.option_problems import written
from ml_core.options import Options
from ml_core.seeds import stream

# The part of CIFAR that each kind of published file covers.
PUBLISHED_SPLITS = {".pt": "train", ".npy": "test"}
# CIFAR-10H's majority agrees with the label on 99% of the images; items out of order would agree on about 10%.
MIN_AGREEMENT = 0.9


class Expert(Options):
    """A file name, or a table with either `file` or `accuracy`."""

    file: str | None = Field(
        None,
        min_length=1,
        description="A table of answers (id, label; any number an item), CIFAR-N's .pt file or CIFAR-10H's .npy file.",
    )
    labels: str | None = Field(
        None, description="Which answers of CIFAR-10N to use: worse, aggregate, random1, random2 or random3."
    )
    accuracy: float | None = Field(None, ge=0, le=1, description="How often a synthetic expert is right.")
    classes: StrictInt | list[str] | None = Field(
        None,
        description="The classes that a synthetic expert knows: their names, or how many from the start of the "
        "alphabet. It guesses on the others. By default it knows them all.",
    )

    @model_validator(mode="before")
    @classmethod
    def _accept_a_file_name(cls, data: Any) -> Any:
        return {"file": data} if isinstance(data, str) else data

    @field_validator("classes", mode="before")
    @classmethod
    def _be_a_count_or_names(cls, classes: Any) -> Any:
        if isinstance(classes, list):
            return [str(name) for name in classes]
        if classes is not None and type(classes) is not int:
            raise ValueError(f"should be a whole number or a list of names, not {written(classes)}.")
        return classes

    @model_validator(mode="after")
    def _be_of_one_kind(self) -> Self:
        if (self.file is None) == (self.accuracy is None):
            raise ValueError("give either file, for people's answers, or accuracy, for a synthetic expert.")
        if self.classes is not None and self.file:
            raise ValueError("classes is for a synthetic expert. Remove it, or replace file with accuracy.")
        if self.classes == [] or (isinstance(self.classes, int) and self.classes < 1):
            raise ValueError("classes must be at least one class. Remove it for an expert who knows them all.")
        if self.labels and not (self.file or "").lower().endswith(".pt"):
            raise ValueError("labels chooses among the answers in CIFAR-N's .pt file. Remove it.")
        return self

    def files(self) -> Iterator[str]:
        if self.file:
            yield self.file

    def describe(self) -> str:
        if self.file:
            return self.file + (f" ({self.labels})" if self.labels else "")
        known = ", ".join(self.classes) if isinstance(self.classes, list) else f"{self.classes or 'all'} classes"
        return f"synthetic, {100 * (self.accuracy or 0):g}% on {known}"


def expert_correctness(expert: Expert, sources: Sources, classes: Sequence[str], seed: int) -> NDArray[np.float64]:
    """For each item, the share of the expert's answers that are right, or NaN. Identical images share their answers."""
    items = sources.items
    if expert.file is None:
        answers = _synthetic_answers(expert, items, list(classes), seed)
    elif (file := sources.file(expert.file)).path.suffix.lower() in PUBLISHED_SPLITS:
        answers = _published_answers(file, expert.labels, items)
    else:
        answers = read_answers(file, items, classes)
    pictures, labels = pd.factorize(items["_digest"])[0], pd.Index(items.label.unique())
    coded = pd.DataFrame({"picture": pictures[answers.row], "label": labels.get_indexer(answers.label)})
    by_label = pd.Series(answers.weight.to_numpy()).groupby([coded.picture, coded.label]).sum()
    right = by_label.reindex(pd.MultiIndex.from_arrays([pictures, labels.get_indexer(items.label)]), fill_value=0)
    return right.to_numpy(float) / by_label.groupby("picture").sum().reindex(pictures).to_numpy(float)


def _synthetic_answers(expert: Expert, items: pd.DataFrame, classes: list[str], seed: int) -> pd.DataFrame:
    """Mistakes within the specialty are among the wrong labels, so that the stated accuracy is exact."""
    items = items.sort_values("id")  # the order of the file's rows must not matter
    rng, count = stream(seed, "expert"), len(items)
    truth = pd.Index(classes).get_indexer(items.label)
    mistakes = (truth + rng.integers(1, len(classes), count)) % len(classes)
    informed = np.where(rng.random(count) < (expert.accuracy or 0), truth, mistakes)
    answers = np.where(items.label.isin(_specialty(expert, classes)), informed, rng.integers(len(classes), size=count))
    return pd.DataFrame({"row": items.index, "label": np.array(classes)[answers], "weight": 1})


def _specialty(expert: Expert, classes: list[str]) -> list[str]:
    if isinstance(expert.classes, list):
        strangers = [name for name in expert.classes if name not in classes]
        refuse_problems(
            "expert.classes", [f'unknown class "{name}". {suggestion(name, classes)}' for name in strangers]
        )
        return expert.classes
    if (expert.classes or 0) > len(classes):
        raise InputError(f"expert.classes: is {expert.classes}, but the items have {len(classes)} classes. Lower it.")
    return classes[: expert.classes]


def read_answers(file: AnyFile, items: pd.DataFrame, classes: Sequence[str]) -> pd.DataFrame:
    """Each answer's label and item's row. Answers about other items are left out, so one file serves any subset."""
    table = read_table(file, expect=["id", "label"])
    table.require("id", "label")
    table.note_rows("rows with a blank label, which is no answer", table.rows.id[table.rows.label == ""])
    table = table.with_rows(table.rows[table.rows.label != ""])
    if table.rows.empty:
        raise InputError(f"{table.place}: every label is blank. Put the expert's answers in that column.")
    rows = pd.Index(items.id).get_indexer(table.rows.id)
    refuse_problems(table.place, table.blanks("id") + _mangled_ids(table.rows.id[rows < 0], items.id))
    table.note_rows("answers that match no item", table.rows.id[rows < 0])
    table = table.with_rows(table.rows[rows >= 0])
    if table.rows.empty:
        raise InputError(f'{table.place}: has no answer about any item. Use the items\' ids, such as "{items.id[0]}".')
    refuse_problems(table.place, table.unknown("label", classes))
    return pd.DataFrame({"row": rows[rows >= 0], "label": table.rows.label.to_numpy(), "weight": 1})


def _mangled_ids(strangers: pd.Series, ids: pd.Series) -> list[str]:
    """Ids that would match but for case, leading zeros or an ending such as .png: those answers must not be lost."""
    meant = {bare_key(id_): id_ for id_ in ids} if len(strangers) else {}
    return [
        f'row {row}: unknown id "{id_}". Did you mean "{meant[bare_key(id_)]}"?'
        for row, id_ in strangers.drop_duplicates().items()
        if id_ and bare_key(id_) in meant
    ]


def _published_answers(file: InputFile, labels: str | None, items: pd.DataFrame) -> pd.DataFrame:
    """The files hold no ids: they follow CIFAR's order. An item's place in it is the number that ends its id."""
    from ml_core.training.published import read_published  # it imports torch

    path = file.path
    counts, reference = read_published(path, labels)
    split = PUBLISHED_SPLITS[path.suffix.lower()]
    other_split = items.id.str.startswith(tuple(set(PUBLISHED_SPLITS.values()) - {split}))
    places = items.id.str.extract(r"(\d+)$")[0].astype(float)
    places = places[(places < len(counts)) & ~other_split].astype(int)
    labelled = pd.Series(reference[places], index=items.label[places.index])
    numbers = labelled.groupby(level=0).agg(lambda seen: seen.mode()[0])  # the file's number for each class name
    if places.empty or not numbers.is_unique or np.mean(numbers[labelled.index] == labelled) < MIN_AGREEMENT:
        raise InputError(
            f"{path.name}: does not match the items' labels. It covers CIFAR's {split} images in their original order: "
            f'load them by name, or end each id with its place in that order, counting from 0, as in "{split}00042".'
        )
    if unmatched := len(counts) - places.nunique():
        file.account.note(file.name, f"images whose answers match no item ({unmatched:,}).")
    names = dict(zip(numbers, numbers.index, strict=True))
    at, answer = np.nonzero(counts[places])
    label = [names.get(number, "") for number in answer]
    return pd.DataFrame({"row": places.index[at], "label": label, "weight": counts[places][at, answer]})
