"""Distances between class names, as a sentence-transformers model sees them."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import pdist, squareform

from ml_core.errors import InputError
from ml_core.training.downloads import downloading


@lru_cache(maxsize=4)
def embedding_distances(classes: tuple[str, ...], model: str) -> NDArray[np.floating]:
    """Euclidean distances, from 0 to 2, between the names' unit-length embeddings. Underscores read as spaces."""
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError:
        raise InputError(
            'dissimilarity = "embeddings" needs sentence-transformers. Run pip install sentence-transformers, '
            "or name a table of distances."
        ) from None
    try:
        with downloading("embedding_model", model):
            encoder = SentenceTransformer(model, device="cpu")
    except InputError:
        raise
    except (OSError, ValueError) as error:
        raise InputError(
            f'embedding_model: "{model}" cannot be loaded ({str(error).partition(chr(10))[0]}). Give the name of a '
            "model on the Hugging Face Hub, or the full path of its folder on the machine that builds the study."
        ) from None
    names = [name.replace("_", " ") for name in classes]
    distances = squareform(pdist(encoder.encode(names, normalize_embeddings=True, show_progress_bar=False)))
    distances.flags.writeable = False  # callers share the cached array
    return distances
