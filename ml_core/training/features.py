"""A frozen backbone's features, computed once for each picture.

The cache has a folder for each network and image size, and in it a file for each chunk of images, with their content
digests. So an interrupted run loses one chunk at most, and any study or experiment on the same pictures reuses them.
"""

import hashlib
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from ml_core.data.image_archive import ImageArchive
from ml_core.locks import holding
from ml_core.progress import Progress
from ml_core.training.hardware import Hardware
from ml_core.training.pixels import CHUNK, resized_chunks
from ml_core.training.plan import Plan
from ml_core.training.workdir import flush_to_disk, replacing

VERSION = 1  # raise it when a picture's features change
CPU_BATCH, GPU_BATCH = 8, 64


def cached_features(plan: Plan, hardware: Hardware, progress: Progress) -> NDArray[np.float32]:
    """(n, features) for the plan's images."""
    folder = Path(plan.cache, f"features-{VERSION}", f"{plan.recipe.network}-{plan.recipe.image_size or 'default'}")
    folder.mkdir(parents=True, exist_ok=True)
    features, missing = _look_up(folder, plan.digests)
    if missing.any():
        with holding(folder / "lock", progress, "Waiting for another job's features"):
            _, missing = _look_up(folder, plan.digests)
            missing &= ~pd.Index(plan.digests).duplicated()
            if missing.any():
                _compute(plan, missing, folder, hardware, progress)
            features, _ = _look_up(folder, plan.digests)
    return features


def store_chunk(folder: Path, digests: NDArray[np.str_], features: NDArray[np.float32]) -> None:
    with replacing(folder / f"chunk-{hashlib.sha256(digests.tobytes()).hexdigest()[:16]}.npz") as draft:
        np.savez(draft, digests=digests, features=features)
        flush_to_disk(draft)


def _look_up(folder: Path, digests: NDArray[np.str_]) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """The features of `digests`, and which of those rows are still missing."""
    codes, distinct = pd.factorize(digests)
    wanted = pd.Index(distinct, dtype=object)
    features, missing = np.zeros((len(wanted), 0), np.float32), np.ones(len(wanted), bool)
    for path in sorted(folder.glob("chunk-*.npz")):
        with np.load(path) as chunk:
            places = wanted.get_indexer(pd.Index(chunk["digests"], dtype=object))
            if (useful := places >= 0).any():
                values = chunk["features"]
                if not features.size:
                    features = np.zeros((len(wanted), values.shape[1]), np.float32)
                features[places[useful]], missing[places[useful]] = values[useful], False
    return features[codes], missing[codes]


@torch.no_grad()
def _compute(plan: Plan, missing: NDArray[np.bool_], folder: Path, hardware: Hardware, progress: Progress) -> None:
    from ml_core.training.backbones import Backbone, default_side

    progress("Loading the network", 0.0)
    side = plan.recipe.image_size or default_side(plan.recipe.network)
    backbone = Backbone(plan.recipe.network, side).to(hardware.device).eval()
    digests, done = plan.digests[missing], 0
    for chunk in resized_chunks(ImageArchive(Path(plan.archive)), plan.rows[missing], side):
        parts: list[torch.Tensor] = []
        with hardware.autocast():
            for batch in torch.from_numpy(chunk).split(GPU_BATCH if hardware.is_gpu else CPU_BATCH):
                progress("Computing features", (done + sum(len(part) for part in parts)) / len(digests))
                parts.append(backbone(batch.to(hardware.device)).float())
        store_chunk(folder, digests[done : done + CHUNK], torch.cat(parts).cpu().numpy())
        done += CHUNK
