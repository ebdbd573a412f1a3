"""Weights that are fetched from the Hugging Face Hub."""

from collections.abc import Iterator
from contextlib import contextmanager

from safetensors import SafetensorError

from ml_core.errors import InputError

# The hub's client lets through the errors of whichever of these it is built on, which changes with its version.
HTTP_LIBRARIES = ("httpx", "httpcore", "requests", "urllib3")


@contextmanager
def downloading(key: str, name: str) -> Iterator[None]:
    """Explain a download that broke off or left a damaged file. `key` is where the study file names the model."""
    try:
        yield
    except SafetensorError as error:
        raise InputError(
            f'{key}: the downloaded weights of "{name}" are damaged ({error}). Delete its folder from the Hugging Face '
            "cache (usually ~/.cache/huggingface/hub), and build again."
        ) from None
    except Exception as error:
        if not type(error).__module__.startswith(HTTP_LIBRARIES):
            raise
        raise InputError(
            f'{key}: the download of "{name}" was interrupted ({error}). Check the connection, and build again.'
        ) from None
