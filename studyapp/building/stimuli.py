"""What participants are shown of each item and each label, stored where they can fetch it."""

import secrets
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from numpy.typing import NDArray

from ml_core.advice import ModelOutputs
from ml_core.data.sources import Sources
from ml_core.data.splits import Splits
from ml_core.data.stimuli import stimulus
from ml_core.data.threads import map_images
from ml_core.progress import Progress, reported
from studyapp import storage
from studyapp.building.splitting import example_ids
from studyapp.design.definition import Design
from studyapp.models import Item, Version

EXAMPLE_SIDE = 128


def stimuli_store(
    version: Version, items: list[Item], rows: NDArray[np.intp], sources: Sources, progress: Progress
) -> None:
    """Give each item its part: its text, or the address of a clean copy of its image."""
    if images := sources.images:
        kind = "image"
        files = map_images(lambda row: stimulus(images.content(row)), rows)
        stimuli = storage.for_each(_publisher(version), files)
    else:
        kind = "text"
        stimuli = sources.items.text.iloc[rows]
    for item, shown in zip(items, reported(stimuli, len(items), "Preparing the items", progress), strict=True):
        item.parts = [{"kind": kind, "value": shown}]


def examples_store(
    version: Version, design: Design, outputs: ModelOutputs, splits: Splits, sources: Sources
) -> dict[str, str]:
    """An example picture for each label, never one that can be a trial."""
    rows: dict[str, int] = {}
    if any(block.trials.examples for block in design.all_blocks):
        spare = pd.Index(sources.items.id).get_indexer([*outputs.tuning.ids, *outputs.calibration.ids])
        sureness = np.concatenate(
            [
                cases.probabilities[np.arange(len(cases.labels)), cases.labels]
                for cases in (outputs.tuning, outputs.calibration)
            ]
        )
        surest_last = np.concatenate([splits.train, spare[np.argsort(sureness, kind="stable")]])
        rows = dict(zip(sources.items.label.iloc[surest_last], surest_last, strict=True))
    chosen = sources.items[sources.items.id.isin(example_ids(design))]
    rows |= dict(zip(chosen.label, chosen.index, strict=True))
    if not (images := sources.images):
        return {}
    publish = _publisher(version)
    return {label: publish(stimulus(images.content(row), EXAMPLE_SIDE)) for label, row in rows.items()}


def _publisher(version: Version) -> Callable[[tuple[bytes, str]], str]:
    """Stores a file, given with its suffix, and returns its address.

    The name is random, since anything derived from the item could give its label away.
    """
    folder = version.stimuli_folder
    local = None if settings.REMOTE_STORAGE else Path(default_storage.path(folder))
    if local:
        local.mkdir(parents=True, exist_ok=True)

    def publish(file: tuple[bytes, str]) -> str:
        content, suffix = file
        name = secrets.token_hex(12) + suffix
        if local:  # the checks in Django's save take three times as long as writing a small image
            (local / name).write_bytes(content)
        else:
            default_storage.save(f"{folder}/{name}", ContentFile(content))
        return f"/{folder}/{name}"

    return publish
