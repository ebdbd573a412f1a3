"""Starting Django in a command or a worker."""

import atexit
import gc
import os

import django


def django_start() -> None:
    # Importing the scientific libraries otherwise sets off full collections that free nothing, as does the exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # pandas keeps text in Arrow, whose own allocator holds on to memory that NumPy could use.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    django.setup()
