"""Colour profiles. A browser takes a file without one for sRGB, so pixels are converted before the profile goes."""

import io
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms

PROBE_LEVELS = 16


@lru_cache(maxsize=64)
def srgb_transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """To RGB from pixels of this mode, or None if they are sRGB already. Raises ValueError for a useless profile."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        # Without its one-pixel cache, a transform can be shared between threads.
        transform = ImageCms.buildTransform(
            source, ImageCms.createProfile("sRGB"), mode, "RGB", flags=ImageCms.Flags.NOCACHE
        )
    except (OSError, ImageCms.PyCMSError) as error:
        raise ValueError(str(error)) from None
    return transform if _changes_colours(transform, mode) else None


def _changes_colours(transform: ImageCms.ImageCmsTransform, mode: str) -> bool:
    """There are many files for sRGB itself, which differ from each other only by rounding."""
    levels = np.linspace(0, 255, PROBE_LEVELS).astype(np.uint8)
    grid = np.stack(np.meshgrid(levels, levels, levels), axis=-1).reshape(1, -1, 3)
    probe = Image.fromarray(grid).convert(mode)
    difference = np.asarray(transform.apply(probe), int) - np.asarray(probe.convert("RGB"), int)
    return bool(np.abs(difference).max() > 1)
