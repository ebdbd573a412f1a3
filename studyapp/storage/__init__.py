"""Every file that Setwise makes: stored folders, and scratch space."""

from studyapp.storage.files import (
    delete_after_commit,
    delete_folder,
    fetch_file,
    for_each,
    local_folder,
    names_in,
    store_file,
    store_folder,
)
from studyapp.storage.temporary import scratch, scratch_file

__all__ = [
    "delete_after_commit",
    "delete_folder",
    "fetch_file",
    "for_each",
    "local_folder",
    "names_in",
    "scratch",
    "scratch_file",
    "store_file",
    "store_folder",
]
